import { failure, needs, oneOf, route } from "../core";
import { type Guest, isTemplate } from "../guests/guest";
import { checkLock, checkWritable } from "../guests/store";
import { splitVolumeId, volumesOf } from "../storage";
import { DRIVE_KEYS, drivesOf, isCdrom, printDrive } from "./drives";
import { ACL, type Edit, editOf, forkLocked, loadVm, VM } from "./vm";

/** Turns the VM's disks, or one of them, into base volumes where their storage has such a thing. */
export async function makeBases({ cluster, guest, node }: Edit, only?: string): Promise<void> {
  const volumes = volumesOf(cluster);
  for (const [key, drive] of drivesOf(guest.config)) {
    if (
      (only ?? key) !== key ||
      isCdrom(drive) ||
      !splitVolumeId(drive.file) ||
      !volumes.supports(drive.file, "template")
    )
      continue;
    const { volid } = await volumes.makeBase(node, drive.file);
    guest.config[key] = printDrive(key, { ...drive, file: volid });
  }
}

function checkConvertible(guest: Guest, disk: string | undefined): void {
  checkLock(guest);
  if (guest.snapshots.size > 0) throw failure("unable to create template, because VM contains snapshots");
  if (isTemplate(guest) && !disk) throw failure("you can't convert a template to a template");
  if (guest.process) throw failure("you can't convert a VM to template if VM is running");
}

export const templateRoute = route(
  `POST ${VM}/template`,
  { params: { disk: oneOf(DRIVE_KEYS) }, allow: needs(ACL, "VM.Allocate") },
  (call) => {
    const { disk } = call.params;
    checkConvertible(loadVm(call), disk);
    return forkLocked(call, "qmtemplate", async (job) => {
      checkConvertible(job.guest, disk);
      await job.task.spend("qmtemplate", 300);
      checkWritable(job.cluster, job.guest);
      job.guest.config.template = "1";
      await makeBases(editOf(job), disk);
    });
  },
);
