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
export const imageFileName = ({ vmid, driveStorage }: ImageName, uuid?: string): string =>
  `${stem(vmid, uuid)}.${driveStorage}.iso`;

const stem = (vmid = "", uuid = ""): string =>
  `pulumi-cloudinit-${vmid}-${createHash("sha256").update(uuid).digest("hex").slice(0, 8)}`;

/** False for the image that a clone has from its source. */
export const isImageOf = (volume: string, vmid?: string, uuid?: string): boolean =>
  volume.includes(`:iso/${stem(vmid, uuid)}.`);

export function parseImageName(volume = ""): ImageName | undefined {
  const [, vmid, driveStorage] = /:iso\/pulumi-cloudinit-(\d+)-[0-9a-f]{8}\.([\w.-]+)\.iso$/.exec(volume) ?? [];
  return vmid && driveStorage ? { vmid, driveStorage } : undefined;
}
