import { isNodeDown, type Pve } from "../../pve";

export interface NodeEntry {
  node: string;
  /** `unknown` is a member that has sent no figures lately, as after a boot. It works, and counts as online. */
  status: string;
  maxcpu?: number;
  maxmem?: number;
  mem?: number;
  ssl_fingerprint?: string;
}

export const isOnline = ({ status }: Pick<NodeEntry, "status">): boolean => status !== "offline";

export async function listNodes(pve: Pve, { fresh = false } = {}): Promise<NodeEntry[]> {
  let nodes = await (fresh ? pve.get<NodeEntry[]>("/nodes") : pve.getStable<NodeEntry[]>("/nodes"));
  const known = nodes.every(isOnline) ? [] : await pve.offlineNodes();
  if (nodes.some((entry) => !isOnline(entry) && !known.includes(entry.node))) {
    // An endpoint that has just been cut off sees all the others as offline.
    await pve.offlineNodes({ fresh: true });
    nodes = await pve.get<NodeEntry[]>("/nodes");
  }
  return nodes.toSorted((a, b) => a.node.localeCompare(b.node, "en", { numeric: true }));
}

export const onlineNodes = async (pve: Pve): Promise<NodeEntry[]> => (await listNodes(pve)).filter(isOnline);

export const onlineNodeNames = async (pve: Pve): Promise<string[]> => (await onlineNodes(pve)).map(({ node }) => node);

/** What each node answers, by name. One that is down is left out, and is waited for only if none answers. */
export async function askNodes<T>(
  pve: Pve,
  ask: (pve: Pve, node: string) => Promise<T>,
  nodes?: readonly string[],
): Promise<Map<string, T>> {
  const asked = nodes ?? (await onlineNodeNames(pve));
  const answers = asked.map(async (node): Promise<[string, T][]> => {
    try {
      return [[node, await ask(pve.impatient(), node)]];
    } catch (error) {
      if (isNodeDown(error)) return [];
      throw error;
    }
  });
  const answered = (await Promise.all(answers)).flat();
  if (answered.length > 0) return new Map(answered);
  return new Map(await Promise.all(asked.map(async (node) => [node, await ask(pve, node)] as const)));
}
