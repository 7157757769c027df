import { type Config, flag, pveSizeInBytes } from "../../fields";
import { atLeast, type Pve } from "../../pve";
import type { Change } from "../../plan";
import { currentOf, type Disk, isMigrating, type Mobility, pathOfConfig, type Step, VMID } from "../guest";
import { formatOnArrival } from "../shared/storage-types";
import { ownerOf, storageOf } from "../shared/volumes";
import { cloudInitDrive } from "./cloud-init-drive";
import { isHostDevice, isMappedDevice } from "./devices";
import { drive, driveString, drivesOf, EMPTY_DRIVE, fileOf, isCdrom, isCloudInitDrive } from "./drive-format";
import type { VmFields } from "./fields";
import { moveDisk } from "./move-disk";

export const pathOfDrive = (key: string): string[] =>
  key === "efidisk0" ? ["efiDisk"] : key === "tpmstate0" ? ["tpm"] : ["disks", key];

function disks(config: Config): Disk[] {
  const attached = drivesOf(config).flatMap(([slot, raw]): Disk[] => {
    const { file: volume = "", storage, format, size = "0" } = drive.parse(raw);
    if (isCdrom(raw) || storage === undefined) return [];
    return [
      {
        slot,
        path: pathOfDrive(slot),
        volume,
        storage,
        format,
        bytes: pveSizeInBytes(size),
        isHeld: slot === "tpmstate0",
      },
    ];
  });
  const { slot, file: volume = "", storage = "" } = cloudInitDrive(config);
  if (!slot || !isCloudInitDrive(volume)) return attached;
  return [...attached, { slot, path: ["cloudInit", "drive"], volume, storage, bytes: 0, isGenerated: true }];
}

/** Why a key holds the VM to its node. */
function tieOf(key: string, raw: string, config: Config, isLocal: (volume: string) => boolean): string | undefined {
  if (isHostDevice(key, raw)) return "is a device of that node";
  if (key === "ivshmem") return "is memory of that node";
  if (drivesOf({ [key]: raw }).length === 0) return undefined;
  const { file = "none", shared = "0" } = driveString.parse(raw);
  if (file === "none" || !isLocal(file) || flag.decode(shared)) return undefined;
  if (storageOf(file) === undefined) return `is the device ${file} of that node`;
  if (isCdrom(raw)) return `holds ${file}, which only that node has`;
  return ownerOf(file) === config[VMID] ? undefined : `is ${file}, which is local to that node and not the VM's own`;
}

async function unmappedOn(pve: Pve, config: Config): Promise<Map<string, string[]>> {
  const isMapped = ([key, raw]: [string, string]): boolean => isMappedDevice(key, raw) || key.startsWith("virtiofs");
  // PVE does not answer for a VM that is locked.
  if (config.lock !== undefined || !Object.entries(config).some(isMapped)) return new Map();
  type Obstacles = Record<string, { "unavailable-resources"?: string[] }>;
  const { not_allowed_nodes: nodes = {} } = await pve.get<{ not_allowed_nodes?: Obstacles }>(
    `${pathOfConfig("qemu", config)}/migrate`,
  );
  return new Map(Object.entries(nodes).map(([node, found]) => [node, found["unavailable-resources"] ?? []]));
}

/** QEMU can hand over its VNC clipboard from machine version 10.1 on, which came with PVE 9.1. */
async function barsLiveMove(pve: Pve, { vga = "", machine = "" }: Config): Promise<string | undefined> {
  if (!vga.includes("clipboard=vnc")) return undefined;
  const pinned = /-(\d+\.\d+)/.exec(machine)?.[1];
  const isAble = pinned ? atLeast(pinned, "10.1") : atLeast(await pve.version(), "9.1");
  return isAble ? undefined : "vga.clipboard";
}

export const mobility: Mobility = {
  disks,
  ties: (config, node, isLocal) =>
    new Map(
      Object.entries(config).flatMap(([key, raw]) => {
        const reason = tieOf(key, raw, config, isLocal);
        const remedy = 'Remove it, eject it with file: "none", or use shared storage or a mapping.';
        return reason
          ? [[key, { message: `cannot take the VM off ${node}: its ${key} ${reason}. ${remedy}` }] as const]
          : [];
      }),
    ),
  unmappedOn,
  barsLiveMove,
  formatOn: formatOnArrival,
  moveDisk,
  migrationParams(isRunning, targetstorage) {
    const online = isRunning || undefined;
    return { online, "with-local-disks": online, targetstorage };
  },
};

/** Lets go of what ties the VM to its node, where the plan changes it anyway. */
export const releaseTies: Step<VmFields> = (now) => {
  const { plan, live, facts } = now;
  const releasing = plan.changes.filter(({ key }) => facts.move?.released.includes(key) && live[key] !== undefined);
  if (!isMigrating(now) || releasing.length === 0) return [];
  // Even a running VM lets go of a medium at once. What takes a tie's place is written on the other node.
  const isEjected = ({ before = "" }: Change): boolean => isCdrom(before);
  return [
    {
      run: (guest) =>
        guest.write(
          Object.fromEntries(releasing.filter(isEjected).map(({ key }) => [key, EMPTY_DRIVE])),
          releasing.filter((change) => !isEjected(change)).map(({ key }) => key),
        ),
      async undo(guest) {
        const isOut = ({ key }: Change): boolean => fileOf(currentOf(guest.live)[key] ?? "none") === "none";
        const taken = releasing.filter((change) => change.after !== undefined && isOut(change));
        if (guest.node === facts.move?.from)
          await guest.write(Object.fromEntries(taken.map(({ key, before }) => [key, before])));
      },
    },
  ];
};
