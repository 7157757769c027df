/* Virtual machines: their fields, split by device, and what the guest engine needs to know of them. */
import { type Config, toConfig } from "../../fields";
import * as guest from "../guest";
import { storageOf } from "../shared/volumes";
import { awaitReady, interfaces } from "./agent";
import { ipConfigOf } from "./cloud-init";
import { cloudInitDrive, withCloudInitDrive } from "./cloud-init-drive";
import { putBackCloudInit, takeOutCloudInit, vacatedSlot } from "./cloud-init-move";
import { STARTING_VALUES, createParams, regenerateCloudInit, writeOptions } from "./configure";
import { drive, drivesOf, fileOf, isCdrom, isCloudInitDrive } from "./drive-format";
import { type VmFields, vmFields } from "./fields";
import { mobility, releaseTies } from "./migration";
import { macsOf } from "./networks";
import {
  deleteAllImages,
  deleteUnusedImages,
  dropBakeImage,
  imageDifferences,
  readImage,
  releaseImage,
  reviewImage,
  syncImage,
} from "./nocloud";
import * as rebuild from "./rebuild";
import { downtime } from "./restarts";
import { reviewVm, validateVm } from "./review";

function cloned(config: Config, storage: string | undefined): Config {
  const copied = drivesOf(config).filter(
    ([, raw]) => storage && storageOf(fileOf(raw)) && (!isCdrom(raw) || isCloudInitDrive(raw)),
  );
  const moved = copied.map(([key, raw]): [string, string] => {
    const { file = "", storage: _, ...parts } = drive.parse(raw);
    return [key, drive.print({ ...parts, file: file.replace(/^[^:]+/, storage ?? "") })];
  });
  return { ...config, ...Object.fromEntries(moved) };
}

const configure = guest.configure(writeOptions);

export const vmModel: guest.GuestModel<VmFields> = {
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
  steps: [
    guest.waitForBackup,
    guest.eraseOrphans,
    guest.recordIntent,
    guest.recordSource,
    rebuild.undoInterrupted,
    guest.stop,
    releaseImage,
    releaseTies,
    takeOutCloudInit,
    guest.migrate,
    putBackCloudInit,
    guest.moveDisksHome,
    guest.joinPool,
    rebuild.prepareRebuild,
    rebuild.swapDisks,
    configure,
    syncImage,
    regenerateCloudInit,
    guest.restart,
    configure,
    guest.requireFirewall,
    guest.bake(awaitReady),
    dropBakeImage,
    deleteUnusedImages,
    guest.makeTemplate,
    guest.start,
    guest.wait(awaitReady),
    rebuild.acceptRebuild,
    guest.provision,
    guest.afterStart,
    guest.eraseDisks,
    rebuild.finishRebuild,
  ],

  mobility,
  view: withCloudInitDrive,
  volumes: (config) =>
    [...drivesOf(config).map(([, raw]) => fileOf(raw)), cloudInitDrive(config).file ?? ""].filter(
      (file) => !/^(none)?$/.test(file),
    ),
  cards: (config) =>
    macsOf(config).map((card) => {
      const { ip, ip6 } = ipConfigOf(config, card.slot);
      return { ...card, addresses: Object.values(toConfig({ ip, ip6 })) };
    }),
  origin: ({ clone }, source) => (source ? cloned(source, clone?.storage) : STARTING_VALUES),
  downtime,
  validate: validateVm,
  differences: (inspection, ledger) => [
    ...(vacatedSlot(ledger.live) ? [{ path: "cloudInit.drive" }] : []),
    ...imageDifferences(inspection, ledger),
    ...(rebuild.JOURNAL in ledger.live ? [{ path: "revision" }] : []),
  ],

  readMore: async (...read) => ({ ...(await readImage(...read)), ...(await rebuild.readJournal(...read)) }),
  interfaces,
  async review(context, review, goal, subject) {
    await reviewVm(context, review, goal);
    await reviewImage(context, review, goal);
    await rebuild.reviewRebuild(context, review, subject);
  },
  createParams,
  async afterDestroy(vm) {
    await deleteAllImages(vm);
    if (rebuild.JOURNAL in vm.live) await rebuild.discardDonors(vm);
  },
};

export const virtualMachine = guest.guestResource(vmModel);

export const virtualMachineLookups = () => guest.guestLookups(virtualMachine, "qemu");
