import { version } from "../../provider/version";
import { inRoot } from "../paths";

export const releaseFolder = inRoot("dist/release");
export const tarball = inRoot("dist/release", `pulumi-proxmox-${version}.tgz`);

export const plugin = "pulumi-resource-proxmox";
export const systems = ["linux", "darwin", "windows"];
export const architectures = ["amd64", "arm64"];

/** The name that `pulumi plugin install --server` asks for. */
export function archiveName(system: string, architecture: string): string {
  return `${plugin}-v${version}-${system}-${architecture}.tar.gz`;
}
