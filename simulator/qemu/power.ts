import { type Cluster, failure, type Task } from "../core";
import { type Config, type Guest, isSet, isTemplate } from "../guests/guest";
import type { Job } from "../guests/kind";
import { checkLock, setRunning } from "../guests/store";
import { discardVolumes } from "../guests/volumes";
import { holdsFiles, splitVolumeId, storagesOf, volumesOf } from "../storage";
import { applyPending } from "./apply-pending";
import { generatedFrom, regenerateCloudInit } from "./cloud-init-state";
import { hasAgent, memoryMib } from "./devices";
import { drivesOf, isCdrom } from "./drives";
import { guestOs } from "./guest-os";
import { noCloudSettings } from "./nocloud";
import { versionedMachine } from "./machine";
import { checkStartable } from "./start-checks";
import { editOf } from "./vm";

// Whoever calls these holds the VM's flock.

const PING_TIMEOUT_MS = 3000;
const MIB = 1024 ** 2;

/** Pings the agent, which takes up to three seconds. */
export async function agentAnswers(cluster: Cluster, guest: Guest, task?: Task): Promise<boolean> {
  const os = guestOs(cluster, guest.vmid);
  const { agentInstalled, bootMs } = os.behaviour;
  const waitMs = agentInstalled && !guest.process?.paused ? bootMs - os.uptimeMs : Infinity;
  await (task ?? cluster).sleep(Math.min(waitMs, PING_TIMEOUT_MS));
  return waitMs <= PING_TIMEOUT_MS && guest.process !== undefined;
}

export async function startVm(job: Job, { skiplock = false } = {}): Promise<void> {
  const { cluster, guest, task } = job;
  const edit = editOf(job);
  const isHibernated = guest.config.lock === "suspended";
  if (isTemplate(guest)) throw failure("you can't start a vm if it's a template");
  if (guest.process && guest.config.lock === "backup") {
    // A start during a backup resumes the process that the backup uses.
    if (guest.process.prelaunch)
      guestOs(cluster, guest.vmid).boot(generatedFrom(guest) ?? noCloudSettings(cluster, guest));
    return void Object.assign(guest.process, { paused: false, prelaunch: false });
  }
  if (!skiplock && !isHibernated) checkLock(guest);
  if (guest.process) throw failure(`VM ${guest.vmid} already running`);

  if (!isHibernated) await applyPending(edit);
  regenerateCloudInit(edit);
  checkStartable(edit);
  await task.spend("qmstart", 800);
  setRunning(cluster, guest, true);
  if (!isHibernated) return guestOs(cluster, guest.vmid).boot(generatedFrom(guest) ?? noCloudSettings(cluster, guest));

  task.log("Resumed VM, removing state");
  await discardVolumes(cluster, guest.node, [guest.config.vmstate ?? []].flat());
  for (const key of ["lock", "vmstate", "runningmachine", "runningcpu"]) delete guest.config[key];
}

async function powerDown(job: Job): Promise<void> {
  setRunning(job.cluster, job.guest, false);
  await applyPending(editOf(job));
}

export async function stopVm(job: Job, { skiplock = false } = {}): Promise<void> {
  const { cluster, guest, task } = job;
  if (!guest.process) return;
  if (!skiplock) checkLock(guest);
  await task.spend("qmstop", 250);
  guestOs(cluster, guest.vmid).hardStops += 1;
  await powerDown(job);
}

export interface ShutdownOptions {
  /** In seconds. */
  timeout?: number;
  force?: boolean;
  skiplock?: boolean;
}

export async function shutDownVm(job: Job, { timeout, force, skiplock }: ShutdownOptions): Promise<void> {
  const { cluster, guest, task } = job;
  if (!guest.process) return;
  if (!skiplock) checkLock(guest);
  const timeoutMs = 1000 * (timeout ?? (Number(/down=(\d+)/.exec(guest.config.startup ?? "")?.[1]) || 60));
  const viaAgent = hasAgent(guest.config) && (await agentAnswers(cluster, guest, task));
  if (hasAgent(guest.config) && !viaAgent) {
    task.log(`QEMU Guest Agent is not running - VM ${guest.vmid} qga command 'guest-ping' failed - got timeout`);
  }
  const os = guestOs(cluster, guest.vmid);
  const { ignoresShutdown, deafWhileBooting, bootMs, shutdownMs } = os.behaviour;
  const hearsButton = isSet(guest.config.acpi ?? "1") && !(deafWhileBooting && os.uptimeMs < bootMs);
  const neededMs = !ignoresShutdown && (viaAgent || hearsButton) ? shutdownMs : Infinity;

  await task.sleep(Math.min(neededMs, timeoutMs));
  if (neededMs > timeoutMs && guest.process) {
    if (!force) {
      // A slow guest still gets there, after PVE has given up.
      const { process } = guest;
      if (neededMs < Infinity) cluster.later(neededMs - timeoutMs, () => guest.process === process && os.powerOff());
      throw failure("VM quit/powerdown failed - got timeout");
    }
    task.log("VM still running - terminating now with SIGTERM");
    os.hardStops += 1;
  }
  await powerDown(job);
}

/** Writes the VM's memory to a new volume, by default beside its first disk. */
export async function saveState({ cluster, guest, task }: Job, name: string, wanted?: string): Promise<Config> {
  const { config, vmid, node } = guest;
  const disk = drivesOf(config).find(([, drive]) => !isCdrom(drive) && splitVolumeId(drive.file))?.[1];
  const storage = storagesOf(cluster).get(
    wanted ?? config.vmstatestorage ?? splitVolumeId(disk?.file ?? "")?.storageId ?? "local",
  );
  const target = {
    storage: storage.id,
    owner: vmid,
    format: "raw",
    name: `vm-${vmid}-state-${name}${holdsFiles(storage) ? ".raw" : ""}`,
  };
  const { volid } = await volumesOf(cluster).allocate(node, {
    ...target,
    size: (2 * memoryMib(config.memory) + 500) * MIB,
  });
  task.log(`saving VM state and RAM using storage '${storage.id}'`);
  return {
    vmstate: volid,
    runningmachine: versionedMachine(cluster, config.machine),
    runningcpu: config.cpu ?? "kvm64",
  };
}
