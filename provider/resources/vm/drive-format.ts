import { type Config, type Format, type Parts, propertyString } from "../../fields";
import { storageOf } from "../shared/volumes";

export const BUSES = { ide: 4, sata: 6, scsi: 31, virtio: 16 };
export const isDriveKey = (key: string): boolean => /^(ide|sata|scsi|virtio|efidisk|tpmstate)\d+$/.test(key);

/** A drive as PVE writes it. */
export const driveString = propertyString({
  defaultKey: "file",
  aliases: {
    volume: "file",
    bps_rd_length: "bps_rd_max_length",
    bps_wr_length: "bps_wr_max_length",
    iops_rd_length: "iops_rd_max_length",
    iops_wr_length: "iops_wr_max_length",
  },
});

export const EMPTY_DRIVE = "none,media=cdrom";

export const fileOf = (raw: string): string => driveString.parse(raw).file ?? "";
export const isCloudInitDrive = (raw: string): boolean => /[:/](vm-\d+-)?cloudinit(\.\w+)?$/.test(fileOf(raw));
/** It is asked for each field of each drive, so a plain disk is not parsed. */
export const isCdrom = (raw: string): boolean =>
  /cdrom|cloudinit/.test(raw) && (driveString.parse(raw).media === "cdrom" || isCloudInitDrive(raw));

/** What a volume's id tells. */
function impliedBy(file: string | undefined): Parts {
  const storage = file && storageOf(file);
  return storage ? { storage, format: /\.(qcow2|vmdk|qed)$/.exec(file)?.[1] ?? "raw" } : {};
}

/**
 * A drive as the fields see it, with `storage` and `format` as parts. They are printed only where the volume's id does
 * not imply them, which marks a drive that is still to be allocated or moved.
 */
export const drive: Format = {
  parse(raw) {
    const parts = driveString.parse(raw);
    return { ...impliedBy(parts.file), ...parts };
  },
  print(parts) {
    const implied = impliedBy(parts.file);
    return driveString.print(
      Object.fromEntries(Object.entries(parts).filter(([name, value]) => implied[name] !== value)),
    );
  },
};

export const drivesOf = (config: Config): [key: string, raw: string][] =>
  Object.keys(config)
    .filter(isDriveKey)
    .map((key) => [key, config[key] ?? ""]);

/** The storage of the first disk in the boot order, or else of any. */
export function bootStorage(config: Config): string | undefined {
  const order = /order=([^,]*)/.exec(config.boot ?? "")?.[1]?.split(";") ?? [];
  const keys = [
    ...order,
    config.bootdisk ?? "",
    ...Object.keys(config)
      .sort()
      .sort((a, b) => rank(a) - rank(b)),
  ];
  const disks = keys
    .filter(isDriveKey)
    .flatMap((key) => config[key] ?? [])
    .filter((raw) => !isCdrom(raw));
  return disks.map((raw) => drive.parse(raw).storage).find((storage) => storage !== undefined);
}

const rank = (key: string): number => (/^(efidisk|tpmstate)/.test(key) ? 1 : 0);
