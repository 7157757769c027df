import { errorText, failure, printSize } from "../core";
import { copyMs, transferLine } from "../guests/volumes";
import { holdsFiles, storagesOf, type Volume, volumesOf } from "../storage";
import { type Drive, isCloudInit } from "./drives";
import { type Edit, logTo } from "./vm";

const CLOUD_INIT_BYTES = 4 * 1024 ** 2;

export interface CopyOptions {
  /** The source's storage if omitted. */
  storage?: string;
  format?: string;
  snapshot?: string;
  bwlimit?: number;
  /** The source VM runs, so QEMU mirrors the disk. */
  live?: boolean;
  /** Collects each new volume as soon as it exists, for the caller to discard after a failure. */
  created: string[];
}

export function allocateCloudInit(
  { cluster, node, guest, task }: Edit,
  storageId: string,
  wanted?: string,
): Promise<Volume> {
  const storage = storagesOf(cluster).get(storageId);
  const format = wanted ?? (holdsFiles(storage) ? "qcow2" : "raw");
  const name = `vm-${guest.vmid}-cloudinit${holdsFiles(storage) || format === "qcow2" ? `.${format}` : ""}`;
  return volumesOf(cluster).allocate(
    node,
    { storage: storageId, owner: guest.vmid, format, name, size: CLOUD_INIT_BYTES },
    logTo(task),
  );
}

async function transfer(
  { cluster, task }: Edit,
  key: string,
  bytes: number,
  { live, bwlimit }: CopyOptions,
): Promise<void> {
  const ms = copyMs(bytes, bwlimit);
  if (!task) return cluster.sleep(cluster.duration("copy-disk", ms));
  if (key === "efidisk0") return task.spend("copy-efidisk", 100);
  const job = `${cluster.pve >= 9 ? "mirror" : "drive"}-${key}`;
  await task.progress("copy-disk", ms, (fraction) =>
    live
      ? `${job}: ${transferLine(bytes, fraction)} in ${Math.round((ms * fraction) / 1000)}s`
      : transferLine(bytes, fraction),
  );
}

/** Copies a drive's volume for `edit.guest`, in the source's format if the storage has it. A cloud-init drive starts empty. */
export async function copyDisk(edit: Edit, key: string, drive: Drive, options: CopyOptions): Promise<Drive> {
  const { cluster, node, guest, task } = edit;
  const source = volumesOf(cluster).parse(drive.file);
  const storage = storagesOf(cluster).enabled(options.storage ?? source.storage.id, node);
  const wanted = key === "tpmstate0" && cluster.pve < 9 ? "raw" : (options.format ?? source.format.replace("ova+", ""));
  const format = storage.formats.find((known) => known === wanted) ?? storage.defaultFormat;
  task?.log(`create full clone of drive ${key} (${drive.file})`);
  if (options.live && key === "tpmstate0") throw failure("cannot move TPM state while VM is running");

  const volume = isCloudInit(drive)
    ? await allocateCloudInit(edit, storage.id, format)
    : await volumesOf(cluster).copy(
        node,
        drive.file,
        { storage: storage.id, owner: guest.vmid, format, snapshot: options.snapshot },
        logTo(task),
      );
  options.created.push(volume.volid);
  if (cluster.pve >= 9) task?.log(`allocated target volume '${volume.volid}'`);
  try {
    if (!isCloudInit(drive)) await transfer(edit, key, volume.size, options);
  } catch (error) {
    const reason = task?.signal.aborted ? "interrupted by signal" : errorText(error);
    if (options.live) throw failure(`block job (mirror) error: ${reason}`);
    const [from, to] = [drive.file, volume.volid].map((volid) => volumesOf(cluster).path(volid));
    const limit = options.bwlimit ? ` -r ${options.bwlimit}K` : "";
    const command = `/usr/bin/qemu-img convert -p -n${limit} -f ${source.format} -O ${format} ${from} zeroinit:${to}`;
    throw failure(`copy failed: command '${command}' failed: ${reason}`);
  }
  return { ...drive, file: volume.volid, size: printSize(volume.size), format: undefined };
}
