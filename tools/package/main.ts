import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { create } from "tar";
import { version } from "../../provider/version";
import { step } from "../build/step";
import { inRoot, root } from "../paths";
import { run } from "../support/process";
import { script } from "../support/script";
import { type Target, thisMachine } from "../toolchain/bun";
import { bundleForExecutables, compileExecutable, notices } from "./executable";
import { archiveName, executableFolder, releaseFolder, tarball, targets } from "./release";

const archiveOf = ({ system, architecture }: Target): string => join(releaseFolder, archiveName(system, architecture));

async function writeArchive(target: Target): Promise<void> {
  const contents = [await compileExecutable(target), notices, inRoot("LICENSE")];
  const [cwd, file] = [executableFolder(target), archiveOf(target)];
  await step(
    basename(file),
    () => [...contents, file],
    async () => {
      for (const path of contents.slice(1)) copyFileSync(path, join(cwd, basename(path)));
      await create(
        { cwd, file, gzip: true, portable: true },
        contents.map((path) => basename(path)),
      );
    },
  );
}

function writeChecksums(): void {
  const name = `pulumi-proxmox-${version}-checksums.txt`;
  const lineOf = (file: string): string =>
    `${createHash("sha256")
      .update(readFileSync(join(releaseFolder, file)))
      .digest("hex")}  ${file}\n`;
  const files = readdirSync(releaseFolder).filter((file) => file !== name);
  writeFileSync(join(releaseFolder, name), files.map(lineOf).join(""));
}

script(async (args) => {
  // The release workflow adds the other languages' SDKs to the folder first.
  if (args.includes("--checksums")) return writeChecksums();
  await bundleForExecutables();
  if (args.includes("--executable")) return console.log(relative(root, await compileExecutable(thisMachine)));

  mkdirSync(releaseFolder, { recursive: true });
  const current = [tarball, ...targets.map(archiveOf)].map((path) => basename(path));
  for (const name of readdirSync(releaseFolder)) if (!current.includes(name)) rmSync(join(releaseFolder, name));
  await run("npm", ["pack", "--pack-destination", releaseFolder], { cwd: root });
  for (const target of targets) await writeArchive(target);
  writeChecksums();
  for (const name of readdirSync(releaseFolder)) console.log(relative(root, join(releaseFolder, name)));
});
