import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { failure, splitList, type Values } from "../core";
import { Storage } from "./storage";
import type { Storages } from "./storages";
import type { TypeName } from "./types";

const EVERY_TYPE = ["nodes", "disable", "content"];

const isFixed = ({ traits, type }: Storage, name: string): boolean =>
  type !== "esxi" && (traits.required.includes(name) || traits.fixed?.includes(name) === true);

function takes({ traits }: Storage, name: string): boolean {
  const { required, optional, fixed = [], secrets = [] } = traits;
  return [EVERY_TYPE, required, optional, fixed, secrets].some((names) => names.includes(name));
}

/** PVE drops the content types that a storage cannot hold, and complains only when none is left. */
function supportedContent({ traits }: Storage, value: string): string {
  const content = [...new Set(splitList(value))].filter((type) => traits.contents.includes(type));
  if (content.length > 1 && content.includes("none"))
    throw failure("unable to combine 'none' with other content types");
  if (content.length === 0 && !traits.contents.includes("none"))
    throw failure("storage does not support content type 'none'");
  return content.join(",") || "none";
}

function keyFingerprint(key: string): string | number {
  try {
    const { data, fingerprint } = JSON.parse(key) as { data?: string; fingerprint?: string };
    if (data !== undefined) return fingerprint ?? 1;
  } catch {
    // Reported below, like a key without data.
  }
  throw failure("Value does not seems like a valid, JSON formatted encryption key!");
}

function generateKey(): string {
  const fingerprint = randomBytes(32)
    .toString("hex")
    .replace(/(..)(?!$)/g, "$1:");
  return JSON.stringify({ kdf: null, data: randomBytes(32).toString("base64"), fingerprint });
}

function setSecret(storage: Storage, name: string, sent: string): void {
  const value = name === "encryption-key" && sent === "autogen" ? generateKey() : sent;
  if (name === "encryption-key") storage.options[name] = keyFingerprint(value);
  if (name === "master-pubkey") storage.options[name] = 1;
  storage.secrets[name] = value;
}

function assign(storage: Storage, values: Values): void {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) continue;
    if (!takes(storage, name)) throw failure(`unexpected property '${name}'`);
    const text = String(value);
    if (storage.traits.secrets?.includes(name)) setSecret(storage, name, text);
    else if (text.includes("\n")) throw failure(`property '${name}' contains a line feed`);
    else if (name === "content") storage.options[name] = supportedContent(storage, text);
    else if (text === "" || (name === "disable" && !value)) delete storage.options[name];
    else if (name === "nodes") storage.options[name] = splitList(value).join(",");
    else storage.options[name] = typeof value === "number" ? value : text;
  }
}

export function newStorage(id: string, type: TypeName, values: Values): Storage {
  const storage = new Storage(id, type, ["nfs", "cifs", "cephfs"].includes(type) ? { path: `/mnt/pve/${id}` } : {});
  assign(storage, values);
  const { options, traits, path = "" } = storage;
  const missing = traits.required.find((name) => options[name] === undefined);
  if (missing) throw failure(`missing value for required option '${missing}'`);
  if (type === "dir" || type === "btrfs") {
    if (!/^\/[-/\w.@]+$/.test(path)) throw failure(`illegal path for directory storage: ${path}`);
    options.path = posix.normalize(path).replace(/(.)\/$/, "$1");
  }
  if (type === "zfspool") options.mountpoint ??= `/${options.pool}`;
  return storage;
}

/** The checks that PVE makes while it holds the configuration's lock. */
export function checkAddition(storages: Storages, { id, options }: Storage): void {
  if (storages.find(id)) throw failure(`storage ID '${id}' already defined`);
  if (options["master-pubkey"] && !options["encryption-key"]) {
    throw failure("'master-pubkey' can only be used together with 'encryption-key'");
  }
  const baseId = options.base?.toString().split(":")[0];
  if (baseId === undefined) return;
  const base = storages.find(baseId);
  if (!base) throw failure(`base storage ID '${baseId}' does not exist`);
  if (base.type !== "iscsi") throw failure(`unsupported base type '${base.type}'`);
}

export function changedStorage(previous: Storage, values: Values, deleted: readonly string[]): Storage {
  const storage = new Storage(previous.id, previous.type, { ...previous.options });
  Object.assign(storage.secrets, previous.secrets);
  storage.capacity = previous.capacity;
  const fixed = Object.keys(values).find((name) => isFixed(storage, name));
  if (fixed) throw failure(`can't change value of fixed parameter '${fixed}'`);
  assign(storage, values);
  for (const name of deleted) {
    if (!takes(storage, name)) throw failure(`no such option '${name}'`);
    if (storage.traits.required.includes(name)) throw failure(`unable to delete required option '${name}'`);
    if (isFixed(storage, name)) throw failure(`unable to delete fixed option '${name}'`);
    if (values[name] !== undefined) throw failure(`cannot set and delete property '${name}' at the same time!`);
    delete storage.options[name];
    delete storage.secrets[name];
  }
  if (storage.id === "local") delete storage.options.nodes;
  return storage;
}
