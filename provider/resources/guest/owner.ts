import { toConfig } from "../../fields";
import type { Context, Owner } from "../../lifecycle";
import { isForbidden, isMissing, isNodeDown } from "../../pve";
import { hash } from "./create/notes";
import { GUEST_TOKENS } from "./fields";
import { isReusedDespiteMarks } from "./history";
import { type Identity, compare, identityIn, judge, recordedIdentity } from "./identity";
import { guestPath } from "./listing";

/** A guest's name or MAC may be a secret, which the state of what is attached to it knows nothing of. */
function hashed({ since, macs, ...marks }: Identity): Identity {
  const entries = Object.entries<string | undefined>(marks).map(([key, mark]) => [key, mark && hash(mark)] as const);
  return { ...Object.fromEntries(entries), macs: macs.map(hash), since };
}

/** Undefined if no guest has the id, or if this login cannot look at it now. */
async function identityAt({ pve }: Context, vmid: number): Promise<Identity | undefined> {
  try {
    const entry = await pve.locate(vmid);
    const path = entry && `${guestPath(entry.type, entry.node, vmid)}/config`;
    return path
      ? hashed(identityIn(toConfig(await pve.impatient().getShared<object>(path, undefined, { guest: vmid }))))
      : undefined;
  } catch (error) {
    if (isMissing(error) || isForbidden(error) || isNodeDown(error)) return undefined;
    throw error;
  }
}

/** The guest as the program's own resource for it knows it. */
function managedIdentity({ run }: Context, vmid: number): Identity | undefined {
  const [holder] = Object.values(GUEST_TOKENS).flatMap((token) => run.holdersOf({ token }, String(vmid)));
  return holder && hashed(recordedIdentity(holder.kind, holder.ledger, holder.inputs));
}

async function isSameGuest({ pve }: Context, vmid: number, known: Identity, found: Identity): Promise<boolean> {
  if (compare(known, found) !== "ours") return (await judge(pve, vmid, known, found)) === "ours";
  // Here nothing says which marks a program declared, so a match under another name is looked into.
  const isRenamed =
    known.name !== found.name && (known.generation === undefined || known.generation !== found.generation);
  return !isRenamed || !(await isReusedDespiteMarks(pve, vmid, known.since));
}

/** For a kind whose objects belong to the guest in their `vmId`: they are gone once a stranger has that id. */
export const guestAsOwner: Owner = async (context, { vmId }, recorded) => {
  if (typeof vmId !== "number") return { evidence: recorded };
  const found = await identityAt(context, vmId);
  if (!found) return { evidence: recorded };
  const known = recorded === undefined ? managedIdentity(context, vmId) : (JSON.parse(recorded) as Identity);
  if (known && !(await isSameGuest(context, vmId, known, found)))
    return { stranger: `The id ${vmId} has gone to another guest than the one in state, which was left alone.` };
  return { evidence: JSON.stringify({ ...found, since: known?.since ?? Math.floor(context.pve.clock.now() / 1000) }) };
};
