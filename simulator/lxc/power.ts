import { type Call, failure, flag, int, needs, route } from "../core";
import { type Guest, isSet, isTemplate } from "../guests/guest";
import { handOverToHa } from "../guests/ha-requests";
import type { Job } from "../guests/kind";
import { checkLock, checkRootParams, guestAt, setRunning, withGuest } from "../guests/store";
import { guestOs } from "../qemu/guest-os";
import { volumesOf } from "../storage";
import { applyPending } from "./changes";
import { addressOf } from "./config";
import { warnOfNesting } from "./installation";
import { mountsOf, mountType } from "./mounts";
import { checkBridges } from "./nics";

/** The caller holds the flock. */
export async function boot({ cluster, guest, task }: Job): Promise<void> {
  if (isTemplate(guest)) throw failure("you can't start a CT if it's a template");
  if (isSet(guest.config.unprivileged) && mountsOf(guest.config).some(([, { quota }]) => quota)) {
    throw failure("Quotas are not supported by unprivileged containers.");
  }
  for (const error of Object.values(await applyPending(cluster, guest))) task.log(error.trimEnd());
  checkBridges(cluster, guest.node, guest.config);
  for (const [, mount] of mountsOf(guest.config)) {
    if (mountType(mount) === "volume") volumesOf(cluster).get(guest.node, mount.volume);
  }
  await task.spend("vzstart", 1500);
  warnOfNesting(cluster, guest, task);
  setRunning(cluster, guest, true);
  guestOs(cluster, guest.vmid).boot(undefined);
}

/** The caller holds the flock. A timeout of zero kills at once. */
export async function halt({ cluster, guest, task }: Job, timeoutSeconds: number, force = true): Promise<void> {
  const shutdownMs = cluster.duration("vzshutdown", 2000);
  if (timeoutSeconds > 0) await task.sleep(Math.min(shutdownMs, timeoutSeconds * 1000));
  if (shutdownMs > timeoutSeconds * 1000) {
    if (!force) throw failure("container did not stop");
    await task.spend("vzstop", 500);
  }
  setRunning(cluster, guest, false);
  await applyPending(cluster, guest);
}

type PowerCall = Call<{ vmid: number; skiplock?: number }>;

function powerTask(call: PowerCall, type: string, work: (job: Job) => Promise<void>) {
  const { cluster, params } = call;
  return call.task(type, params.vmid, (task) =>
    withGuest(cluster, addressOf(call), (guest) => {
      if (!params.skiplock && guest.config.lock !== "mounted") checkLock(guest);
      return work({ cluster, guest, task });
    }),
  );
}

function runningGuest(call: PowerCall, label = "CT"): Guest {
  const guest = guestAt(call.cluster, addressOf(call));
  if (!guest?.process) throw failure(`${label} ${call.params.vmid} not running`);
  return guest;
}

export function startTask(call: PowerCall) {
  const guest = guestAt(call.cluster, addressOf(call));
  if (guest?.process) throw failure(`CT ${guest.vmid} already running`);
  return handOverToHa(call, guest, { action: "start" }) ?? powerTask(call, "vzstart", boot);
}

const allow = needs("/vms/{vmid}", "VM.PowerMgmt");

export const powerRoutes = [
  route(
    "POST /nodes/{node}/lxc/{vmid}/status/start",
    { params: { skiplock: flag(), debug: flag() }, allow },
    (call) => {
      checkRootParams(call.caller, call.params, "skiplock");
      return startTask(call);
    },
  ),

  route(
    "POST /nodes/{node}/lxc/{vmid}/status/stop",
    { params: { skiplock: flag(), "overrule-shutdown": flag() }, allow },
    (call) => {
      checkRootParams(call.caller, call.params, "skiplock");
      const guest = runningGuest(call);
      const handedOver = handOverToHa(call, guest, { action: "stop", timeoutSeconds: 0 });
      if (handedOver) return handedOver;
      for (const task of call.params["overrule-shutdown"] ? call.cluster.tasks.running() : []) {
        if (task.identity.type === "vzshutdown" && task.identity.id === guest.vmid) task.stop();
      }
      return powerTask(call, "vzstop", (job) => halt(job, 0));
    },
  ),

  route(
    "POST /nodes/{node}/lxc/{vmid}/status/shutdown",
    { params: { timeout: int(0), forceStop: flag() }, allow },
    (call) => {
      const { timeout: timeoutSeconds = 60, forceStop } = call.params;
      return (
        handOverToHa(call, runningGuest(call), { action: "stop", timeoutSeconds }) ??
        powerTask(call, "vzshutdown", (job) => halt(job, timeoutSeconds, forceStop === 1))
      );
    },
  ),

  route("POST /nodes/{node}/lxc/{vmid}/status/reboot", { params: { timeout: int(0) }, allow }, (call) => {
    runningGuest(call, "VM");
    return powerTask(call, "vzreboot", async (job) => {
      await halt(job, call.params.timeout ?? 60);
      await boot(job);
    });
  }),
];
