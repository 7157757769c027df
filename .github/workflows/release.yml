# A tag vX.Y.Z checks, builds and publishes that version. docs/toolchain.md explains it.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/toolchain/go/go.mod
          cache-dependency-path: tools/toolchain/*/go.sum
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: "8.0"

      - name: Hold the tag and the repository to package.json
        run: |
          expect() {
            [ "$(jq -r "$1" "$2")" = "$3" ] || { echo "::error::$1 in $2 is not $3. See docs/toolchain.md."; exit 1; }
          }
          expect .version package.json "${GITHUB_REF_NAME#v}"
          expect .repository schema.json "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"

      - name: Check
        run: make lint test test-engine test-install test-languages

      - name: Build the npm package and the plugin's archives
        run: make package

      - name: Build the Python SDK
        run: pipx run build --outdir dist/release sdk/python

      - name: Build the Java SDK
        run: |
          mvn --batch-mode --file sdk/java package
          cp sdk/java/target/proxmox-*.jar dist/release/
          cp sdk/java/pom.xml "dist/release/proxmox-${GITHUB_REF_NAME#v}.pom"

      - name: Generate and build the .NET SDK
        run: |
          .toolchain/bin/pulumi package gen-sdk ./schema.json --language dotnet --version "${GITHUB_REF_NAME#v}" --out dist/generated
          echo "${GITHUB_REF_NAME#v}" > dist/generated/dotnet/version.txt
          dotnet build dist/generated/dotnet --configuration Release
          dotnet pack dist/generated/dotnet --configuration Release --no-build --output dist/release

      - name: Write the checksums
        run: node tools/run.mjs tools/package/main.ts --checksums

      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release

      # The SDKs name these files, so they come first.
      - name: Publish the archives
        run: |
          sha256sum --check ./*-checksums.txt
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*

      - name: Tag the Go module
        run: gh api "repos/$GH_REPO/git/refs" --raw-field "ref=refs/tags/sdk/go/$GITHUB_REF_NAME" --raw-field "sha=$GITHUB_SHA"

      - name: Publish to npm
        env:
          TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          [ -n "$TOKEN" ] || { echo "::notice::Skipped without NPM_TOKEN."; exit 0; }
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$TOKEN"
          npm publish ./pulumi-proxmox-*.tgz

      - name: Publish to PyPI
        env:
          TWINE_USERNAME: __token__
          TWINE_PASSWORD: ${{ secrets.PYPI_TOKEN }}
        run: |
          [ -n "$TWINE_PASSWORD" ] || { echo "::notice::Skipped without PYPI_TOKEN."; exit 0; }
          pipx run twine upload ./pulumi_proxmox_native-*

      - name: Publish to NuGet
        env:
          TOKEN: ${{ secrets.NUGET_TOKEN }}
          SOURCE: ${{ vars.NUGET_SOURCE }}
        run: |
          [ -n "$TOKEN" ] || { echo "::notice::Skipped without NUGET_TOKEN."; exit 0; }
          dotnet nuget push ./*.nupkg --api-key "$TOKEN" --source "$SOURCE"
