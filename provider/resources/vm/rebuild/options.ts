import { type Config, isVirtual, propertyString, toConfig } from "../../../fields";
import { type Plan, plan } from "../../../plan";
import { type Guest, tagOverlay } from "../../guest";
import { optionsOf } from "../allocation";
import { CLOUD_INIT_DRIVE, cloudInitDrive, withCloudInitDrive } from "../cloud-init-drive";
import { driveString, isCdrom, isDriveKey } from "../drive-format";
import { RESERVED_KEYS, type VmFields } from "../fields";
import { macsOf } from "../networks";
import { uuidOf } from "../platform";
import { type Scope, diskSlots } from "./disks";

type Vm = Guest<VmFields>;

/** What makes it this VM, and the password, of which PVE shows only a mask. */
const isOwn = (key: string): boolean =>
  isVirtual(key) || /^(name|template|vmgenid|cipassword)$/.test(key) || (RESERVED_KEYS.test(key) && key !== "bootdisk");

const pick = (config: Config, keeps: (key: string) => boolean): Config =>
  Object.fromEntries(Object.entries(config).filter(([key]) => keeps(key)));

const MAC = /([0-9a-f]{2}:){5}[0-9a-f]{2}/i;

/** The config that a fresh clone has before anything declared, with this VM's MACs and UUID. */
export function asBaseline({ live, ledger }: Vm, donor: Config, { clones, imports }: Scope): Config {
  if (!clones) return ledger.baseline;
  const cards = macsOf(live).flatMap(({ slot, mac }) =>
    mac && donor[slot] ? [[slot, donor[slot].replace(MAC, mac)]] : [],
  );
  const smbios = propertyString();
  return toConfig({
    ...pick(withCloudInitDrive(donor), (key) => !isOwn(key) && !imports.includes(key)),
    ...pick(live, (key) => /^(vmgenid|meta)$/.test(key)),
    ...(Object.fromEntries(cards) as Config),
    [CLOUD_INIT_DRIVE]: withCloudInitDrive(donor)[CLOUD_INIT_DRIVE] && live[CLOUD_INIT_DRIVE],
    smbios1: smbios.print(toConfig({ ...smbios.parse(donor.smbios1 ?? ""), uuid: uuidOf(live) })) || undefined,
  });
}

/** The program's declarations over that baseline. `kept` are the slots whose disks stay. */
export function planFresh(vm: Vm, donor: Config, scope: Scope, kept: readonly string[]): Plan {
  const { live, inputs, model, context } = vm;
  const baseline = asBaseline(vm, donor, scope);
  const imported = scope.imports.map((slot) => {
    const { file, size } = driveString.parse(donor[slot] ?? "");
    return [slot, driveString.print(toConfig({ ...optionsOf(driveString.parse(live[slot] ?? "")), file, size }))];
  });
  // A card that the program adds keeps its MAC too.
  const stays = (key: string): boolean =>
    !scope.clones || isOwn(key) || kept.includes(key) || (inputs.networks?.[key] !== undefined && !baseline[key]);
  return plan({
    fields: model.fields,
    inputs,
    live: { ...(scope.clones && baseline), ...pick(live, stays), ...(Object.fromEntries(imported) as Config) },
    history: { baseline, declared: [], removed: [], added: {} },
    remove: inputs.remove,
    overlays: { tags: tagOverlay(context.settings, inputs.spreadGroup) },
  });
}

/** By key, what the swap writes; null deletes. Other disks, and changes to the cloud-init drive, are left to later steps. */
export function swapOf(
  { live }: Vm,
  donor: Config,
  target: Config,
  slots: readonly string[],
): Record<string, string | null> {
  const isOtherDisk = (key: string): boolean =>
    isDriveKey(key) && !slots.includes(key) && [live, target].some((config) => diskSlots(config).includes(key));
  const keys = Object.keys({ ...live, ...target }).filter(
    (key) => !isOwn(key) && !isOtherDisk(key) && (target[key] || undefined) !== live[key],
  );
  const swap = Object.fromEntries(keys.map((key) => [key, target[key] || null]));
  const { slot, storage } = cloudInitDrive(withCloudInitDrive(donor));
  const lacksDrive = live[CLOUD_INIT_DRIVE] === undefined && slot && !target[slot];
  return lacksDrive ? { ...swap, [slot]: `${storage}:cloudinit` } : swap;
}

/** The slots in which the source has a drive, and the VM one of another kind that it keeps. */
export function contestedSlots(live: Config, source: Config, replaced: readonly string[]): string[] {
  const ours = [...diskSlots(live).filter((slot) => !replaced.includes(slot)), cloudInitDrive(live).slot];
  const theirs = withCloudInitDrive(source);
  return Object.keys(theirs).filter(
    (slot) =>
      isDriveKey(slot) && ours.includes(slot) && !(isCdrom(theirs[slot] ?? "") && slot === cloudInitDrive(live).slot),
  );
}
