import type { Cluster, Section, Task } from "../core";
import { migrateGuest, startGuest, stopGuest } from "../guests/control";
import type { Guest } from "../guests/guest";
import type { Service } from "./service";

const DEFAULT_STOP_TIMEOUT = 60;

const succeeds = async (task: Task): Promise<boolean> => /^(OK|WARNINGS)/.test(await task.done);

async function stop(cluster: Cluster, guest: Guest, timeout = DEFAULT_STOP_TIMEOUT): Promise<boolean> {
  if (guest.process) await stopGuest(cluster, guest, timeout).done;
  return !guest.process;
}

/** A container is shut down for its move, and stays down until the manager has it started again. */
async function move(cluster: Cluster, guest: Guest, { state, target = "" }: Service): Promise<boolean> {
  if (guest.type === "lxc" || state === "relocate") await stop(cluster, guest);
  await migrateGuest(cluster, guest, target).done;
  return guest.node === target;
}

/** What a node's agent does about a service's state. Undefined means that it tries again in the next round. */
export async function carryOut(
  cluster: Cluster,
  guest: Guest,
  resource: Section,
  service: Service,
): Promise<boolean | undefined> {
  if (service.target) return move(cluster, guest, service);
  if (service.state !== "started") return stop(cluster, guest, service.stopTimeout);
  if (guest.process || (await succeeds(startGuest(cluster, guest)))) return true;
  service.failedStarts = (service.failedStarts ?? 0) + 1;
  return service.failedStarts > Number(resource.max_restart ?? 1) ? false : undefined;
}
