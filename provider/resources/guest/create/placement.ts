import { type Pve, url } from "../../../pve";
import type { GuestInputs } from "../fields";
import { type NodeEntry, onlineNodes } from "../../shared/nodes";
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
  /** The only node that will do, or the one to take when the program has no wishes. */
  readonly only?: string;
  readonly preferred?: string;
}

const KEY = Symbol("placements");

/** PVE's figures lag, so the choices of this run are counted on top of the cluster as the run first saw it. */
interface Placements {
  nodes?: NodeEntry[];
  made: { node: string; tag?: string; memoryBytes: number }[];
}

/** Within the allowed nodes: the one with the fewest of the spread group, then the one with the most free memory. */
export async function chooseNode(
  pve: Pve,
  { node: declared, allowedNodes, spreadGroup }: GuestInputs,
  needs: Needs,
): Promise<string> {
  const placements = pve.perCluster<Placements>(KEY, () => ({ made: [] }));
  const tag = spreadGroup && spreadTag(spreadGroup);
  const take = (node: string): string => {
    placements.made.push({ node, tag, memoryBytes: needs.memoryBytes });
    return node;
  };
  const settled = declared ?? needs.only ?? (allowedNodes || spreadGroup ? undefined : needs.preferred);
  if (settled !== undefined) return take(settled);

  const [online, guests] = await Promise.all([placements.nodes ?? onlineNodes(pve), guestsAtFirstSight(pve)]);
  placements.nodes ??= online;
  const allowed = online.filter(({ node }) => allowedNodes?.includes(node) ?? true);
  const lacking = await Promise.all(
    allowed.map(async ({ node }) => (online.length > 1 ? await whatLacks(pve, node, needs) : undefined)),
  );
  const ranked = allowed
    .filter((_, index) => lacking[index] === undefined)
    .map(({ node, maxmem = 0, mem = 0 }) => {
      const made = placements.made.filter((placement) => placement.node === node);
      const peers = guests.filter(
        (guest) => guest.node === node && tag && tagsIn(guest.tags?.toLowerCase()).includes(tag),
      ).length;
      const free = maxmem - mem - made.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0);
      return { node, free, peers: peers + made.filter((placement) => tag && placement.tag === tag).length };
    })
    .sort((a, b) => a.peers - b.peers || b.free - a.free);
  if (ranked[0]) return take(ranked[0].node);

  const reasons =
    allowed.map(({ node }, index) => `${node} lacks ${lacking[index]}`).join("; ") || "none of them is online";
  throw new Error(`No ${allowedNodes ? "node of allowedNodes" : "node"} can take the guest: ${reasons}.`);
}

async function whatLacks(pve: Pve, node: string, { storages, volumes }: Needs): Promise<string | undefined> {
  const present = await storagesOn(pve, node, storages);
  const absent = storages.find((name) => !present.has(name));
  if (absent) return `the storage ${absent}`;
  for (const volume of volumes) {
    const storage = present.get(storageOf(volume) ?? "");
    if (!storage || storage.shared) continue;
    const content = await pve.getShared<{ volid: string }[]>(url`/nodes/${node}/storage/${storage.storage}/content`);
    if (!content.some(({ volid }) => volid === volume)) return volume;
  }
  return undefined;
}
