import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { extract } from "tar";
import { inRoot } from "../paths";
import { inScratchFolder } from "../support/files";
import { withLock } from "../support/lock";
import { run } from "../support/process";
import { say } from "../support/script";

/**
 * Unpacks one npm package without dependencies, once, and resolves to its folder. `npm install` would refuse a package
 * for another system, and as a dev dependency it would slow every install from git.
 */
export async function ensureNpmPackage(name: string, version: string): Promise<string> {
  const folder = inRoot(".toolchain/npm", `${name.replace(/^@.*\//, "")}-${version}`);
  await withLock(`${folder}.lock`, async () => {
    if (existsSync(folder)) return;
    say(`Fetching ${name} ${version}.`);
    await inScratchFolder(async (scratch) => {
      const { stdout } = await run("npm", ["pack", "--silent", `${name}@${version}`], { cwd: scratch });
      const unpacked = join(scratch, "package");
      mkdirSync(unpacked);
      await extract({ file: join(scratch, stdout.trim()), cwd: unpacked, strip: 1 });
      renameSync(unpacked, folder);
    }, dirname(folder));
  });
  return folder;
}
