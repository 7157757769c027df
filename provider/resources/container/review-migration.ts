import { flag } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import { NODE, VMID, snapshotConfigs } from "../guest";
import { ownerOf, storageOf } from "../shared/volumes";
import { storagesOn } from "../shared/storages";
import type { ContainerFields } from "./fields";
import { volumesIn } from "./mount-fields";
import { mountsIn, pathOfMount } from "./mount-format";

const CARRY_SNAPSHOTS = ["zfspool", "btrfs"];

/** PVE would find these obstacles only after the container has been shut down. */
export async function reviewMigration({ pve }: Context, subject: Review<ContainerFields>): Promise<void> {
  const { before, inputs, isStated, refuse, markUnknown } = subject;
  const node = before[NODE] ?? "";
  const [storages, snapshots] = await Promise.all([storagesOn(pve, node), snapshotConfigs(pve, "lxc", before)]);
  /** Undefined for a shared storage, and for one that the login cannot see. */
  const localType = (volume: string): string | undefined => {
    const storage = storages.get(storageOf(volume) ?? "");
    return storage?.shared ? undefined : storage?.type;
  };

  for (const [key, { hostPath, shared, volume }] of mountsIn(before)) {
    const path = pathOfMount(key);
    const holds = (cause: string, remedy: string): void =>
      refuse(path, `${cause}, so PVE will not migrate the container. ${remedy}`);
    if (hostPath && !flag.decode(shared ?? "0"))
      holds(`mounts ${hostPath} of its node`, "First remove it, or mark it shared if every node has it.");
    if (!volume) continue;
    markUnknown([...path, "volume"]);
    if (inputs.migration?.storage && !isStated([...path, "storage"])) markUnknown([...path, "storage"]);
    if (!localType(volume)) continue;
    if (ownerOf(volume) !== before[VMID])
      holds(
        `mounts ${volume}, which is local to ${node} and not its own`,
        "First remove it, or keep that data on shared storage.",
      );
    else if (/base(vol)?-\d+-[^/]*\//.test(volume))
      holds("is a linked clone on local storage", "First move it to another storage, which makes it a full copy.");
  }

  const stuck = snapshots.filter(({ config }) =>
    volumesIn(config)
      .map(localType)
      .some((type) => type !== undefined && !CARRY_SNAPSHOTS.includes(type)),
  );
  if (stuck.length === 0) return;
  refuse(
    inputs.node ? "node" : "allowedNodes",
    `cannot take the container off ${node}, as PVE migrates local snapshots only on ZFS and Btrfs. Delete them first: ${stuck.map(({ name }) => name).join(", ")}.`,
  );
}
