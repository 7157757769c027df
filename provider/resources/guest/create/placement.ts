import type { Context } from "../../../lifecycle";
import { type Pve, url } from "../../../pve";
import type { HaConstraints } from "../../shared/ha-rules";
import { nodesInMaintenance } from "../../shared/ha-status";
import type { GuestInputs } from "../fields";
import { askNodes, type NodeEntry, onlineNodeNames, onlineNodes } from "../../shared/nodes";
import { storageOf } from "../../shared/volumes";
import { storagesOn } from "../../shared/storages";
import { guestsAtFirstSight } from "../listing";
import { spreadTag, tagsIn } from "../tags";

/** What a node must offer. */
export interface Needs {
  readonly storages: readonly string[];
  /** Volumes that must be there already, such as a CD image. */
  readonly volumes: readonly string[];
  readonly memoryBytes: number;
  /** Why else a node will not do, to follow its name. */
  readonly objection?: (pve: Pve, node: string) => Promise<string | undefined>;
  /** For a guest that exists: its id, the node that it leaves, and what HA demands. */
  readonly vmid?: number;
  readonly leaves?: string;
  readonly constraints?: HaConstraints;
  /** The only node that will do, or the one to take when the program has no wishes. */
  readonly only?: string;
  readonly preferred?: string;
}

const KEY = Symbol("placements");

/** PVE's figures lag, so the choices of this run are counted on top of the cluster as the run first saw it. */
interface Placements {
  nodes?: NodeEntry[];
  made: { node: string; vmid?: number; tag?: string; memoryBytes: number }[];
}

type Wishes = Pick<GuestInputs, "node" | "allowedNodes" | "spreadGroup">;

export async function chooseNode(context: Context, wishes: Wishes, needs: Needs): Promise<string> {
  const place = await findNode(context, wishes, needs);
  if (typeof place === "string") return place;
  throw new Error(`No ${wishes.allowedNodes ? "node of allowedNodes" : "node"} can take the guest: ${place.problem}.`);
}

/**
 * Within the allowed nodes, less those that are avoided or in maintenance: the one with the fewest of the spread group,
 * then the one with the most free memory. Asked again about a guest that exists, it gives the same node.
 */
export async function findNode(context: Context, wishes: Wishes, needs: Needs): Promise<string | { problem: string }> {
  const { pve } = context;
  const placements = pve.perCluster<Placements>(KEY, () => ({ made: [] }));
  const { vmid, memoryBytes, constraints } = needs;
  const tag = wishes.spreadGroup && spreadTag(wishes.spreadGroup);
  const objections = await objectionsByNode(context, wishes, needs);
  const isOpen = objections.size > 1 || constraints !== undefined;
  const [nodes, guests] = isOpen
    ? await Promise.all([placements.nodes ?? onlineNodes(pve), guestsAtFirstSight(pve)])
    : [[], []];
  if (isOpen) placements.nodes ??= nodes;

  // From here on nothing is awaited, so that guests placed at the same time see each other.
  if (!isOpen && vmid === undefined) {
    const [only] = [...objections].flatMap(([node, objection]) => (objection === undefined ? node : []));
    if (only !== undefined) return (placements.made.push({ node: only, tag, memoryBytes }), only);
  }
  const placed = (id: number): string | undefined => placements.made.find((made) => made.vmid === id)?.node;
  const nodeOf = (id: number): string | undefined => placed(id) ?? guests.find((guest) => guest.vmid === id)?.node;
  for (const [partner, rule] of constraints?.apart ?? []) {
    const node = nodeOf(partner) ?? "";
    if (objections.has(node))
      objections.set(node, objections.get(node) ?? `has guest ${partner}, which ${rule} keeps apart from it`);
  }
  const company = [vmid ?? 0, ...(constraints?.together.keys() ?? [])].map(placed);
  const others = placements.made.filter((made) => vmid === undefined || made.vmid !== vmid);
  const [best] = [...objections]
    .filter(([, objection]) => objection === undefined)
    .map(([node]) => {
      const { maxmem = 0, mem = 0 } = nodes.find((entry) => entry.node === node) ?? {};
      const made = others.filter((placement) => placement.node === node);
      const present = guests.filter(
        (guest) => guest.node === node && !placed(guest.vmid) && tag && tagsIn(guest.tags?.toLowerCase()).includes(tag),
      );
      const peers = present.length + made.filter((placement) => tag && placement.tag === tag).length;
      const free = maxmem - mem - made.reduce((sum, placement) => sum + placement.memoryBytes, 0);
      return { node, peers, free, isAgreed: Number(company.includes(node)) };
    })
    .sort((a, b) => b.isAgreed - a.isAgreed || a.peers - b.peers || b.free - a.free);
  if (!best) {
    const reasons = [...objections].map(([node, objection]) => `${node} ${objection}`);
    return { problem: reasons.join("; ") || (needs.leaves ? "no other node is online" : "none of them is online") };
  }
  placements.made = [...others, { node: best.node, vmid, tag, memoryBytes }];
  return best.node;
}

/** The nodes that come into question, each with what speaks against it. */
async function objectionsByNode(
  { pve, settings: { avoidNodes = [] } }: Context,
  { node: declared, allowedNodes, spreadGroup }: Wishes,
  needs: Needs,
): Promise<Map<string, string | undefined>> {
  const settled = declared ?? needs.only;
  if (settled !== undefined) return new Map([[settled, await needs.objection?.(pve, settled)]]);

  const online = await onlineNodeNames(pve);
  const maintained = (online.length > 1 && (await nodesInMaintenance(pve))) || [];
  const shunned = (node: string): string | undefined =>
    avoidNodes.includes(node) ? "is in avoidNodes" : maintained.includes(node) ? "is in HA maintenance" : undefined;
  const { preferred } = needs;
  if (preferred && !allowedNodes && !spreadGroup && !shunned(preferred)) return new Map([[preferred, undefined]]);

  const allowed = online.filter((node) => node !== needs.leaves && (allowedNodes?.includes(node) ?? true));
  const ask = async (asking: Pve, node: string): Promise<string | undefined> =>
    (online.length > 1 ? await whatLacks(asking, node, needs) : undefined) ?? needs.objection?.(asking, node);
  const answers = await askNodes(
    pve,
    ask,
    allowed.filter((node) => !shunned(node)),
  );
  return new Map(
    allowed.map((node) => [node, shunned(node) ?? (answers.has(node) ? answers.get(node) : "does not answer")]),
  );
}

async function whatLacks(pve: Pve, node: string, { storages, volumes }: Needs): Promise<string | undefined> {
  const present = await storagesOn(pve, node, storages);
  const absent = storages.find((name) => (present.get(name)?.active ?? Number(present.has(name))) === 0);
  if (absent) return `lacks the storage ${absent}`;
  for (const volume of volumes) {
    const storage = present.get(storageOf(volume) ?? "");
    if (!storage || storage.shared) continue;
    const content = await pve.getShared<{ volid: string }[]>(url`/nodes/${node}/storage/${storage.storage}/content`);
    if (!content.some(({ volid }) => volid === volume)) return `lacks ${volume}`;
  }
  return undefined;
}
