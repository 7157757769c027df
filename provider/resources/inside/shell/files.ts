import { createHash } from "node:crypto";
import { formatSize } from "../../../fields";
import type { Reply } from "./protocol";
import type { Shell, Stream } from "./shell";

export const LARGEST_FILE = 64 * 1024 ** 2;
/** As much as PVE reads through the agent. */
export const LARGEST_READ = 16 * 1024 ** 2;

export interface NewFile {
  readonly path: string;
  readonly content: Stream & { readonly sha256: string };
  /** Each stays as it is if omitted. A new file then has 644, and belongs to root. */
  readonly mode?: string;
  readonly owner?: string;
}

/** Windows tells the hash alone. */
export interface FileFacts {
  readonly sha256: string;
  readonly mode?: string;
  /** "root:root" */
  readonly owner?: string;
  /** "0:0" */
  readonly ownerIds?: string;
}

function factsOf({ label }: Shell, path: string, { words, data }: Reply): FileFacts | undefined {
  const [kind, sha256 = "", mode, uid, gid] = words;
  if (kind === "other") throw new Error(`${path} in ${label} is a folder or a device, not a file. Give another path.`);
  if (kind !== "file") return undefined;
  if (mode === undefined) return { sha256 };
  const names = String(data[0]).split(":");
  const owner = [uid, gid].map((id, index) => (names[index] === "UNKNOWN" ? id : names[index])).join(":");
  return { sha256, mode, owner, ownerIds: `${uid}:${gid}` };
}

export async function inspectFile(shell: Shell, path: string): Promise<FileFacts | undefined> {
  return factsOf(shell, path, await shell.ask("stat", path));
}

/** Replaces the file in one step, once all of it has arrived. Makes the folders above it. */
export async function writeFile(shell: Shell, { path, content, mode = "", owner = "" }: NewFile): Promise<FileFacts> {
  const { pve, label } = shell;
  if (content.size > LARGEST_FILE) {
    throw new Error(
      `${path} has more than the ${formatSize(LARGEST_FILE)} that can be copied into a guest. Let a command there download it.`,
    );
  }
  if (shell.isWindows !== /^[a-z]:/i.test(path))
    throw new Error(`${path} is no path for ${label}, whose osType is ${shell.isWindows ? "" : "not "}Windows.`);
  if (shell.isWindows && (mode || owner)) throw new Error(`Windows has no mode or owner for ${path}. Leave them out.`);

  shell.status(`writing ${path} in ${label}`);
  // The same for each attempt at this file, so that one clears away what another left.
  const job = createHash("sha256").update(path).digest("hex").slice(0, 24);
  const reply = await pve.exclusive(`${path} in ${label}`, async () => {
    const answer = await shell
      .askWithData("write", job, path, content, content.sha256, mode, owner)
      .catch(async (error) => {
        await shell.clean(job);
        throw error;
      });
    if (answer.staged) await shell.clean(job);
    return answer;
  });
  const facts = factsOf(shell, path, reply);
  if (facts) return facts;
  throw new Error(`${path} reached ${label} damaged, and was not put in place. Check the guest's free space.`);
}

export async function removeFile(shell: Shell, path: string): Promise<void> {
  await shell.ask("remove", path);
}

/** Undefined if there is no such file. */
export async function readFile(shell: Shell, path: string): Promise<Buffer | undefined> {
  const byScript = async (): Promise<Buffer | "absent" | "large"> => {
    const { words, data } = await shell.ask("read", path, String(LARGEST_READ));
    return words[0] === "file" ? (data[0] ?? Buffer.alloc(0)) : words[0] === "large" ? "large" : "absent";
  };
  const found = await shell.untilAnswered(() => shell.channel.get?.(path) ?? byScript());
  if (found !== "large") return found === "absent" ? undefined : found;
  throw new Error(
    `${path} in ${shell.label} has more than the ${formatSize(LARGEST_READ)} that can be read from a guest.`,
  );
}
