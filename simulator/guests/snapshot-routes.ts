import {
  type Call,
  failure,
  flag,
  formats,
  formatted,
  needs,
  needsAny,
  required,
  route,
  type Route,
  type Task,
  text,
} from "../core";
import { startGuest } from "./control";
import { digestOf, type Guest, type GuestType } from "./guest";
import { managedService } from "./hooks";
import { type Job, presentConfig } from "./kind";
import { deleteSnapshot, describeSnapshot, findSnapshot, rollBack, takeSnapshot } from "./snapshots";
import { checkLock, loadGuest, withGuest } from "./store";

const snapname = required(formatted(formats.configId, { maxLength: 40 }));
const VM = "/vms/{vmid}";

function snapshotRows(guest: Guest): object[] {
  const rows = [...guest.snapshots].map(([name, { description = "", snaptime, parent, snapstate, vmstate }]) => ({
    name,
    description,
    snaptime: Number(snaptime ?? 0),
    parent,
    snapstate,
    ...(guest.type === "qemu" && { vmstate: Number(Boolean(vmstate)) }),
  }));
  const current = {
    name: "current",
    description: "You are here!",
    digest: digestOf(guest),
    parent: guest.config.parent,
  };
  return [...rows, { ...current, running: Number(Boolean(guest.process)) }];
}

export function snapshotRoutes(type: GuestType): Route[] {
  const base = `/nodes/{node}/${type}/{vmid}/snapshot` as const;
  type GuestCall = Call<{ vmid: number }>;
  const load = ({ cluster, node, params }: GuestCall): Guest => loadGuest(cluster, { type, node, vmid: params.vmid });
  const fork = (call: GuestCall, action: string, body: (job: Job) => Promise<void>): Task =>
    call.task(`${type === "qemu" ? "qm" : "vz"}${action}`, call.params.vmid, (task) =>
      body({ cluster: call.cluster, guest: load(call), task }),
    );

  return [
    route(`GET ${base}`, { allow: needs(VM, "VM.Audit"), daemon: true }, (call) => snapshotRows(load(call))),

    route(
      `POST ${base}`,
      {
        params: { snapname, description: text(), ...(type === "qemu" && { vmstate: flag() }) },
        allow: needs(VM, "VM.Snapshot"),
      },
      (call) => {
        const { snapname: name, description, vmstate } = call.params;
        const reserved = type === "qemu" ? /^(current|pending)$/i : /^(current|vzdump)$/;
        if (reserved.test(name)) throw failure(`unable to use snapshot name '${name}' (reserved name)`);
        return fork(call, "snapshot", (job) => takeSnapshot(job, name, { description, withState: Boolean(vmstate) }));
      },
    ),

    route(
      `GET ${base}/{snapname}/config`,
      { params: { snapname }, allow: needsAny(VM, "VM.Snapshot", "VM.Snapshot.Rollback", "VM.Audit") },
      (call) => presentConfig(type, findSnapshot(load(call), call.params.snapname)),
    ),

    route(
      `PUT ${base}/{snapname}/config`,
      { params: { snapname, description: text() }, allow: needs(VM, "VM.Snapshot") },
      async ({ cluster, node, params: { vmid, snapname: name, description } }) => {
        if (description === undefined) return;
        await withGuest(cluster, { type, node, vmid }, (guest) => {
          checkLock(guest);
          describeSnapshot(guest, name, description);
        });
      },
    ),

    route(
      `POST ${base}/{snapname}/rollback`,
      { params: { snapname, start: flag() }, allow: needsAny(VM, "VM.Snapshot", "VM.Snapshot.Rollback") },
      (call) => {
        const { cluster, caller, params } = call;
        if (params.start && cluster.pve >= 9) caller.require(`/vms/${params.vmid}`, "VM.PowerMgmt");
        return fork(call, "rollback", async (job) => {
          await rollBack(job, params.snapname);
          if (!params.start || job.guest.process) return;
          const service = managedService(cluster, job.guest);
          if (service) service.requestStart();
          else startGuest(cluster, job.guest, caller.id);
        });
      },
    ),

    route(
      `DELETE ${base}/{snapname}`,
      { params: { snapname, force: flag() }, allow: needs(VM, "VM.Snapshot") },
      (call) => fork(call, "delsnapshot", (job) => deleteSnapshot(job, call.params.snapname)),
    ),
  ];
}
