import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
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

/** A home that cannot be used costs only the notes. They are tiny, so a call that blocks is the quicker one. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function noteCreating(
  { context, state }: Pick<Guest, "context" | "state">,
  vmid: number,
  files: Note["files"] = [],
): void {
  const note: Note = { vmid, nameHash: hash(state.name ?? ""), files };
  attempt(() => {
    mkdirSync(folder(), { recursive: true, mode: 0o700 });
    writeFileSync(ownNote(context), JSON.stringify(note), { mode: 0o600 });
  });
}

export const dropNote = (context: Context): void => attempt(() => unlinkSync(ownNote(context)));

function readNote(path: string, pid: number): FoundNote {
  // Version 0.1.0 wrote the name itself.
  const { names: [plain = ""] = [], ...note } = JSON.parse(readFileSync(path, "utf8")) as Partial<Note> & {
    names?: string[];
  };
  return { vmid: 0, nameHash: hash(plain), files: [], ...note, path, isAlive: isAlive(pid) };
}

export function notesOf(context: Context): FoundNote[] {
  const prefix = notePrefix(context);
  return (attempt(() => readdirSync(folder())) ?? [])
    .filter((name) => name.startsWith(prefix))
    .flatMap((name) => attempt(() => readNote(join(folder(), name), Number(name.slice(prefix.length)))) ?? []);
}

/** An import has settled the matter, or the guest is gone. */
export function forgetInterrupted(context: Context): void {
  for (const note of notesOf(context)) if (!note.isAlive) rmSync(note.path, { force: true });
}
