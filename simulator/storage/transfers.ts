import { failure } from "../core";
import type { Storage } from "./storage";

/** The kinds of stream in which a storage sends and takes a volume of this format. */
function streamsOf({ layout }: Storage, format: string, withSnapshots: boolean, fromSnapshot: boolean): string[] {
  if (layout === "zfs") return ["zfs"];
  if (layout !== "dir" && layout !== "btrfs") return withSnapshots ? [] : ["raw+size"];
  const native = layout === "btrfs" && fromSnapshot && /^(raw|subvol)$/.test(format) ? ["btrfs"] : [];
  if (withSnapshots) return /^(qcow2|vmdk)$/.test(format) ? [`${format}+size`] : native;
  return [...native, format === "subvol" ? "tar+size" : "raw+size"];
}

/** Throws unless a volume that no running VM writes to can be sent from one storage to another node's. */
export function checkTransfer(from: Storage, to: Storage, format: string, withSnapshots: boolean): void {
  if (from.type !== to.type && !to.formats.some((known) => known === format)) {
    throw failure(`unsupported format '${format}' for storage type ${to.type}`);
  }
  const fromSnapshot = from.type === "zfspool" || (from.type === "btrfs" && withSnapshots);
  const taken = streamsOf(to, format, withSnapshots, fromSnapshot);
  if (streamsOf(from, format, withSnapshots, fromSnapshot).some((stream) => taken.includes(stream))) return;
  throw failure(`cannot migrate from storage type '${from.type}' to '${to.type}'`);
}
