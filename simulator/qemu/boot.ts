import { splitList } from "../core";
import type { Config } from "../guests/guest";
import { numberedEntries } from "./devices";
import { DRIVE_KEYS, type Drive, isCdrom, isDriveKey, parseDrive } from "./drives";
import { bootFields } from "./options";
import { parseFields } from "./property-strings";

/** Empty for the old style, such as `cdn`. */
export const bootOrder = (boot: string | undefined): string[] => splitList(parseFields(bootFields, boot ?? "").order);

export const printBootOrder = (devices: readonly string[]): string =>
  devices.length > 0 ? `order=${devices.join(";")}` : " ";

/** The first disk, the first CD-ROM drive and the first NIC. */
export function defaultBootOrder(config: Config): string[] {
  const keys = DRIVE_KEYS.filter((key) => config[key] && !/^(efidisk|tpmstate)/.test(key));
  const first = (cdrom: boolean) => keys.find((key) => isCdrom(parseDrive(key, config[key] ?? "")) === cdrom);
  return [first(false), first(true), numberedEntries(config, "net")[0]?.[0]].filter((key) => key !== undefined);
}

/** The drives that the VM may boot from, CD-ROM drives included. */
export function bootDrives(config: Config): [key: string, drive: Drive][] {
  const order = bootOrder(config.boot);
  const keys = order.length > 0 ? order : splitList(config.bootdisk);
  return keys.filter((key) => isDriveKey(key) && config[key]).map((key) => [key, parseDrive(key, config[key] ?? "")]);
}
