import { randomUUID } from "node:crypto";
import { unescape } from "node:querystring";
import { badParams, type Cluster, failure, printSize, type Values } from "../core";
import { type Config, isSet } from "../guests/guest";
import type { Requester } from "../guests/permissions";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import { withMac } from "./devices";
import { bytesOf, type Drive, isCdrom, isCoherent, isDriveKey, newDiskRequest, parseDrive, printDrive } from "./drives";
import { readOption, vmOptions } from "./options";

const MAX_CPU_WEIGHT = 10_000;
const NEEDED_FOR_IMPORT: Record<string, string[]> = {
  efidisk0: ["efitype", "pre-enrolled-keys"],
  tpmstate0: ["version"],
};

/** A key's blob starts with the name of its own type. */
function isPublicKey(line: string): boolean {
  const [, type = "", blob = ""] = /(?:^|\s)((?:ssh|ecdsa|sk)-\S+)\s+(AAAA\S+)/.exec(line) ?? [];
  const bytes = Buffer.from(blob, "base64");
  return bytes.length > type.length + 32 && bytes.toString("latin1", 4, 4 + type.length) === type;
}

function checkSshKeys(encoded: string): void {
  const lines = unescape(encoded)
    .split("\n")
    .filter((line) => !/^\s*(#|$)/.test(line));
  if (!lines.every(isPublicKey)) throw failure("SSH public key validation error");
}

/** The id of the volume at a path within a storage. */
export function volumeAtPath({ cluster, node }: Pick<Requester, "cluster" | "node">, path: string): string | undefined {
  const volumes = volumesOf(cluster);
  const storages = storagesOf(cluster)
    .all()
    .filter((storage) => storage.path && path.startsWith(`${storage.path}/`));
  return storages.flatMap(({ id }) => volumes.list(node, id)).find(({ volid }) => volumes.path(volid) === path)?.volid;
}

function checkImportSyntax(key: string, drive: Drive): void {
  if (newDiskRequest(drive)?.gib !== 0) {
    throw badParams({ [key]: "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>" });
  }
  const missing = NEEDED_FOR_IMPORT[key]?.find((name) => drive[name] === undefined);
  if (missing) throw badParams({ [key]: `need to specify '${missing}' when using 'import-from'` });
}

function normaliseDrive(requester: Requester, key: string, value: string): string {
  const drive = parseDrive(key, value);
  if (!isCoherent(key, drive)) throw badParams({ [key]: "unable to parse drive options" });
  if (drive["import-from"]) checkImportSyntax(key, drive);
  if (drive.file.startsWith("/") && !drive.file.startsWith("/dev/")) {
    const volid = volumeAtPath(requester, drive.file);
    if (!volid) throw failure(`unable to associate path '${drive.file}' to any storage`);
    drive.file = volid;
  }
  if (drive.file === "none" || drive.file === "cdrom") drive.media ??= "cdrom";
  const namesVolume = splitVolumeId(drive.file) && !newDiskRequest(drive) && !drive.file.endsWith(":cloudinit");
  if (namesVolume && volumesOf(requester.cluster).parse(drive.file).content === "iso" && !isCdrom(drive)) {
    throw badParams({ [key]: "explicit 'media=cdrom' is required for iso images" });
  }
  const bytes = bytesOf(drive);
  return printDrive(key, { ...drive, size: bytes === undefined ? undefined : printSize(bytes) });
}

function normalise(requester: Requester, key: string, value: string): string {
  if (isDriveKey(key)) return normaliseDrive(requester, key, value);
  if (/^net\d/.test(key)) return withMac(requester.cluster, value);
  if (key === "vmgenid" && value === "1") return randomUUID();
  if (key === "cpuunits") return String(Math.min(Number(value), MAX_CPU_WEIGHT));
  if (key === "sshkeys") checkSshKeys(value);
  return value;
}

/** The VM options among a request's parameters, with drives and NICs in PVE's own spelling. */
export function sentOptions(requester: Requester, params: Readonly<Values>): Config {
  const sent: Config = {};
  for (const [key, value] of Object.entries(params))
    if (value !== undefined && key in vmOptions) sent[key] = String(value);
  if (sent.cdrom) sent.ide2 = sent.cdrom.includes("media=") ? sent.cdrom : `${sent.cdrom},media=cdrom`;
  delete sent.cdrom;
  return Object.fromEntries(Object.entries(sent).map(([key, value]) => [key, normalise(requester, key, value)]));
}

/** A value after a trip through the config file, where an empty one becomes a blank, or is lost if a blank is invalid. */
export function asStored(key: string, value: string): string | undefined {
  if (key === "description") return isSet(value) ? value.trimEnd() : "";
  if (/[\r\n]/.test(value)) throw failure(`unable to parse value of '${key}' - property contains a line feed`);
  // Only ASCII counts as white space here.
  return value.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, "") || readOption(key, " ");
}

export function checkHookScript(cluster: Cluster, node: string, volid: string): void {
  const refuse = (reason: string) => badParams({ hookscript: `${reason}\n` });
  if (volumesOf(cluster).parse(volid).content !== "snippets")
    throw refuse(`'${volid}' is not in the snippets directory`);
  if (!volumesOf(cluster).find(node, volid)) throw refuse(`script '${volid}' does not exist`);
}
