import type { Config } from "../../../fields";
import type { Ledger } from "../../../lifecycle";
import type { Pve } from "../../../pve";
import {
  bakes,
  type Guest,
  isListedUnderHa,
  isMigrating,
  isTemplate,
  NODE,
  noteCreating,
  type Step,
  VMID,
} from "../../guest";
import { localVolumes, storagesOn } from "../../shared/storages";
import { storageOf } from "../../shared/volumes";
import { findVolume } from "../../storage/content";
import { cloudInitPlace } from "../allocation";
import { cloudInitDrive } from "../cloud-init-drive";
import { EMPTY_DRIVE, bootStorage, fileOf } from "../drive-format";
import type { VmFields, VmInputs } from "../fields";
import { uuidOf } from "../platform";
import { inlineDataOf } from "./fields";
import { deleteImages, imageStorageOn, learnsReadOnly, uploadImage } from "./files";
import { imageFor } from "./from-config";
import { imageFileName, isImageOf, parseImageName } from "./image-name";
import { isSameFile, recallImage, rememberImage } from "./memory";

type Vm = Guest<VmFields>;

/** "ejected" while the image is, and "1" while its file is gone. */
export const IMAGE_LOST = "@imageLost";

export const attachedImage = (config: Config): string | undefined => {
  const { file } = cloudInitDrive(config);
  return parseImageName(file) && file;
};

/** An ejected image still counts as the cloud-init drive, so that it goes back into its slot. */
export async function readImage(pve: Pve, config: Config, ledger: Readonly<Ledger>, again: boolean): Promise<Config> {
  const { current } = recallImage(ledger);
  if (!current) return {};
  const { slot, volume } = current;
  const inSlot = fileOf(config[slot] ?? "");
  if (inSlot === "none") return { [slot]: `${volume},media=cdrom`, [IMAGE_LOST]: "ejected" };
  if (inSlot !== volume) return {};
  // Reading a write back need not list the storage.
  if (again) return ledger.live[IMAGE_LOST] === "1" ? { [IMAGE_LOST]: "1" } : {};
  const address = { node: config[NODE] ?? "", storage: storageOf(volume) ?? "", volid: volume };
  return (await findVolume(pve, address, { content: "iso" })) ? {} : { [IMAGE_LOST]: "1" };
}

/** Gives the VM the image that its inline data calls for, or PVE's drive in place of one that it no longer should have. */
export const syncImage: Step<VmFields> = ({ inputs, live, state }) =>
  losesDataInBake(inputs) && (isTemplate(live) || state.baked) ? [] : [{ run: sync }];

/** A sealed template keeps none of the data that it was baked with. */
export const losesDataInBake = (inputs: VmInputs): boolean =>
  inputs.template === true && bakes(inputs) && inputs.seal !== false;

export const dropBakeImage: Step<VmFields> = ({ inputs, live, state }) => {
  if (!losesDataInBake(inputs) || !state.baked || !inlineDataOf(inputs)) return [];
  const run = async (vm: Vm): Promise<void> => {
    if (attachedImage(live)) await bringDriveBack(vm);
    rememberImage(vm.ledger, { current: undefined });
  };
  return [{ run }];
};

async function sync(vm: Vm): Promise<void> {
  const { inputs, ledger } = vm;
  if (inlineDataOf(inputs)) return attachImage(vm);
  const isInherited = vm.state.temporaryName !== undefined;
  if (attachedImage(vm.live) && (isInherited || recallImage(ledger).current)) await bringDriveBack(vm);
  rememberImage(ledger, { current: undefined });
}

/** An imported VM brings along the image that another stack made for it. */
async function adoptImage(pve: Pve, ledger: Ledger): Promise<void> {
  const { live } = ledger;
  const [volume, { slot = "" }] = [attachedImage(live), cloudInitDrive(live)];
  const { current, files } = recallImage(ledger);
  if (current || !volume || !isImageOf(volume, live[VMID], uuidOf(live))) return;
  const isLocal = (await localVolumes(pve, live[NODE] ?? "", [volume])).length > 0;
  const file = { volume, node: isLocal ? live[NODE] : undefined };
  rememberImage(ledger, {
    current: { ...file, slot },
    files: [...files.filter((other) => !isSameFile(other, file)), file],
  });
}

async function attachImage(vm: Vm): Promise<void> {
  const { pve, node, live, ledger, inputs } = vm;
  await adoptImage(pve, ledger);
  const { current } = recallImage(ledger);
  const storage = await imageStorageOn(pve, node, inputs.cloudInit?.imageStorage, storageOf(current?.volume ?? ""));
  if ("problem" in storage) throw new Error(`cloudInit.imageStorage ${storage.problem}`);
  const { slot, storage: driveStorage = storage.storage } = cloudInitPlace(live);
  if (!slot) throw new Error("The cloud-init image needs a free IDE or SCSI slot. Remove a drive.");

  const volume = `${storage.storage}:iso/${imageFileName({ vmid: String(vm.vmid), driveStorage }, uuidOf(live))}`;
  const file = { volume, node: storage.shared ? undefined : node };
  const image = await imageFor(pve, live, inputs, ledger);
  const isAttached = attachedImage(live) === volume && !live[IMAGE_LOST];
  if (isAttached && isSameFile(file, current) && current?.sha256 === image.sha256) return;

  // An upload that fails may have replaced the file all the same.
  if (current) rememberImage(ledger, { current: { ...current, sha256: undefined } });
  if (vm.state.temporaryName !== undefined) noteCreating(vm, vm.vmid, [{ node, volume }]);
  try {
    await uploadImage(pve, ledger, file, image);
  } catch (error) {
    if (inputs.cloudInit?.imageStorage !== undefined || !learnsReadOnly(pve, storage.storage, error)) throw error;
    rememberImage(ledger, {
      files: recallImage(ledger).files.filter((other) => !isSameFile(other, file) || isAttached),
    });
    return attachImage(vm);
  }
  if (!storage.shared && vm.state.temporaryName === undefined && (await isListedUnderHa(vm))) {
    pve.warn(
      `HA cannot start the VM on another node, as only ${node} has its cloud-init image. Set a shared cloudInit.imageStorage.`,
    );
  }
  vm.note({ [IMAGE_LOST]: undefined });
  rememberImage(ledger, { current: { ...file, slot }, nodeDns: image.nodeDns });
  // Only an ejection makes a running VM free PVE's own drive, or let go of a file that has changed under it.
  const ejects = vm.isRunning && cloudInitDrive(live).slot !== undefined;
  if (vm.isRunning || !isAttached)
    await changeMedium(vm, slot, ...(ejects ? [EMPTY_DRIVE] : []), `${volume},media=cdrom`);
  rememberImage(ledger, { current: { ...file, slot, sha256: image.sha256 } });
}

/** Where PVE's drive goes in place of an image. A VM without disks may have no such storage. */
export async function storageForDrive(pve: Pve, node: string, config: Config): Promise<string | undefined> {
  const { storage: former = "" } = cloudInitDrive(config);
  return (await storagesOn(pve, node)).get(former)?.content.includes("images") ? former : bootStorage(config);
}

async function bringDriveBack(vm: Vm): Promise<void> {
  const { slot = "" } = cloudInitDrive(vm.live);
  const storage = await storageForDrive(vm.pve, vm.node, vm.live);
  await changeMedium(vm, slot, storage ? `${storage}:cloudinit` : EMPTY_DRIVE);
}

/** PVE adds a CD-ROM to the boot order whenever it is written, so the order is put back. */
export async function changeMedium(vm: Vm, slot: string, ...media: string[]): Promise<void> {
  const { boot } = vm.live;
  for (const medium of media) await vm.write({ [slot]: medium });
  if (boot !== undefined && vm.live.boot !== boot) await vm.write({ boot });
}

/** PVE migrates no VM that holds a local ISO. The image is made again on the other node. */
export const releaseImage: Step<VmFields> = (now) =>
  isMigrating(now) && attachedImage(now.live) ? [{ run: release, undo: sync }] : [];

async function release(vm: Vm): Promise<void> {
  const { ledger, inputs } = vm;
  const [volume, { slot }] = [attachedImage(vm.live), cloudInitDrive(vm.live)];
  if (!volume || !slot || (await localVolumes(vm.pve, vm.node, [volume])).length === 0) return;
  if (!inlineDataOf(inputs)) return sync(vm);
  await adoptImage(vm.pve, ledger);
  rememberImage(ledger, { current: { volume, slot, node: vm.node } });
  await changeMedium(vm, slot, EMPTY_DRIVE);
}

/** A snapshot may still name an image, so the VM's node keeps its files while it has any. */
export const deleteUnusedImages: Step<VmFields> = () => [{ run: deleteUnused }];

async function deleteUnused(vm: Vm): Promise<void> {
  const { current, files } = recallImage(vm.ledger);
  const maybeInSnapshot = (node = vm.node): boolean => vm.live.parent !== undefined && node === vm.node;
  const unused = files.filter((file) => !isSameFile(file, current) && !maybeInSnapshot(file.node));
  await deleteImages(vm.pve, vm.ledger, unused);
}

export async function deleteAllImages({ pve, ledger }: Vm): Promise<void> {
  await adoptImage(pve, ledger);
  await deleteImages(pve, ledger, recallImage(ledger).files);
}
