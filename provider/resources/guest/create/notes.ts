import { createHash } from "node:crypto";
import { mkdir, readFile, readdir, rm, unlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Context } from "../../../lifecycle";
import { isAlive } from "../../shared/processes";
import type { Guest } from "../guest";

/* While a guest is being made, a file on this machine says so. It holds no name, which may be a secret. */

export const hash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 12);

const folder = (): string => join(process.env.PULUMI_HOME ?? join(homedir(), ".pulumi"), "proxmox-creating");
const notePrefix = ({ urn = "", settings }: Context): string => `${hash(`${settings.endpoints[0]} ${urn}`)}.`;
const ownNote = (context: Context): string => join(folder(), notePrefix(context) + process.pid);

interface Note {
  readonly vmid: number;
  readonly nameHash: string;
  /** What was uploaded for the guest. */
  readonly files: readonly { node: string; volume: string }[];
}

export type FoundNote = Note & { readonly path: string; readonly isAlive: boolean };

/** A home that cannot be written costs only the note. */
export async function noteCreating(
  { context, state }: Pick<Guest, "context" | "state">,
  vmid: number,
  files: Note["files"] = [],
): Promise<void> {
  const note: Note = { vmid, nameHash: hash(state.name ?? ""), files };
  await mkdir(folder(), { recursive: true, mode: 0o700 })
    .then(() => writeFile(ownNote(context), JSON.stringify(note), { mode: 0o600 }))
    .catch(() => undefined);
}

export const dropNote = (context: Context): Promise<void> => unlink(ownNote(context)).catch(() => undefined);

export async function notesOf(context: Context): Promise<FoundNote[]> {
  const prefix = notePrefix(context);
  const names = (await readdir(folder()).catch(() => [])).filter((name) => name.startsWith(prefix));
  const notes = names.map(async (name): Promise<FoundNote> => {
    const path = join(folder(), name);
    // Version 0.1.0 wrote the name itself.
    const { names: [plain = ""] = [], ...note } = JSON.parse(await readFile(path, "utf8")) as Partial<Note> & {
      names?: string[];
    };
    return {
      vmid: 0,
      nameHash: hash(plain),
      files: [],
      ...note,
      path,
      isAlive: isAlive(Number(name.slice(prefix.length))),
    };
  });
  return (await Promise.allSettled(notes)).flatMap((note) => (note.status === "fulfilled" ? [note.value] : []));
}

/** An import has settled the matter, or the guest is gone. */
export async function forgetInterrupted(context: Context): Promise<void> {
  for (const note of await notesOf(context)) if (!note.isAlive) await rm(note.path, { force: true });
}
