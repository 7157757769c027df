import type { VolumeName } from "./names";
import type { Layout } from "./types";

/** `clone` is a linked clone and `copy` a full one. */
export type Feature = "snapshot" | "clone" | "copy" | "template" | "rename" | "replicate";
type Source = "current" | "base" | "snapshot";
type Support = Partial<Record<Feature, readonly Source[]>>;

const THIN: Support = {
  snapshot: ["current", "snapshot"],
  clone: ["base", "snapshot"],
  copy: ["current", "base", "snapshot"],
  template: ["current"],
  rename: ["current"],
};

function support(layout: Layout, format: string): Support {
  const qcow2 = format === "qcow2";
  const plain: Support = {
    snapshot: qcow2 ? ["current", "snapshot"] : [],
    copy: qcow2 ? ["current", "base", "snapshot"] : ["current", "base"],
    rename: ["current"],
  };
  switch (layout) {
    case "dir":
      return format === "subvol" ? { template: ["current"] } : { ...plain, clone: ["base"], template: ["current"] };
    case "lvm":
      return plain;
    case "zfs":
      return { ...THIN, clone: ["base"], copy: ["current", "base"], replicate: ["current", "base"] };
    case "btrfs":
      return { ...THIN, clone: format === "raw" ? ["current", "base", "snapshot"] : ["base"] };
    case "lvmthin":
    case "rbd":
      return THIN;
    case "iscsi":
      return { copy: ["current"] };
    case "pbs":
      return {};
  }
}

export function hasFeature(layout: Layout, volume: VolumeName, feature: Feature, snapshot?: string): boolean {
  const source = snapshot ? "snapshot" : volume.isBase ? "base" : "current";
  return support(layout, volume.format)[feature]?.includes(source) ?? false;
}
