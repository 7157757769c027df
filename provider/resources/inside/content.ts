import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { formatSize } from "../../fields";
import { type Asset, assetPayload, isArchive } from "../storage/transfer/assets";
import { textPayload, withScratchFolder } from "../storage/transfer/payload";
import { type FileFacts, LARGEST_FILE, type NewFile, type Shell, writeFile } from "./shell";

export interface Content {
  readonly text?: string;
  readonly source?: Asset;
}

export const digestOf = (value: unknown): string =>
  createHash("sha256")
    .update(JSON.stringify(value, (_, item: unknown) => withSortedKeys(item)))
    .digest("hex");

const withSortedKeys = (value: unknown): unknown =>
  typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** The SHA-256 of the content, which the engine has worked out for an asset. */
export const contentHash = ({ text, source }: Content): string | undefined =>
  text === undefined ? source?.hash : textPayload(text).sha256;

/** Why it cannot be copied into a guest, as far as that shows before anything is fetched. */
export async function contentProblem({ text, source }: Content): Promise<string | undefined> {
  if (source && isArchive(source)) return "is an archive. Give a FileAsset, and unpack it with a command.";
  const file = source?.path ? await stat(source.path).catch(() => undefined) : undefined;
  if ((file?.size ?? Buffer.byteLength(text ?? source?.text ?? "")) <= LARGEST_FILE) return undefined;
  return `has more than the ${formatSize(LARGEST_FILE)} that can be copied into a guest. Let a command there download it.`;
}

export function putContent(
  shell: Shell,
  { text, source }: Content,
  file: Omit<NewFile, "content">,
): Promise<FileFacts> {
  if (!source) return writeFile(shell, { ...file, content: textPayload(text ?? "") });
  return withScratchFolder(async (scratch) =>
    writeFile(shell, { ...file, content: await assetPayload(shell.pve, source, file.path, scratch) }),
  );
}
