import pLimit from "p-limit";
import { describe, formatPath, valueAt } from "../../fields";
import type { Context } from "../../lifecycle";
import { meet } from "../../lifecycle/job";
import { resources } from "../../resources";
import { displayName } from "../discover/report";
import { type Found, PARALLEL_READS, isGuestKind, reasonOf } from "../discover/survey";
import { type Target, counterpartOf } from "./counterparts";
import { type Entry, textOf } from "./entry";

/** One of our resources to import, and where it comes from. */
export interface Move extends Found {
  entry: Entry;
  note?: string;
}

export interface Remark {
  entry: Entry;
  message: string;
}

export interface Moves {
  moves: Move[];
  /** What is not carried over, and needs the user. */
  problems: Remark[];
  /** What needs no import. */
  notes: Remark[];
}

export const keyOf = ({ token, id }: Target): string => `${token} ${id}`;

const SUPERSEDED = "It was replaced, and waits to be deleted. Let the other provider finish that first.";
const UNFINISHED = "The other provider did not finish making it. It is imported as it is now.";

/** What an import leaves out, or keeps secret by itself. */
const CREDENTIAL = /(password|key|token|eabKid)$/i;

const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");

function secretsNote({ secrets = [] }: Entry): string | undefined {
  const shown = secrets.map(formatPath).filter((path) => !CREDENTIAL.test(path));
  if (shown.length === 0) return undefined;
  return `An import writes as plain text what was secret: ${shown.join(", ")}. Wrap that in pulumi.secret() before you commit the code.`;
}

/** Works from the state alone. No object gets two resources. */
export function planMoves(entries: readonly Entry[]): Moves {
  const problems: Remark[] = [];
  const notes: Remark[] = [];
  const own: Move[] = [];
  const onTheSide: Move[] = [];
  for (const entry of entries) {
    try {
      if (entry.superseded) throw new Error(SUPERSEDED);
      const { targets, note } = counterpartOf(entry);
      const [first, ...more] = targets.map((target) => ({ ...target, entry, inputs: {} }));
      if (first)
        own.push({
          ...first,
          label: entry.label,
          note: sentences(note, entry.unfinished && UNFINISHED, secretsNote(entry)),
        });
      else notes.push({ entry, message: note ?? "" });
      onTheSide.push(...more);
    } catch (error) {
      problems.push({ entry, message: reasonOf(error) });
    }
  }

  const guests = new Set(own.filter(isGuestKind).map(({ id }) => id));
  const moves = new Map<string, Move>();
  for (const move of own) {
    const { entry, token, id } = move;
    const twin = moves.get(keyOf(move));
    if (token === "index:PoolMember" && guests.has(/\/vm\/(\d+)$/.exec(id)?.[1] ?? ""))
      notes.push({ entry, message: "It comes with its guest, as the field pool." });
    else if (twin)
      notes.push({ entry, message: `It is part of the same ${displayName(token)} as ${twin.entry.shown}.` });
    else moves.set(keyOf(move), move);
  }
  for (const move of onTheSide) if (!moves.has(keyOf(move))) moves.set(keyOf(move), move);
  return { moves: [...moves.values()], problems, notes };
}

/** The name that a guest has in the other provider's state. */
function recordedName({ values }: Entry): string | undefined {
  const paths = [["name"], ["hostname"], ["initialization", "hostname"], ["initialization", 0, "hostname"]];
  return paths.map((path) => textOf(valueAt(values, path))).find(Boolean);
}

async function readMove(context: Context, move: Move): Promise<Move> {
  const kind = resources.find(({ token }) => token === move.token);
  const ledger = kind && (await meet(context, kind, move.id));
  if (!ledger) throw new Error("It no longer exists in PVE. To have it again, declare it in the new program.");
  const inputs = describe(kind.fields, ledger.live);
  const [was, is] = [recordedName(move.entry), textOf(inputs.name)];
  const isRenamed = isGuestKind(move) && was !== undefined && is !== "" && was !== is;
  const note = sentences(
    move.note,
    isRenamed && `Guest ${move.id} is named "${is}" now. Make sure that it is the same guest.`,
  );
  return { ...move, inputs, note };
}

/** Reads each as an import would, since one entry that fails makes the whole import fail. */
export async function readMoves(
  context: Context,
  moves: readonly Move[],
  progress: (done: number, total: number) => void,
): Promise<Omit<Moves, "notes">> {
  // A wrong login or address is one error, not one for each resource.
  await context.pve.version();
  let done = 0;
  const results = await pLimit(PARALLEL_READS).map(moves, (move) =>
    readMove(context, move)
      .catch((error): Remark => ({
        entry: move.entry,
        message: `${displayName(move.token)} ${move.id}: ${reasonOf(error)}`,
      }))
      .finally(() => progress(++done, moves.length)),
  );
  return {
    moves: results.filter((result) => "token" in result),
    problems: results.filter((result) => "message" in result),
  };
}
