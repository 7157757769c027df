import { failure, flag, needs, oneOf, parseSize, printSize, required, route, text } from "../core";
import { checkLock, checkRootParams } from "../guests/store";
import { volumesOf } from "../storage";
import { DRIVE_KEYS, isCdrom, parseDrive, printDrive } from "./drives";
import { ACL, checkVmDigest, forkLocked, VM } from "./vm";

const resizeParams = {
  disk: required(oneOf(DRIVE_KEYS)),
  size: required(text({ pattern: /\+?\d+(\.\d+)?[KMGT]?/ })),
  digest: text({ maxLength: 40 }),
  skiplock: flag(),
};

export const resizeRoute = route(
  `PUT ${VM}/resize`,
  { params: resizeParams, allow: needs(ACL, "VM.Config.Disk") },
  (call) => {
    const { cluster, caller, node, params } = call;
    const { disk, size } = params;
    checkRootParams(caller, params, "skiplock");

    return forkLocked(call, "resize", async ({ guest, task }) => {
      checkVmDigest(guest, params.digest);
      if (!params.skiplock) checkLock(guest);
      if (!guest.config[disk]) throw failure(`disk '${disk}' does not exist`);
      const drive = parseDrive(disk, guest.config[disk]);
      const volumes = volumesOf(cluster);
      const { storage, isBase, format } = volumes.parse(drive.file);
      if (isCdrom(drive)) throw failure("you can't resize a cdrom");
      caller.require(`/storage/${storage.id}`, "Datastore.AllocateSpace");

      const current = volumes.get(node, drive.file).size;
      const wanted = (parseSize(size.replace("+", "")) ?? 0) + (size.startsWith("+") ? current : 0);
      if (wanted < current) throw failure("shrinking disks is not supported");
      if (wanted === current) return;
      await task.spend("resize", 200);
      if (isBase && storage.layout === "dir") {
        const preallocation = format === "qcow2" ? "metadata" : "off";
        throw failure(
          `command '/usr/bin/qemu-img resize '--preallocation=${preallocation}' -f ${format} ${volumes.path(drive.file)} ${wanted}' failed: exit code 1`,
        );
      }
      volumes.resize(node, drive.file, Math.ceil(wanted / 1024) * 1024);
      if (storage.layout === "dir" && !guest.process) task.log("Image resized.");
      guest.config[disk] = printDrive(disk, { ...drive, size: printSize(wanted) });
    });
  },
);
