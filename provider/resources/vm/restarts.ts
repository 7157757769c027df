import { type Config, type Finding, type Path, isDevice } from "../../fields";
import type { Change, Edit, Plan } from "../../plan";
import { type Downtime, type Subject, currentOf, hotplugFeatures, restartPaths } from "../guest";
import { cloudInitEdits } from "./cloud-init";
import { CLOUD_INIT_DRIVE } from "./cloud-init-drive";
import { isMappedDevice } from "./devices";
import { isCdrom, isDriveKey } from "./drive-format";
import type { VmFields, VmInputs } from "./fields";
import { restartForImage } from "./nocloud";
import { bootOrderOf } from "./platform";
import { lacksCloudInitDrive } from "./writes";

export function downtime(subject: Subject<VmFields>, migrates: boolean): Downtime {
  const { plan, live, inputs, oldInputs } = subject;
  return {
    pendingFor: restartPaths(subject, restartsFor),
    restartFor: restartForCloudInit(plan, inputs) ?? restartForImage(plan, inputs, oldInputs),
    stopFor: stopsFor(plan, live, migrates),
  };
}

const plugsUsb = ({ ostype = "", machine = "" }: Config): boolean => {
  const [, major = Infinity, minor = 0] = /-(\d+)\.(\d+)/.exec(machine)?.map(Number) ?? [];
  return /^(l26|win(8|1\d))$/.test(ostype) && major * 100 + minor >= 701;
};

/** Where PVE's rule depends on more than the field. */
function restartsFor(
  { spot, from, to }: Edit,
  { key, before, after, added }: Change,
  live: Config,
): boolean | undefined {
  const current = currentOf(live);
  if (isDriveKey(key) && (isDevice(spot) || (spot.part === "file" && !isCdrom(before ?? "")))) {
    const isBootDisk = before !== undefined && (bootOrderOf(current).includes(key) || current.bootdisk === key);
    return !/^(scsi|virtio)/.test(key) || isBootDisk || (added && before !== undefined) ? true : undefined;
  }
  if (/^usb\d/.test(key)) return plugsUsb(current) ? undefined : true;
  if (key === "agent" && (before === undefined || after === undefined)) return true;
  if (key === "balloon") return (from === "0") !== (to === "0");
  if (key === "hotplug")
    return [current, { hotplug: to ?? "1" }].some((config) =>
      hotplugFeatures(config).some((feature) => /cpu|memory/.test(feature)),
    );
  // Between a bridge and none, PVE replaces the card.
  if (spot.part === "bridge" && (from === undefined || to === undefined))
    return !hotplugFeatures(current).includes("network");
  return undefined;
}

function restartForCloudInit(plan: Plan, inputs: VmInputs): Path | undefined {
  // A running VM cannot take the drive that its first cloud-init option brings.
  const getsDrive = lacksCloudInitDrive(plan.changes, inputs, plan.target, false);
  return getsDrive || (inputs.cloudInit?.onChange === "reboot" && plan.target[CLOUD_INIT_DRIVE] !== undefined)
    ? cloudInitEdits(plan)[0]
    : undefined;
}

function stopsFor({ changes }: Plan, live: Config, migrates: boolean): Finding | undefined {
  const edits = changes.flatMap((change) => change.edits.map(({ spot }) => ({ ...change, spot })));
  const replug = edits.find(({ key, before }) => key === CLOUD_INIT_DRIVE && before !== undefined);
  if (replug) return { path: replug.spot.path, message: "cannot change while the VM runs" };
  const tpmMove = edits.find(
    ({ key, added, spot }) => key === "tpmstate0" && !added && /^(storage|format)$/.test(spot.part ?? ""),
  );
  if (tpmMove) return { path: tpmMove.spot.path, message: "cannot move while the VM runs" };
  const [pinned] =
    Object.entries(currentOf(live)).find(
      ([key, raw]) => isMappedDevice(key, raw) || /^(virtiofs\d|amd-sev|intel-tdx)/.test(key),
    ) ?? [];
  return migrates && pinned
    ? { path: ["node"], message: `cannot change while the VM runs, because of its ${pinned}` }
    : undefined;
}
