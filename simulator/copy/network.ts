import type { Cluster } from "../core";
import { type Interface, networkOf } from "../network/store";
import { loadIpamEntry } from "../sdn/ipam";
import { runningVnets, sdnOf } from "../sdn/store";
import { asText, at, type Part, type Replies, rowsIn, settingsIn } from "./format";
import { each, type Reader } from "./reader";

const FABRICS = { staged: "/cluster/sdn/fabrics/all", running: "/cluster/sdn/fabrics/all?running=1" };

const ADDRESSES = "/cluster/sdn/ipams/pve/status";

async function readInterfaces(reader: Reader, node: string): Promise<void> {
  const path = at`/nodes/${node}/network`;
  try {
    const { data, changes } = await reader.source.get(path);
    reader.replies[path] = data;
    if (changes) reader.note("Staged network edits", "PVE shows them as if applied, and so does the copy", node);
  } catch (error) {
    reader.noteFailure(error, "Network interfaces", node);
  }
}

function loadFabrics(cluster: Cluster, replies: Replies): void {
  for (const view of ["staged", "running"] as const) {
    const config = sdnOf(cluster)[view];
    const { fabrics, nodes } = replies.row(FABRICS[view]) ?? {};
    for (const row of rowsIn(fabrics)) config.fabrics.set(asText(row.id), settingsIn(row));
    for (const row of rowsIn(nodes)) {
      config.fabricNodes.set(`${asText(row.fabric_id)}_${asText(row.node_id)}`, settingsIn(row));
    }
  }
}

export const networkPart: Part = {
  read: (reader) =>
    Promise.all([
      each(reader.nodes, (node) => readInterfaces(reader, node)),
      each(reader.pve >= 9 ? Object.values(FABRICS) : [], (path) => reader.get(path, "SDN fabrics")),
      reader.get(ADDRESSES, "Addresses in IPAM"),
    ]),

  load(cluster, replies) {
    loadFabrics(cluster, replies);
    for (const row of replies.rows(ADDRESSES)) loadIpamEntry(cluster, settingsIn(row));
    for (const { name } of cluster.nodes) {
      const rows = replies.rows(at`/nodes/${name}/network`);
      const up = rows.filter(({ active }) => active).map(({ iface }) => asText(iface));
      const vnets = runningVnets(cluster, name).map(({ vnet }) => String(vnet.vnet));
      const network = networkOf(cluster, name);
      network.applied = new Map(
        rows.map((row) => [asText(row.iface), settingsIn(row, "iface", "active") as Interface]),
      );
      network.active = new Set([...up, ...vnets]);
    }
  },
};
