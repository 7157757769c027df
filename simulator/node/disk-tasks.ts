import { type Call, type Cluster, failure, flag, formats, formatted, needs, required, type Task, text } from "../core";
import { storagesOf, type TypeName, type Volume, volumesOf } from "../storage";
import { type Disk, disksOf, findDisk } from "./hardware";

export const name = required(formatted(formats.storageId));
export const oneDiskParams = { name, device: required(text()), add_storage: flag() };
export const deleteParams = { name, "cleanup-config": flag(), "cleanup-disks": flag() };
export const reading = { allow: needs("/", "Sys.Audit"), daemon: true };
export const allow = needs("/", "Sys.Modify");

export function checkUnused(disks: Disk[]): void {
  const busy = disks.find(({ used }) => used);
  if (busy) throw failure(`device '${busy.devpath}' is already in use`);
}

/** The disk that a create names, after the checks that PVE makes before it starts the task. */
export function unusedDisk({ cluster, caller, node, params }: Call): Disk {
  const disk = findDisk(disksOf(cluster, node), String(params.device));
  checkUnused([disk]);
  if (params.add_storage) caller.require("/storage", "Datastore.Allocate");
  return disk;
}

/** A task that holds the lock on all of a node's disks. */
export const diskTask = ({ cluster, node, task }: Call, type: string, id: string, work: () => void): Task =>
  task(type, id, (running) =>
    cluster.locks.flock(node, "/run/lock/pve-diskmanage.lck", {}, async () => {
      await running.spend(type, 2000);
      work();
    }),
  );

/** The node's volumes at a storage's location or below it, whether or not a storage still shows them. */
export const volumesUnder = (cluster: Cluster, node: string, location: string): Volume[] =>
  volumesOf(cluster)
    .all()
    .filter((volume) => volume.node === node && `${volume.location}/`.startsWith(`${location}/`));

export function addStorage({ cluster, node, params }: Call, type: TypeName, options: Record<string, string>): void {
  if (!params.add_storage) return;
  const id = String(params.name);
  const storage = storagesOf(cluster).find(id) ?? storagesOf(cluster).add(id, type, options);
  storage.options.nodes = [storage.options.nodes, node].filter(Boolean).join(",");
}

export function forgetStorages(cluster: Cluster, node: string, location: string): void {
  const storages = storagesOf(cluster);
  for (const storage of storages.all()) {
    if (storage.location !== location || !storage.isOn(node)) continue;
    const others = cluster.nodes.map((each) => each.name).filter((other) => other !== node && storage.isOn(other));
    if (others.length === 0) storages.remove(storage.id);
    else storage.options.nodes = others.join(",");
  }
}

/** PVE asks no questions: whatever lies at the location is gone. */
export function erase({ cluster, node, params }: Call, location: string): void {
  for (const volume of volumesUnder(cluster, node, location)) volumesOf(cluster).remove(volume);
  if (params["cleanup-config"]) forgetStorages(cluster, node, location);
}
