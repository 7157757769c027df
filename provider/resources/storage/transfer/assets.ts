import { chmod, cp, mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Operation } from "../../../pve/api";
import { fetchToFile } from "./fetch";
import { filePayload, type Payload, spool, textPayload } from "./payload";

/** A Pulumi asset or archive, as the engine sends it. Diffs and old state have only the hash. */
export interface Asset {
  [SIGNATURE]: string;
  hash?: string;
  text?: string;
  path?: string;
  uri?: string;
  assets?: Record<string, Asset>;
}

const SIGNATURE = "4dabf18193072939515e22adb298388d";
const ARCHIVE = "0def7320c3a5731c473e5ecbe6d01bc7";

export const isArchive = (asset: Asset): boolean => asset[SIGNATURE] === ARCHIVE;

const localPath = ({ path, uri }: Asset): string | undefined =>
  path || (uri?.startsWith("file:") ? fileURLToPath(uri) : undefined);
const isFolder = async (path?: string): Promise<boolean> =>
  path !== undefined && (await stat(path).catch(() => undefined))?.isDirectory() === true;

/** Writes an asset as a file, or an archive as a folder. */
async function lay(operation: Operation, asset: Asset, target: string): Promise<void> {
  const path = localPath(asset);
  await mkdir(isArchive(asset) ? target : dirname(target), { recursive: true });
  if (isArchive(asset) && (path || asset.uri) && !(await isFolder(path))) {
    throw new Error(
      "An AssetArchive cannot hold a packed archive here. Unpack it, and give its folder as a FileArchive.",
    );
  }
  if (path)
    return cp(path, target, { recursive: true, dereference: !isArchive(asset), verbatimSymlinks: isArchive(asset) });
  if (asset.uri) return fetchToFile(operation, asset.uri, target).then(() => chmod(target, 0o644));
  if (!isArchive(asset)) return writeFile(target, asset.text ?? "");
  for (const [name, member] of Object.entries(asset.assets ?? {})) {
    const memberPath = resolve(target, name);
    if (!(memberPath + sep).startsWith(target + sep))
      throw new Error(`The archive's entry "${name}" lies outside it. Give a relative name without "..".`);
    await lay(operation, member, memberPath);
  }
}

/** Files are taken as they are. A folder or an AssetArchive is packed with tar, and with gzip if the name asks for it. */
export async function assetPayload(
  operation: Operation,
  asset: Asset,
  name: string,
  scratch: string,
): Promise<Payload> {
  const path = localPath(asset);
  const spooled = join(scratch, "payload");
  if (path && !(isArchive(asset) && (await isFolder(path)))) return filePayload(path, operation.signal);
  if (!path && asset.uri) return fetchToFile(operation, asset.uri, spooled);
  if (!isArchive(asset)) return textPayload(asset.text ?? "");

  if (!/\.(tar|tar\.gz|ova)$/.test(name))
    throw new Error(`An archive is packed as .tar, .tar.gz or .ova, so "${name}" cannot be its name.`);
  const cwd = path ?? join(scratch, "archive");
  if (!path) await lay(operation, asset, cwd);
  const { create } = await import("tar");
  return spool(
    create({ cwd, portable: true, strict: true, gzip: name.endsWith(".gz") }, ["."]),
    spooled,
    operation.signal,
  );
}
