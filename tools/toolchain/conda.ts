import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../paths";
import { withLock } from "../support/lock";
import { run } from "../support/process";
import { findOnPath } from "./engine";

export const hasMicromamba = (): boolean => findOnPath("micromamba") !== undefined;

/** Installs conda-forge packages into a folder of their own, once, and resolves to its `bin`. */
export async function ensureCondaPackages(...packages: string[]): Promise<string> {
  const prefix = inRoot(".toolchain", packages.join("_").replaceAll("=", "-"));
  const stamp = join(prefix, "installed");
  await withLock(`${prefix}.lock`, async () => {
    if (existsSync(stamp)) return;
    rmSync(prefix, { recursive: true, force: true });
    await run("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge", ...packages]);
    writeFileSync(stamp, "");
  });
  return join(prefix, "bin");
}
