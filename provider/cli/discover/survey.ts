import pLimit from "p-limit";
import type { Tree } from "../../fields";
import { type Context, type ResourceKind, listed } from "../../lifecycle";
import { importedInputs } from "../../lifecycle/imported";
import { meet } from "../../lifecycle/job";
import type { GuestEntry } from "../../pve";
import { UserError } from "../command";
import { warnOfOtherTypes } from "./other-types";

export interface Found {
  /** "index:VirtualMachine" */
  token: string;
  id: string;
  /** What an import would write into the program. */
  inputs: Tree;
  node?: string;
  /** What another tool calls it. It is named after that, if it can be. */
  label?: string;
}

export interface Filters {
  node: string[];
  pool: string[];
  tag: string[];
  name: string[];
}

export interface Request {
  kinds: readonly ResourceKind[];
  filters: Filters;
  builtIn: boolean;
  isManaged: (token: string, id: string) => boolean;
  progress: (done: number, total: number) => void;
}

export interface Survey {
  found: Found[];
  /** What could not be read, and is therefore left out. */
  problems: string[];
  skipped: { builtIn: number; managed: number };
}

interface Candidate {
  kind: ResourceKind;
  id: string;
  node?: string;
  builtIn?: boolean;
}

export const GUEST_TOKENS = { qemu: "index:VirtualMachine", lxc: "index:Container" };
export const isGuestKind = ({ token }: { token: string }): boolean => Object.values(GUEST_TOKENS).includes(token);
export const PARALLEL_READS = 8;

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
const anyOrNone = (wanted: string[], fits: (value: string) => boolean): boolean =>
  wanted.length === 0 || wanted.some(fits);

function matchesGlob(pattern: string, name: string): boolean {
  const source = pattern
    .replace(/[^\w*?]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "i").test(name);
}

function isSelected({ node, pool = "", tags = "", name }: GuestEntry, filters: Filters): boolean {
  return (
    anyOrNone(filters.node, (wanted) => wanted === node) &&
    anyOrNone(filters.pool, (wanted) => pool === wanted || pool.startsWith(`${wanted}/`)) &&
    anyOrNone(filters.tag, (wanted) => tags.toLowerCase().split(/[;, ]/).includes(wanted.toLowerCase())) &&
    // A new guest has no name in the cluster's list yet. It is judged once it has been read.
    (name === undefined || anyOrNone(filters.name, (pattern) => matchesGlob(pattern, name)))
  );
}

/** Lists what the kinds have, and reads each as an import would, so that no entry can fail the whole import. */
export async function survey(context: Context, request: Request): Promise<Survey> {
  const { kinds, filters } = request;
  const problems: string[] = [];
  const nodes = await context.pve.get<{ node: string; status: string }[]>("/nodes");
  const stranger = filters.node.find((name) => !nodes.some(({ node }) => node === name));
  if (stranger)
    throw new UserError(
      `There is no node "${stranger}". The nodes are ${nodes
        .map(({ node }) => node)
        .sort()
        .join(", ")}.`,
    );

  const guests = (await context.pve.guests())
    .filter((guest) => isSelected(guest, filters))
    .sort((a, b) => a.vmid - b.vmid);
  const offline = nodes.filter(({ status }) => status === "offline").map(({ node }) => node);
  const guestCandidates = guests.flatMap(({ type, vmid, node }): Candidate[] => {
    const kind = kinds.find(({ token }) => token === GUEST_TOKENS[type]);
    if (kind && offline.includes(node))
      problems.push(`Guest ${vmid} is left out, because its node ${node} is offline.`);
    return kind && !offline.includes(node) ? [{ kind, id: String(vmid), node }] : [];
  });
  const lists = kinds
    .filter((kind) => !isGuestKind(kind))
    .map(async (kind): Promise<Candidate[]> => {
      try {
        return (await listed(context, kind)).map((item) => ({ ...item, kind }));
      } catch (error) {
        problems.push(`Every ${kind.token} is left out: ${reasonOf(error)}`);
        return [];
      }
    });

  const all = [...guestCandidates, ...(await Promise.all(lists)).flat()];
  await warnOfOtherTypes(context, kinds, all);
  const wanted = all.filter(({ builtIn }) => request.builtIn || !builtIn);
  const unmanaged = wanted.filter(({ kind, id }) => !request.isManaged(kind.token, id));
  const read = await readAll(context, unmanaged, problems, request.progress);
  const skipped = { builtIn: all.length - wanted.length, managed: wanted.length - unmanaged.length };
  return { found: ofSelectedGuests(read, guests, filters), problems, skipped };
}

async function readAll(
  context: Context,
  candidates: Candidate[],
  problems: string[],
  progress: Request["progress"],
): Promise<Found[]> {
  let done = 0;
  const found = await pLimit(PARALLEL_READS).map(candidates, async ({ kind, id, node }): Promise<Found[]> => {
    try {
      const ledger = await meet(context, kind, id);
      if (!ledger) return [];
      const { inputs, lacking } = importedInputs(kind, ledger.live);
      if (lacking.length > 0) throw new Error(`Its imported code would be refused: ${lacking.join(" ")}`);
      return [{ token: kind.token, id, node, inputs }];
    } catch (error) {
      problems.push(`${kind.token} ${id} is left out: ${reasonOf(error)}`);
      return [];
    } finally {
      progress(++done, candidates.length);
    }
  });
  return found.flat();
}

/** What belongs to a guest, such as its snapshots or its HA entry, follows the filters with it. */
function ofSelectedGuests(found: Found[], guests: GuestEntry[], filters: Filters): Found[] {
  if (Object.values(filters).flat().length === 0) return found;
  const names = new Map(found.filter(isGuestKind).map(({ id, inputs }) => [Number(id), inputs.name]));
  const nameOf = ({ vmid, name }: GuestEntry): string =>
    [names.get(vmid), name].find((text) => typeof text === "string") ?? "";
  const named = guests.filter((guest) => anyOrNone(filters.name, (pattern) => matchesGlob(pattern, nameOf(guest))));
  const selected = new Set(named.map(({ vmid }) => vmid));
  return found.filter((item) => {
    const vmId = isGuestKind(item) ? Number(item.id) : item.inputs.vmId;
    return typeof vmId !== "number" || selected.has(vmId);
  });
}
