import { createHash } from "node:crypto";
import { join, posix } from "node:path";
import type { Context } from "../../../lifecycle";
import { url } from "../../../pve";
import { type SshSettings, requireSsh, withNodeFiles } from "../../../ssh";
import type { Place, StorageEntry } from "../placement";
import { decompress } from "../transfer/decompress";
import { type Payload, progressOf, spool } from "../transfer/payload";
import { type Slot, deliver, slotAt } from "./arrival";
import { type Naming, nameFor } from "./naming";

export interface Destination extends Naming, Place {
  overwrite: boolean;
  executable?: boolean;
}

export const sshForSnippets = ({ settings }: Context): SshSettings =>
  requireSsh(
    settings.ssh,
    "upload snippets",
    "For cloud-init data, use the VM's cloudInit.userData, which needs no SSH. If this file is no snippet, set its content.",
  );

function snippetPath({ path = "", "content-dirs": overrides = "" }: StorageEntry, name: string): string {
  return posix.join(path, /(?:^|,)snippets=([^,]+)/.exec(overrides)?.[1] ?? "snippets", name);
}

export async function snippetHash(context: Context, { node, storage }: Place, name: string): Promise<string> {
  const bytes = await withNodeFiles(context.pve, sshForSnippets(context), node, (files) =>
    files.read(snippetPath(storage, name)),
  );
  return createHash("sha256")
    .update(bytes ?? "")
    .digest("hex");
}

async function headOf({ open }: Payload): Promise<Buffer> {
  for await (const chunk of open()) return chunk as Buffer;
  return Buffer.alloc(0);
}

async function unpack(
  { pve }: Context,
  payload: Payload,
  { compression, names: [name = ""] }: Naming,
  scratch: string,
): Promise<Payload> {
  if (!compression) return payload;
  if (compression === "lzo" || !payload.path)
    throw new Error(
      `The provider cannot unpack this source as ${compression}. Give it unpacked, or as a file in gz, xz, zst or bz2.`,
    );
  const chunks = decompress(payload.path, compression, `the source of ${name}`);
  return spool(chunks, join(scratch, "unpacked"), pve.signal, progressOf(pve.status, `unpacking ${compression}`));
}

/** Puts local data on a storage, unpacked if it is compressed. */
export async function upload(
  context: Context,
  source: Payload,
  destination: Destination,
  scratch: string,
): Promise<Slot & Pick<Payload, "sha256">> {
  const { pve } = context;
  const { node, storage, content, overwrite, executable } = destination;
  const payload = await unpack(context, source, destination, scratch);
  const { size, sha256, open } = payload;
  const slot = slotAt(destination, content, nameFor(destination, await headOf(payload)));

  const overSsh = (): Promise<void> =>
    withNodeFiles(pve, sshForSnippets(context), node, (files) =>
      files.write(snippetPath(storage, slot.name), open(), { mode: executable ? 0o755 : 0o644 }),
    );
  const overApi = (): Promise<unknown> =>
    pve.upload(
      url`/nodes/${node}/storage/${slot.storage}/upload`,
      { fields: { content, "checksum-algorithm": "sha256", checksum: sha256 }, fileName: slot.name, size, open },
      { label: `uploading ${slot.name}` },
    );
  await deliver(pve, slot, { overwrite, size, send: content === "snippets" ? overSsh : overApi });
  return { ...slot, sha256 };
}
