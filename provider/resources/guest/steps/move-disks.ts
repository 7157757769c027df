import { valueAt } from "../../../fields";
import { storagesOn } from "../../shared/storages";
import { storageOf } from "../../shared/volumes";
import { declaredStorage } from "../moves/cargo";
import type { Step } from "../step";

/** Takes the disks that declare no storage to the one that they were meant for, where a clone or a migration could not. */
export const moveDisksHome: Step = ({ state: { homes, temporaryName }, inputs }) => {
  if (Object.keys(homes).length === 0) return [];
  const cloneFormat =
    temporaryName === undefined ? undefined : (valueAt(inputs, ["clone", "format"]) as string | undefined);
  return [
    {
      async run(guest) {
        const { mobility } = guest.model;
        const storages = await storagesOn(guest.pve, guest.node, Object.values(homes));
        for (const disk of mobility.disks(guest.live)) {
          const storage = homes[disk.slot] ?? "";
          const format = disk.isGenerated ? undefined : cloneFormat;
          const isHome = storageOf(disk.volume) === storage && (format ?? disk.format) === disk.format;
          if (isHome || !storages.has(storage) || declaredStorage(guest.inputs, disk)) continue;
          await mobility.moveDisk(guest, disk, { storage, format });
        }
        guest.remember({ homes: {} });
      },
    },
  ];
};
