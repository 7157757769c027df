import type { Cluster, ClusterOptions, Major } from "../core";
import { allGuests, setRunning } from "../guests/store";
import { at, isRow, type Replies, rowsIn } from "./format";
import { each, type Reader } from "./reader";

export const QDEVICE = "/cluster/config/qdevice";

const majorOf = (reply: unknown): Major => (isRow(reply) && parseInt(String(reply.version)) <= 8 ? 8 : 9);

/** Finds the version, and the nodes that answer. A node's status does not tell: it lags, and is `unknown` after a boot. */
export async function readMembers(reader: Reader): Promise<void> {
  reader.pve = majorOf(await reader.require("/version"));
  const [nodes, status] = await Promise.all([reader.require("/nodes"), reader.rows("/cluster/status", "The quorum")]);
  if (status.some(({ type }) => type === "cluster")) await reader.get(QDEVICE, "The QDevice");
  const local = status.find((row) => row.local)?.name;
  await each(rowsIn(nodes), async (row) => {
    const node = String(row.node);
    if (row.status === "offline") reader.note("Nodes", "offline, and so in the copy", node);
    else if (await reader.get(at`/nodes/${node}/version`, "Nodes that are offline in the copy", node))
      reader.nodes.push(node);
  });
  reader.nodes.sort().sort((a, b) => Number(b === local) - Number(a === local));
}

export function membersOf(replies: Replies): ClusterOptions {
  const status = replies.rows("/cluster/status");
  const members = replies.rows("/nodes").map(({ node, maxcpu, maxmem }) => {
    const { ip, local } = status.find(({ type, name }) => type === "node" && name === node) ?? {};
    return {
      name: String(node),
      online: replies.get(at`/nodes/${node}/version`) !== undefined,
      local: Boolean(local),
      ...(typeof ip === "string" && { address: ip }),
      ...(typeof maxcpu === "number" && { cpus: maxcpu }),
      ...(typeof maxmem === "number" && { memoryBytes: maxmem }),
    };
  });
  members.sort((a, b) => +b.online - +a.online || +b.local - +a.local || a.name.localeCompare(b.name));
  const name = status.find(({ type }) => type === "cluster")?.name;
  return {
    pve: majorOf(replies.get("/version")),
    name: typeof name === "string" ? name : undefined,
    members: members.map(({ local, online, ...member }) => member),
  };
}

const LONG_AGO_MS = 3_600_000;

/** Makes it a node that failed long enough ago for its figures to be gone, and for HA to have fenced it. */
export function takeOffline(cluster: Cluster, name: string): void {
  const node = cluster.node(name);
  node.online = false;
  if (node.absence) node.absence.since -= LONG_AGO_MS;
  for (const guest of allGuests(cluster)) if (guest.node === name) setRunning(cluster, guest, false);
}

/** Comes last, as a node that leaves keeps the cluster as it is then. */
export function loadOutages(cluster: Cluster, replies: Replies): void {
  for (const { name } of cluster.nodes) if (!replies.get(at`/nodes/${name}/version`)) takeOffline(cluster, name);
}
