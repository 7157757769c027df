import { failure, prefixErrors, printSize } from "../core";
import { type Config, isTemplate } from "../guests/guest";
import { discardVolumes } from "../guests/volumes";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import { allocateCloudInit, copyDisk } from "./copy-disk";
import { type Drive, drivesOf, isCloudInit, newDiskRequest, printDrive } from "./drives";
import { volumeAtPath } from "./sent-options";
import { type Edit, logTo } from "./vm";

const KIB = 1024;
/** Host disks are not simulated: every device exists, and has this size. */
const HOST_DEVICE_BYTES = KIB ** 4;

function newDiskBytes(key: string, drive: Drive, gib: number): number {
  if (key === "efidisk0") return (drive.efitype === "4m" ? 528 : 128) * KIB;
  return key === "tpmstate0" ? 4 * KIB ** 2 : Math.ceil(gib * KIB ** 2) * KIB;
}

async function importDisk(edit: Edit, key: string, drive: Drive, storage: string, created: string[]): Promise<Drive> {
  const { cluster, node } = edit;
  const { "import-from": source = "", ...rest } = drive;
  const volumes = volumesOf(cluster);
  const isPath = !splitVolumeId(source);
  const file = isPath ? volumeAtPath(edit, source) : source;
  if (!file || !volumes.find(node, file)) throw failure(`failed to stat '${isPath ? source : volumes.path(source)}'`);
  const format = drive.format ?? (isPath ? storagesOf(cluster).get(storage).defaultFormat : undefined);
  return prefixErrors(`cannot import from '${source}' - `, () =>
    copyDisk(edit, key, { ...rest, file }, { storage, format, created }),
  );
}

async function allocateDisk(
  edit: Edit,
  key: string,
  drive: Drive,
  request: { storage: string; gib: number },
  created: string[],
): Promise<Drive> {
  const { cluster, node, guest, task } = edit;
  const size = newDiskBytes(key, drive, request.gib);
  const format = key === "tpmstate0" && cluster.pve < 9 ? "raw" : drive.format;
  const volume = await volumesOf(cluster).allocate(
    node,
    { storage: request.storage, owner: guest.vmid, size, format },
    logTo(task),
  );
  created.push(volume.volid);
  return { ...drive, file: volume.volid, size: printSize(key === "efidisk0" ? volume.size : size), format: undefined };
}

function attachVolume({ cluster, node }: Edit, key: string, drive: Drive): Drive {
  if (!splitVolumeId(drive.file)) return { ...drive, size: printSize(HOST_DEVICE_BYTES) };
  const { format, storage } = volumesOf(cluster).parse(drive.file);
  if (drive.format && drive.format !== format) {
    throw failure(
      `drive '${key}' - volume '${drive.file}' - 'format=${drive.format}' option different from storage format '${format}'`,
    );
  }
  storagesOf(cluster).enabled(storage.id, node);
  const { size } = volumesOf(cluster).get(node, drive.file);
  if (size === 0) throw failure(`volume ${drive.file} does not exist`);
  return { ...drive, size: printSize(size) };
}

async function createDisk(edit: Edit, key: string, drive: Drive, created: string[]): Promise<Drive> {
  const { cluster, node, guest } = edit;
  if (drive.file === "none" || drive.file === "cdrom") return { ...drive, size: undefined };
  if (drive.file.endsWith(":cloudinit")) {
    const { volid } = await allocateCloudInit(edit, drive.file.replace(/:cloudinit$/, ""), drive.format);
    created.push(volid);
    return { ...drive, file: volid, media: "cdrom", format: undefined };
  }
  const request = newDiskRequest(drive);
  if (!request) return attachVolume(edit, key, drive);

  const disk = drive["import-from"]
    ? await importDisk(edit, key, drive, request.storage, created)
    : await allocateDisk(edit, key, drive, request, created);
  if (!isTemplate(guest) || !volumesOf(cluster).supports(disk.file, "template")) return disk;
  const { volid } = await volumesOf(cluster).makeBase(node, disk.file);
  created.splice(-1, 1, volid);
  return { ...disk, file: volid };
}

/** Turns the drives among the sent options into drives with real volumes. A failure leaves no new volume behind. */
export async function createDisks(edit: Edit, sent: Config): Promise<{ drives: Config; created: string[] }> {
  const { cluster, node, guest, task } = edit;
  const drives: Config = {};
  const created: string[] = [];
  try {
    for (const [key, drive] of drivesOf(sent)) {
      const others = isCloudInit(drive) ? [sent, guest.config, guest.pending].flatMap(drivesOf) : [];
      const rival = others.find(([other, candidate]) => other !== key && isCloudInit(candidate));
      if (rival) throw failure(`${key} - cloud-init drive is already attached at '${rival[0]}'`);

      const before = created.length;
      drives[key] = printDrive(key, await createDisk(edit, key, drive, created));
      if (created.length > before) task?.log(`${key}: successfully created disk '${drives[key]}'`);
    }
    return { drives, created };
  } catch (error) {
    await discardVolumes(cluster, node, created);
    throw error;
  }
}
