import { createHash, randomBytes } from "node:crypto";
import { mkdir, readFile, readdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Context, Inspection } from "../../../lifecycle";
import type { GuestEntry } from "../../../pve";
import type { GuestFields } from "../fields";
import { guestPath, guestsAtFirstSight, shellCommands } from "../listing";
import type { GuestModel } from "../model";

/*
 * A killed run leaves no trace in state of the guest that it was making. Two traces of our own let the next run find
 * it: its temporary name, which holds a hash of the URN, and, once it has been renamed, a note on this machine.
 */

const hash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 12);
const namePrefix = ({ urn = "" }: Context): string => `pulumi-${hash(urn)}-`;

/** Unique, so that after a lost reply our guest can be told from a rival's with the same id. */
export const temporaryName = (context: Context): string => namePrefix(context) + randomBytes(4).toString("hex");
export const isTemporaryName = (context: Context, name = ""): boolean => name.startsWith(namePrefix(context));

const folder = (): string => join(process.env.PULUMI_HOME ?? join(homedir(), ".pulumi"), "proxmox-creating");
const notePrefix = ({ urn = "", settings }: Context): string => `${hash(`${settings.endpoints[0]} ${urn}`)}.`;
const ownNote = (context: Context): string => join(folder(), notePrefix(context) + process.pid);

interface Note {
  vmid: number;
  names: string[];
}

/** A home that cannot be written costs only the note. */
export async function noteCreating(context: Context, note: Note): Promise<void> {
  await mkdir(folder(), { recursive: true })
    .then(() => writeFile(ownNote(context), JSON.stringify(note)))
    .catch(() => undefined);
}

export const dropNote = (context: Context): Promise<void> =>
  rm(ownNote(context), { force: true }).catch(() => undefined);

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

async function notesOf(context: Context): Promise<(Note & { file: string; alive: boolean })[]> {
  const prefix = notePrefix(context);
  const names = (await readdir(folder()).catch(() => [])).filter((name) => name.startsWith(prefix));
  const notes = names.map(async (name) => {
    const file = join(folder(), name);
    return {
      ...(JSON.parse(await readFile(file, "utf8")) as Note),
      file,
      alive: isAlive(Number(name.slice(prefix.length))),
    };
  });
  return (await Promise.allSettled(notes)).flatMap((note) => (note.status === "fulfilled" ? [note.value] : []));
}

/** An import has settled the matter. */
export async function forgetInterrupted(context: Context): Promise<void> {
  for (const { file, alive } of await notesOf(context)) if (!alive) await rm(file, { force: true });
}

/** Refuses a create while an interrupted one's guest is there, and warns of a namesake, which may be one. */
export async function checkInterrupted(
  context: Context,
  model: GuestModel,
  { refuse, warn }: Inspection<GuestFields>,
  name?: string,
): Promise<void> {
  const { pve, urn = "" } = context;
  const guests = (await guestsAtFirstSight(pve)).filter((guest) => guest.type === model.api);
  const notes = await notesOf(context);
  const commands = ({ vmid, node }: GuestEntry): string =>
    `Take it over with "pulumi import proxmox:${model.token} ${urn.split("::").slice(3).join("::")} ${vmid}", ` +
    `or remove it on ${node} with "${shellCommands(model.api, vmid, "stop", "destroy")}".`;

  const prefix = namePrefix(context);
  for (const guest of guests) {
    const note = notes.find(({ vmid }) => vmid === guest.vmid);
    if (note ? note.alive : !guest.name?.startsWith(prefix)) continue;
    const config = await pve.getIfExists<Record<string, string>>(
      `${guestPath(model.api, guest.node, guest.vmid)}/config`,
    );
    const current = config?.[model.nameKey] ?? "";
    if (
      current.startsWith(prefix) ||
      note?.names.includes(current) ||
      (note && /^(clone|create)$/.test(config?.lock ?? ""))
    ) {
      const otherwise = note ? ` If it is in use, delete the file ${note.file} instead.` : "";
      return refuse(
        [],
        `An interrupted run left ${model.noun} ${guest.vmid} half made and outside the stack. ${commands(guest)}${otherwise}`,
      );
    }
  }
  if (!context.preview) await forgetInterrupted(context);
  const namesake = guests.find((guest) => name !== undefined && guest.name === name);
  if (namesake)
    warn(
      [],
      `${model.noun} ${namesake.vmid} is named "${name}" too. That is fine if this replaces it, or if it is another stack's. ` +
        `Only if an interrupted run left it: ${commands(namesake)}`,
    );
}
