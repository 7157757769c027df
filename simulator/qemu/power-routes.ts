import { badParams, failure, flag, formats, formatted, int, needs, route, type Task } from "../core";
import { startGuest } from "../guests/control";
import type { Guest } from "../guests/guest";
import { handOverToHa } from "../guests/ha-requests";
import { managedService } from "../guests/hooks";
import { checkLock, checkRootParams, guestAt, setRunning, withGuest } from "../guests/store";
import { generatedFrom } from "./cloud-init-state";
import { numberedEntries } from "./devices";
import { guestOs } from "./guest-os";
import { noCloudSettings } from "./nocloud";
import { saveState, shutDownVm, startVm, stopVm } from "./power";
import { ACL, addressOf, forkLocked, locateVm, VM, type VmCall } from "./vm";

const allow = needs(ACL, "VM.PowerMgmt");
const skiplock = flag();
const timeout = int(0);
/** PVE's event daemon starts the VM again once it has cleaned up after it. */
const RESTART_GAP_MS = 500;

const findVm = (call: VmCall): Guest | undefined => guestAt(call.cluster, addressOf(call));

function runningVm(call: VmCall): Guest {
  const guest = locateVm(call);
  if (!guest.process) throw failure(`VM ${guest.vmid} not running`);
  return guest;
}

function overruleShutdowns({ cluster, node, params }: VmCall, task: Task): void {
  const shutdowns = cluster.tasks
    .running()
    .filter(({ identity }) => identity.type === "qmshutdown" && identity.node === node && identity.id === params.vmid);
  for (const shutdown of shutdowns) shutdown.stop();
  if (shutdowns.length > 0) task.log(`overruled qmshutdown tasks: ${shutdowns.map(({ upid }) => upid).join(", ")}`);
}

function forkPause(call: VmCall<{ skiplock?: number }>, type: string, paused: boolean): Task {
  return forkLocked(call, type, async ({ guest, task }) => {
    if (!call.params.skiplock && guest.config.lock !== "backup") checkLock(guest);
    await task.spend(type, 200);
    if (guest.process) guest.process.paused = paused;
  });
}

function forkHibernation(call: VmCall<{ statestorage?: string }>, vm: Guest): Task {
  const { cluster, caller, params } = call;
  if (managedService(cluster, vm)) throw failure("Cannot suspend HA managed VM to disk");
  caller.require(`/vms/${vm.vmid}`, "VM.Config.Disk");
  if (numberedEntries(vm.config, "hostpci").length > 0) {
    throw failure(
      "cannot suspend VM to disk due to passed-through PCI device(s), which lack the possibility to save/restore their internal state",
    );
  }
  return forkLocked(call, "qmsuspend", async (job) => {
    checkLock(job.guest);
    await job.task.spend("qmsuspend", 1000);
    const day = new Date(cluster.clock.now()).toISOString().slice(0, 10);
    Object.assign(job.guest.config, await saveState(job, `suspend-${day}`, params.statestorage), { lock: "suspended" });
    setRunning(cluster, job.guest, false);
  });
}

export const powerRoutes = [
  route(`POST ${VM}/status/start`, { params: { skiplock, timeout }, allow }, (call) => {
    checkRootParams(call.caller, call.params, "skiplock");
    const options = { skiplock: Boolean(call.params.skiplock) };
    return (
      handOverToHa(call, findVm(call), { action: "start" }) ??
      forkLocked(call, "qmstart", (job) => startVm(job, options))
    );
  }),

  route(
    `POST ${VM}/status/stop`,
    { params: { skiplock, timeout, keepActive: flag(), "overrule-shutdown": flag() }, allow },
    (call) => {
      const { cluster, params } = call;
      checkRootParams(call.caller, params, "skiplock", "keepActive");
      const overrules = params["overrule-shutdown"];
      if (overrules && managedService(cluster, findVm(call)))
        throw badParams({ "overrule-shutdown": "Not applicable for HA resources." });
      return (
        handOverToHa(call, findVm(call), { action: "stop", timeoutSeconds: 0 }) ??
        call.task("qmstop", params.vmid, (task) => {
          if (overrules) overruleShutdowns(call, task);
          return withGuest(cluster, locateVm(call), (guest) =>
            stopVm({ cluster, guest, task }, { skiplock: Boolean(params.skiplock) }),
          );
        })
      );
    },
  ),

  route(
    `POST ${VM}/status/shutdown`,
    { params: { skiplock, timeout, keepActive: flag(), forceStop: flag() }, allow },
    (call) => {
      const { cluster, params } = call;
      checkRootParams(call.caller, params, "skiplock", "keepActive");
      const isPaused = findVm(call)?.process?.paused;
      if (isPaused && !params.forceStop) throw failure("VM is paused - cannot shutdown");
      const options = { timeout: params.timeout, force: Boolean(params.forceStop), skiplock: Boolean(params.skiplock) };
      return (
        handOverToHa(call, findVm(call), { action: "stop", timeoutSeconds: params.timeout ?? 60 }) ??
        call.task("qmshutdown", params.vmid, (task) =>
          withGuest(cluster, locateVm(call), (guest) =>
            (isPaused ? stopVm : shutDownVm)({ cluster, guest, task }, options),
          ),
        )
      );
    },
  ),

  route(`POST ${VM}/status/reboot`, { params: { timeout }, allow }, (call) => {
    const { cluster, params } = call;
    if (runningVm(call).process?.paused) throw failure("VM is paused - cannot shutdown");
    return forkLocked(call, "qmreboot", async (job) => {
      if (!job.guest.process) return;
      await shutDownVm(job, { timeout: params.timeout });
      cluster.later(cluster.duration("reboot-gap", RESTART_GAP_MS), () => startGuest(cluster, job.guest));
    });
  }),

  route(`POST ${VM}/status/reset`, { params: { skiplock }, allow }, (call) => {
    checkRootParams(call.caller, call.params, "skiplock");
    runningVm(call);
    return forkLocked(call, "qmreset", async ({ cluster, guest, task }) => {
      if (!call.params.skiplock) checkLock(guest);
      await task.spend("qmreset", 200);
      guestOs(cluster, guest.vmid).boot(generatedFrom(guest) ?? noCloudSettings(cluster, guest));
    });
  }),

  route(
    `POST ${VM}/status/suspend`,
    { params: { skiplock, todisk: flag(), statestorage: formatted(formats.storageId, { requires: "todisk" }) }, allow },
    (call) => {
      checkRootParams(call.caller, call.params, "skiplock");
      const guest = runningVm(call);
      return call.params.todisk ? forkHibernation(call, guest) : forkPause(call, "qmpause", true);
    },
  ),

  route(`POST ${VM}/status/resume`, { params: { skiplock, nocheck: flag() }, allow }, (call) => {
    checkRootParams(call.caller, call.params, "skiplock", "nocheck");
    if (findVm(call)?.config.lock === "suspended") return forkLocked(call, "qmresume", startVm);
    runningVm(call);
    return forkPause(call, "qmresume", false);
  }),
];
