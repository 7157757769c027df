import { poolOf } from "../access/membership";
import {
  anyUser,
  badParams,
  each,
  errorText,
  failure,
  flag,
  formats,
  formatted,
  int,
  list,
  oneOf,
  required,
  route,
  splitList,
  text,
} from "../core";
import { checkVolumeAccess, type Storage, storagesOf, volumesOf } from "../storage";
import { Archive, readArchive } from "./archives";
import { printConfig } from "./config-file";
import type { Guest } from "./guest";
import { type Job, kindOf } from "./kind";
import { allGuests, findGuest, setRunning, whileLocked } from "./store";
import { copyMs } from "./volumes";

const vzdumpParams = {
  ...each("all quiet remove stdexcludes stop", flag()),
  ...each("bwlimit lockwait stopwait", int(0)),
  ...each("prune-backups performance fleecing mailto notification-mode", text()),
  vmid: list(formats.vmid),
  exclude: list(formats.vmid),
  pool: text(),
  storage: formatted(formats.storageId),
  mode: oneOf("snapshot suspend stop"),
  compress: oneOf("0 1 gzip lzo zstd"),
  "notes-template": text({ maxLength: 1024, requires: "storage" }),
  protected: flag({ requires: "storage" }),
};

interface BackupOptions {
  compress?: string;
  mode?: string;
  "notes-template"?: string;
  protected?: number;
}

const SUFFIXES: Record<string, string> = { "1": ".lzo", lzo: ".lzo", gzip: ".gz", zstd: ".zst" };

function archiveName({ cluster, guest: { type, vmid } }: Job, storage: Storage, compress = "0"): string {
  const time = new Date(cluster.clock.now()).toISOString().slice(0, 19);
  if (storage.layout === "pbs") return `${type === "qemu" ? "vm" : "ct"}/${vmid}/${time}Z`;
  const stamp = time.replace(/[-:]/g, "_").replace("T", "-");
  return `vzdump-${type}-${vmid}-${stamp}.${type === "qemu" ? "vma" : "tar"}${SUFFIXES[compress] ?? ""}`;
}

/** QEMU itself reads a VM's disks, so a stopped VM gets a paused process. It runs on if someone starts it meanwhile. */
async function whileRead({ cluster, guest }: Job, mode: string | undefined, read: () => Promise<void>): Promise<void> {
  if (guest.type !== "qemu") return read();
  const prelaunch = !guest.process;
  const pauses = prelaunch || (mode === "suspend" && !guest.process?.paused);
  if (prelaunch) setRunning(cluster, guest, true);
  if (pauses) Object.assign(guest.process ?? {}, { paused: true, prelaunch });
  try {
    await read();
  } finally {
    if (guest.process?.prelaunch) setRunning(cluster, guest, false);
    else if (guest.process && pauses) guest.process.paused = false;
  }
}

function backUp(job: Job, storage: Storage, options: BackupOptions): Promise<void> {
  const { cluster, guest, task } = job;
  return whileLocked(cluster, guest, "backup", async () => {
    const volid = `${storage.id}:backup/${archiveName(job, storage, options.compress)}`;
    const archive = new Archive(cluster, guest);
    const size = archive.volumes.reduce((total, volume) => total + volume.size, 0);
    task.log(`INFO: creating vzdump archive '${volumesOf(cluster).path(volid)}'`);
    await whileRead(job, options.mode, async () => {
      // Names count in seconds, so no backup may take less than one.
      await task.sleep(1000);
      await task.spend("vzdump", copyMs(size));
    });

    const facts: Record<string, string> = {
      guestname: kindOf(guest.type).figures(cluster, guest).name,
      node: guest.node,
      vmid: String(guest.vmid),
    };
    const notes = options["notes-template"]?.replace(/\{\{(\w+)\}\}/g, (whole, name: string) => facts[name] ?? whole);
    const contents = {
      size: 4096 + Math.ceil(size / 10),
      notes,
      protected: Boolean(options.protected),
      backup: archive,
    };
    volumesOf(cluster).add(guest.node, volid, contents);
  });
}

export const vzdumpRoutes = [
  route(
    "POST /nodes/{node}/vzdump",
    { params: vzdumpParams, allow: anyUser },
    ({ cluster, caller, node, params, task: fork }) => {
      if (!params.vmid && !params.all && !params.pool) throw badParams({ vmid: "property is missing" });
      const named = splitList(params.vmid).map(Number);
      const isChosen = ({ vmid }: Guest): boolean =>
        params.all
          ? !splitList(params.exclude).includes(String(vmid))
          : named.includes(vmid) || poolOf(cluster, vmid) === (params.pool ?? "");
      const guests = allGuests(cluster).filter((guest) => guest.node === node && isChosen(guest));
      const missing = named.filter((vmid) => !findGuest(cluster, vmid));
      if (guests.length + missing.length === 0) return "OK";

      const storage = storagesOf(cluster).enabled(params.storage ?? "local", node);
      caller.require(`/storage/${storage.id}`, "Datastore.AllocateSpace");
      for (const { vmid } of guests) caller.require(`/vms/${vmid}`, "VM.Backup");

      return fork("vzdump", named.length === 1 ? String(named[0]) : "", async (task) => {
        if (!storage.holds("backup")) {
          throw failure(
            `could not get storage information for '${storage.id}': can't use storage '${storage.id}' for backups - wrong content type`,
          );
        }
        const failures = missing.map((vmid) => `ERROR: Backup of VM ${vmid} failed - unable to find VM '${vmid}'`);
        for (const guest of guests) {
          task.log(`INFO: Starting Backup of VM ${guest.vmid} (${guest.type})`);
          await backUp({ cluster, guest, task }, storage, params).catch((error: unknown) => {
            cluster.reportIfBug(error);
            failures.push(`ERROR: Backup of VM ${guest.vmid} failed - ${errorText(error)}`);
          });
        }
        for (const line of failures) task.log(line);
        if (failures.length > 0) throw failure("job errors");
        task.log("INFO: Backup job finished successfully");
      });
    },
  ),

  route(
    "GET /nodes/{node}/vzdump/extractconfig",
    { params: { volume: required(text()) }, allow: anyUser, daemon: true },
    (call) => {
      checkVolumeAccess(call, call.params.volume, { content: "backup" });
      const { config, rawLines, volumes, type } = readArchive(call.cluster, call.node, call.params.volume);
      const hints =
        type === "qemu"
          ? volumes.map(({ key, storage, format }) => `#qmdump#map:${key}:drive-${key}:${storage}:${format}:\n`)
          : [];
      return printConfig(config, rawLines) + hints.join("");
    },
  ),
];
