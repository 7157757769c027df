import { createHash } from "node:crypto";

export interface ImageName {
  vmid: string;
  /** Where PVE's own drive goes when it comes back. */
  driveStorage: string;
}

/**
 * The name stays the same when the data changes, so that snapshots of the VM keep a file to boot with. The VM's UUID
 * keeps it apart from a VM with the same id in another cluster that shares the storage.
 */
export function imageFileName({ vmid, driveStorage }: ImageName, uuid = ""): string {
  return `pulumi-cloudinit-${vmid}-${createHash("sha256").update(uuid).digest("hex").slice(0, 8)}.${driveStorage}.iso`;
}

export function parseImageName(volume = ""): ImageName | undefined {
  const [, vmid, driveStorage] = /:iso\/pulumi-cloudinit-(\d+)-[0-9a-f]{8}\.([\w.-]+)\.iso$/.exec(volume) ?? [];
  return vmid && driveStorage ? { vmid, driveStorage } : undefined;
}
