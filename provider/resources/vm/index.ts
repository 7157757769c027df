import { type Config, isCidr, statedIn, toConfig } from "../../fields";
import type { Inspection } from "../../lifecycle";
import { guestLookups } from "../guest/lookups";
import { storageOf } from "../shared/volumes";
import { guestResource } from "../guest/resource";
import { awaitReady, interfaces } from "./agent";
import { ipConfigOf } from "./cloud-init";
import { cloudInitDrive, withCloudInitDrive } from "./cloud-init-drive";
import { STARTING_VALUES, birth, configure, regenerateCloudInit } from "./configure";
import { drive, drivesOf, fileOf, isCdrom, isCloudInitDrive } from "./drive-format";
import { type VmFields, type VmInputs, vmFields } from "./fields";
import { prepareMigration } from "./migration";
import { macsOf } from "./networks";
import {
  deleteAllImages,
  deleteUnusedImages,
  imageDifferences,
  readImage,
  releaseImage,
  restartForImage,
  reviewImage,
  syncImage,
} from "./nocloud";
import { uuidOf } from "./platform";
import { restartsFor, stopsFor, wantsRestart } from "./restarts";
import { reviewVm, validateVm } from "./review";
import { loweredSizes } from "./review-drives";

function cloned(config: Config, { storage }: NonNullable<VmInputs["clone"]>): Config {
  const copied = drivesOf(config).filter(
    ([, raw]) => storage && storageOf(fileOf(raw)) && (!isCdrom(raw) || isCloudInitDrive(raw)),
  );
  const moved = copied.map(([key, raw]): [string, string] => {
    const { file = "", storage: _, ...parts } = drive.parse(raw);
    return [key, drive.print({ ...parts, file: file.replace(/^[^:]+/, storage ?? "") })];
  });
  return { ...config, ...Object.fromEntries(moved) };
}

function holdsUniqueThings({ inputs, isUnknown }: Inspection<VmFields>): boolean {
  const unique = statedIn(vmFields, inputs).some(({ spot, value }) => {
    const name = String(spot.path.at(-1));
    const isPassedThrough = /^(pci|usb)Devices$/.test(String(spot.path[0]));
    return (
      isPassedThrough || name === "macAddress" || name === "volume" || (/^ipv[46]$/.test(name) && isCidr(String(value)))
    );
  });
  return unique || isUnknown("cloudInit.ipConfig");
}

export const virtualMachine = guestResource<VmFields>({
  token: "index:VirtualMachine",
  description:
    "A QEMU virtual machine: cloned from a template, restored from a backup, made from nothing or imported. " +
    "Only what the program declares is managed; the rest is inherited, left alone, and reported in the outputs.",
  example: `const web = new proxmox.VirtualMachine("web", {
  clone: { name: "ubuntu-2404" },
  cpu: { cores: 4 },
  memory: { size: "8G" },
  disks: { scsi0: { size: "50G" } },
  cloudInit: { ipConfig: { net0: { ipv4: "192.0.2.11/24", gateway4: "192.0.2.1" } } },
});
export const mac = web.networks.apply((networks) => networks.net0.macAddress);`,
  fields: vmFields,
  api: "qemu",
  noun: "VM",
  nameKey: "name",
  startingValues: () => STARTING_VALUES,

  view: withCloudInitDrive,
  readMore: (pve, _path, config, ledger) => readImage(pve, config, ledger),
  identifiers: (config) =>
    [uuidOf(config), ...macsOf(config).map(({ mac }) => mac)].flatMap((id) => id?.toLowerCase() ?? []),
  volumes: (config) =>
    [...drivesOf(config).map(([, raw]) => fileOf(raw)), cloudInitDrive(config).file ?? ""].filter(
      (file) => !/^(none)?$/.test(file),
    ),
  cloned,
  cards: (config) =>
    macsOf(config).map((card) => {
      const { ip, ip6 } = ipConfigOf(config, card.slot);
      return { ...card, addresses: Object.values(toConfig({ ip, ip6 })) };
    }),

  validate: validateVm,
  differences: (inspection, ledger, oldInputs) => [
    ...loweredSizes(inspection.inputs, ledger, oldInputs),
    ...imageDifferences(inspection, ledger),
  ],
  holdsUniqueThings,
  async review(context, review, course) {
    await reviewVm(context, review, course);
    await reviewImage(context, review, course);
  },
  restartsFor,
  wantsRestart: (plan, inputs, oldInputs) => wantsRestart(plan, inputs) ?? restartForImage(plan, inputs, oldInputs),
  stopsFor,

  birth,
  configure,
  async configured(guest, course) {
    await syncImage(guest);
    await regenerateCloudInit(guest, course);
  },
  tidy: deleteUnusedImages,
  async prepareMigration(guest, storageMap) {
    await releaseImage(guest);
    return prepareMigration(guest, storageMap);
  },
  destroyed: deleteAllImages,
  interfaces,
  awaitReady,
});

export const virtualMachineLookups = () => guestLookups(virtualMachine, "qemu");
