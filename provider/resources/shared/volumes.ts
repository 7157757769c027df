/** Undefined for a path on the host, and for `none`. */
export const storageOf = (volume: string): string | undefined => /^([a-z][\w.-]*):./i.exec(volume)?.[1];

export const storagesOf = (volumes: readonly string[]): string[] => [
  ...new Set(volumes.flatMap((volume) => storageOf(volume) ?? [])),
];

/** The guest that a volume is deleted with: the one whose folder it lies in, or else whose id is in its name. */
export const ownerOf = (volume: string): string | undefined =>
  storageOf(volume) &&
  (/[:/](\d+)\/[^/]+$/.exec(volume) ?? /[:/](?:vm|base|subvol|basevol)-(\d+)-[^/]*$/.exec(volume))?.[1];

/** Every storage shows the format in a volume's name, except that a block device is raw. */
export const formatOf = (volume: string): string =>
  /\.(raw|qcow2|vmdk|subvol)$/.exec(volume)?.[1] ?? (/[:/](sub|base)vol-[^/]*$/.test(volume) ? "subvol" : "raw");
