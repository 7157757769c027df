import { version } from "../../provider/version";
import { inRoot } from "../paths";
import type { Target } from "../toolchain/bun";

export const releaseFolder = inRoot("dist/release");
export const tarball = inRoot("dist/release", `pulumi-proxmox-${version}.tgz`);

export const plugin = "pulumi-resource-proxmox";
export const systems = ["linux", "darwin", "windows"];
export const architectures = ["amd64", "arm64"];
export const targets: Target[] = systems.flatMap((system) =>
  architectures.map((architecture) => ({ system, architecture })),
);

/** The name that Pulumi asks a download server for. */
export function archiveName(system: string, architecture: string): string {
  return `${plugin}-v${version}-${system}-${architecture}.tar.gz`;
}

export const executableFolder = ({ system, architecture }: Target): string =>
  inRoot("dist/executable", `${system}-${architecture}`);

export const executableName = ({ system }: Target): string => (system === "windows" ? `${plugin}.exe` : plugin);
