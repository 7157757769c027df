import { type Call, type Caller, type Cluster, failure, type Task } from "../core";
import { type Config, digestOf, type Guest } from "../guests/guest";
import { isUnusedKey, type Job } from "../guests/kind";
import { type GuestAddress, guestAt, loadGuest, withGuest } from "../guests/store";
import { drivesOf } from "./drives";

export const VM = "/nodes/{node}/qemu/{vmid}";
export const ACL = "/vms/{vmid}";

export type VmCall<P = object> = Call<{ vmid: number } & P>;

/** A change to a VM, made within a request or by a task. */
export interface Edit {
  cluster: Cluster;
  guest: Guest;
  node: string;
  /** Absent when PVE acts by itself, as when it applies pending changes at a start. */
  caller?: Caller;
  task?: Task;
}

export const editOf = (job: Job): Edit => ({ ...job, node: job.guest.node });
export const logTo = (task: Task | undefined) => (line: string) => task?.log(line);

export const addressOf = ({ node, params }: VmCall): GuestAddress => ({ type: "qemu", node, vmid: params.vmid });
export const loadVm = (call: VmCall): Guest => loadGuest(call.cluster, addressOf(call));

/** For the calls that ask first whether the VM runs, and so complain of a missing one in other words. */
export function locateVm(call: VmCall): Guest {
  const guest = guestAt(call.cluster, addressOf(call));
  if (!guest) throw failure(`unable to find configuration file for VM ${call.params.vmid} on node '${call.node}'`);
  return guest;
}

/** Forks a task that holds the VM's flock throughout. */
export function forkLocked(call: VmCall, type: string, body: (job: Job) => void | Promise<void>): Task {
  const { cluster } = call;
  return call.task(type, call.params.vmid, (task) =>
    withGuest(cluster, addressOf(call), (guest) => body({ cluster, guest, task })),
  );
}

export function checkVmDigest(guest: Guest, digest: string | undefined): void {
  if (digest && digest !== digestOf(guest)) throw failure("checksum mismatch (file change by other user?)");
}

/** What writing the file does: a volume in use is not unused as well, and a description that is false in Perl vanishes. */
export function tidyConfig({ config, pending }: Guest): void {
  if (config.description === "") delete config.description;
  const unused = Object.keys(config).filter(isUnusedKey);
  if (unused.length === 0) return;
  const attached = new Set([...drivesOf(config), ...drivesOf(pending)].map(([, { file }]) => file));
  for (const key of unused) if (attached.has(config[key] ?? "")) delete config[key];
}

export const isWindows = ({ ostype }: Config): boolean => ostype?.startsWith("w") ?? false;
