import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { version } from "../../provider/version";
import { inRoot, root } from "../paths";
import { inScratchFolder } from "../support/files";
import { run } from "../support/process";
import { script } from "../support/script";
import { architectures, archiveName, plugin, releaseFolder, systems } from "./release";

const contents = [`bin/${plugin}`, `bin/${plugin}.js`, `bin/${plugin}.licenses.txt`, "bin/package.json", "LICENSE"];

/** The plugin is JavaScript, so archives differ only in the shim that Windows needs to start it. */
async function writeArchive(system: string, architecture: string): Promise<void> {
  await inScratchFolder(async (folder) => {
    for (const path of contents) copyFileSync(inRoot(path), join(folder, basename(path)));
    if (system === "windows") writeFileSync(join(folder, `${plugin}.cmd`), `@node "%~dp0${plugin}" %*\r\n`);
    const archive = join(releaseFolder, archiveName(system, architecture));
    // Without the variable, macOS adds a hidden file for each file's attributes.
    await run("tar", ["-czf", archive, ...readdirSync(folder)], {
      cwd: folder,
      env: { ...process.env, COPYFILE_DISABLE: "1" },
    });
  });
}

function checksumLine(name: string): string {
  const digest = createHash("sha256")
    .update(readFileSync(join(releaseFolder, name)))
    .digest("hex");
  return `${digest}  ${name}\n`;
}

script(async () => {
  rmSync(releaseFolder, { recursive: true, force: true });
  mkdirSync(releaseFolder, { recursive: true });
  await run("npm", ["pack", "--pack-destination", releaseFolder], { cwd: root });
  for (const system of systems) await Promise.all(architectures.map((each) => writeArchive(system, each)));
  const checksums = readdirSync(releaseFolder).map(checksumLine).join("");
  writeFileSync(join(releaseFolder, `pulumi-proxmox-${version}-checksums.txt`), checksums);
  for (const name of readdirSync(releaseFolder)) console.log(relative(root, join(releaseFolder, name)));
});
