import { chmodSync } from "node:fs";
import { join } from "node:path";
import { ensureNpmPackage } from "./npm";
import { bunVersion } from "./pins";

/** A system and an architecture, in Pulumi's words. */
export interface Target {
  system: string;
  architecture: string;
}

export const thisMachine: Target = {
  system: process.platform,
  architecture: process.arch === "x64" ? "amd64" : process.arch,
};

/** The baseline builds need no AVX2, which a VM with PVE's default CPU type lacks. */
export const bunTarget = ({ system, architecture }: Target): string =>
  `bun-${system}-${architecture === "amd64" ? "x64-baseline" : "aarch64"}`;

/** Resolves to Bun's executable for the target, from the package of its makers. */
export async function ensureBun(target = thisMachine): Promise<string> {
  const folder = await ensureNpmPackage(`@oven/${bunTarget(target)}`, bunVersion);
  const bun = join(folder, "bin", target.system === "windows" ? "bun.exe" : "bun");
  chmodSync(bun, 0o755);
  return bun;
}
