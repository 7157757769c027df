import { join } from "node:path";
import type { Context } from "../../../lifecycle";
import { ApiError, type Pve, TaskError, isForbidden, url as apiPath } from "../../../pve";
import { deleteVolume } from "../content";
import { InputProblem } from "../placement";
import { fetchToFile, shownUrl } from "../transfer/fetch";
import { hashFile, withScratchFolder } from "../transfer/payload";
import { type Slot, deliver, slotAt } from "./arrival";
import type { Checksum } from "./checksum";
import type { Naming } from "./naming";
import { unpackOnNode } from "./unpack-on-node";
import { type Destination, upload } from "./upload";

export interface Remote {
  url: string;
  checksum?: Checksum;
  verifyCertificates?: boolean;
}

/** PVE unpacks only ISOs, and no xz. */
export const needsProvider = ({ compression, content }: Naming): boolean =>
  compression !== undefined && (content !== "iso" || compression === "xz");

const mismatch = (url: string, actual: string): string =>
  `The checksum of ${shownUrl(url)} is ${actual}, not the declared one, so nothing was stored. ` +
  "A checksum is that of the file as it is served, before it is unpacked. Check whether its publisher has replaced the file.";

/** Asks the node about a URL before a file is deleted to make room. Some servers refuse to be asked, which proves nothing. */
export async function probeUrl(pve: Pve, node: string, { url, verifyCertificates }: Remote): Promise<void> {
  try {
    await pve.get(apiPath`/nodes/${node}/query-url-metadata`, { url, "verify-certificates": verifyCertificates });
  } catch (error) {
    const answer =
      error instanceof ApiError ? /invalid server response: '((404|410|500) .*)'/.exec(error.reason)?.[1] : undefined;
    if (answer)
      throw new InputProblem(
        "url",
        `cannot be fetched by ${node} (${answer}), so the present file stays. Check the URL.`,
      );
  }
}

/** Sends a request that PVE refuses while the file exists, after deleting that file. */
export function deliverByTask(
  pve: Pve,
  slot: Slot,
  overwrite: boolean,
  start: () => Promise<unknown>,
  beforeDelete?: () => Promise<void>,
): Promise<void> {
  return deliver(pve, slot, {
    overwrite,
    async send(existing) {
      if (existing) {
        await beforeDelete?.();
        await deleteVolume(pve, slot);
      }
      await start();
    },
  });
}

async function downloadOnNode(pve: Pve, remote: Remote, to: Destination, name: string): Promise<Slot> {
  const slot = slotAt(to, to.content, name);
  const params = {
    url: remote.url,
    content: to.content,
    filename: name,
    compression: to.compression,
    checksum: remote.checksum?.digest,
    "checksum-algorithm": remote.checksum?.algorithm,
    "verify-certificates": remote.verifyCertificates,
  };
  const path = apiPath`/nodes/${slot.node}/storage/${slot.storage}/download-url`;
  const start = (): Promise<unknown> =>
    pve.task("POST", path, params, { label: `downloading ${name}`, stopOnAbort: true });
  await deliverByTask(pve, slot, to.overwrite, start, () => probeUrl(pve, slot.node, remote));
  return slot;
}

function explain(error: unknown, { url }: Remote, node: string): unknown {
  if (error instanceof InputProblem) return new Error(`${shownUrl(url)} ${error.message}`);
  if (!(error instanceof TaskError)) return error;
  const actual = /^checksum mismatch: got '(\w+)'/.exec(error.exitStatus)?.[1];
  if (actual) return new Error(mismatch(url, actual));
  const exitCode = /^download failed: exit code (\d+)/.exec(error.exitStatus)?.[1];
  if (exitCode === "3") error.message += "\nCheck that the storage has room for it.";
  else if (exitCode === "5")
    error.message += `\n${node} does not trust the server's certificate. Install its authority there, or set verifyCertificates: false and a checksum.`;
  else if (exitCode)
    error.message += `\nCheck the URL, and that ${node} can reach it: the node fetches it, not this machine.`;
  return error;
}

function downloadThroughProvider(context: Context, remote: Remote, to: Destination): Promise<Slot> {
  const { pve } = context;
  return withScratchFolder(async (scratch) => {
    const path = join(scratch, "download");
    const fetched = await fetchToFile(pve, remote.url, path, remote.verifyCertificates);
    const { algorithm = "sha256", digest = fetched.sha256 } = remote.checksum ?? {};
    const actual = algorithm === "sha256" ? fetched.sha256 : await hashFile(path, algorithm, pve.signal);
    if (actual !== digest) throw new Error(mismatch(remote.url, actual));
    return upload(context, fetched, to, scratch);
  });
}

/** Gets a URL onto a storage, by the node itself wherever it can. */
export async function downloadUrl(context: Context, remote: Remote, to: Destination): Promise<Slot> {
  if (needsProvider(to) && !(await context.pve.version()).pretendsDownloads) {
    const fetchPacked = (name: string): Promise<Slot | undefined> =>
      downloadOnNode(context.pve, remote, { ...to, compression: undefined }, name).catch((error: unknown) => {
        // This machine may reach what the node or this login cannot.
        if (isForbidden(error) || (error instanceof TaskError && error.exitStatus.startsWith("download failed")))
          return undefined;
        throw explain(error, remote, to.node);
      });
    return (await unpackOnNode(context, to, fetchPacked)) ?? downloadThroughProvider(context, remote, to);
  }
  const [name = "", rawName] = to.names;
  // PVE checks a qcow2 name against the data, but takes anything as raw. Cloud images named .img are nearly all qcow2.
  const asRaw = (error: unknown): Promise<Slot> => {
    if (!rawName || !(error instanceof TaskError) || !error.exitStatus.includes("not in qcow2 format")) throw error;
    return downloadOnNode(context.pve, remote, to, rawName);
  };
  try {
    return await downloadOnNode(context.pve, remote, to, name).catch(asRaw);
  } catch (error) {
    throw explain(error, remote, to.node);
  }
}
