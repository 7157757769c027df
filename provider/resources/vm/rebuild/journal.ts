import { createHash } from "node:crypto";
import { type Config, isTree } from "../../../fields";
import { type Ledger, owe } from "../../../lifecycle";
import type { Pve } from "../../../pve";
import { type GuestState, NODE, VMID, donorPrefix, guestPath, guestsOn, isRunning, stateIn } from "../../guest";
import { uuidOf } from "../platform";
import type { Handover } from "./stray-volumes";

/** In a VM's config as we see it, while it has a donor. */
export const JOURNAL = "@rebuild";

export interface Journal {
  readonly donor: number;
  /** What the VM's `revision` becomes. Once state has it, the rebuild stands. */
  readonly revision?: string;
  /** The unused slots of the VM that the new disks are handed to, and then the new volumes themselves. */
  readonly slots?: readonly string[];
  readonly volumes?: readonly string[];
  /** While the disks are being handed over. */
  readonly handover?: Handover;
  /** Each key that the swap writes, as it was. Null for none. */
  readonly former?: Readonly<Record<string, string | null>>;
  readonly ran?: boolean;
}

const HEADING = "Holds the way back for a rebuild. The next pulumi up removes it.\n\n";
const LONGEST_NOTES = 8000;

/** The UUID keeps a later holder of the id from taking the donor for its own. */
export function donorName(config: Config): string {
  const hash = createHash("sha256")
    .update(uuidOf(config) ?? "")
    .digest("hex");
  return donorPrefix(config[VMID]) + hash.slice(0, 12);
}

/** Whether the rebuild has been accepted, so that only its donor is left to destroy. */
export const stands = (journal: Journal | undefined, { revision }: GuestState): boolean =>
  revision !== undefined && journal?.revision === revision;

export const journalIn = (config: Config): Journal | undefined =>
  config[JOURNAL] === undefined ? undefined : (JSON.parse(config[JOURNAL]) as Journal);

/** PVE limits the notes, so a long option, such as the VM's own notes, is left out. A later update writes it if declared. */
export function notesOf(journal: Journal): string {
  const text = HEADING + encodeURI(JSON.stringify(journal));
  const [, ...shorter] = Object.entries(journal.former ?? {}).sort(
    ([, a], [, b]) => (b?.length ?? 0) - (a?.length ?? 0),
  );
  return text.length <= LONGEST_NOTES ? text : notesOf({ ...journal, former: Object.fromEntries(shorter) });
}

/** Until the first entry, the notes are still the source's. */
function parseNotes(notes = ""): object {
  try {
    const value: unknown = notes.startsWith(HEADING) && JSON.parse(decodeURI(notes.slice(HEADING.length)));
    return isTree(value) ? value : {};
  } catch {
    return {};
  }
}

/** The node's list is at hand from reading the VM, so this costs a request only where there is a donor. */
export async function readJournal(pve: Pve, config: Config, ledger: Ledger, again: boolean): Promise<Config> {
  const { live } = ledger;
  if (again) return live[JOURNAL] === undefined ? {} : { [JOURNAL]: live[JOURNAL] };
  const node = config[NODE] ?? "";
  const listed = await guestsOn(pve, "qemu", node, { guest: Number(config[VMID]) });
  const found = listed.find(({ name }) => name?.startsWith(donorPrefix(config[VMID])) && name === donorName(config));
  const donor = found && (await pve.getIfExists<Config>(`${guestPath("qemu", node, found.vmid)}/config`));
  if (!found || donor?.name !== found.name) return {};
  const journal: Journal = { ...parseNotes(donor?.description), donor: Number(found.vmid) };
  // A killed run may have stopped the VM, and state never heard of it.
  if (journal.ran && journal.former && !stands(journal, stateIn(ledger)) && !isRunning(config)) owe(ledger, "start");
  return { [JOURNAL]: JSON.stringify(journal) };
}
