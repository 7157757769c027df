import { type Config, propertyString } from "../../fields";
import { storageOf } from "../shared/volumes";
import { driveString, drivesOf, fileOf, isCloudInitDrive } from "./drive-format";
import { parseImageName } from "./nocloud/image-name";

/** PVE's cloud-init drive, or our image in its place, can be in any slot. The fields see it under this key, with its slot as a part. */
export const CLOUD_INIT_DRIVE = "@cloudinit";
export const cloudInitDriveString = propertyString();
export const NO_DRIVE_STORAGE = "is required, as the VM has no disk whose storage it could share.";

export const cloudInitDrive = (config: Config): Partial<Record<"slot" | "storage" | "file", string>> =>
  cloudInitDriveString.parse(config[CLOUD_INIT_DRIVE] ?? "");
export const cloudInitSlot = (config: Config): string | undefined => cloudInitDrive(config).slot;

export function withCloudInitDrive(config: Config): Config {
  const [slot, raw = ""] =
    drivesOf(config).find(([, drive]) => isCloudInitDrive(drive) || parseImageName(fileOf(drive))) ?? [];
  if (slot === undefined) return config;
  const { [slot]: _, ...rest } = config;
  const { file = "" } = driveString.parse(raw);
  const storage = parseImageName(file)?.driveStorage ?? storageOf(file) ?? "";
  return { ...rest, [CLOUD_INIT_DRIVE]: cloudInitDriveString.print({ slot, file, storage }) };
}

export function freeCloudInitSlot(config: Config): string | undefined {
  const scsi = Array.from({ length: 31 }, (_, index) => `scsi${30 - index}`);
  return ["ide2", "ide0", "ide1", "ide3", ...scsi].find((slot) => config[slot] === undefined);
}
