import type { Cluster } from "../core";
import { repositoriesOf } from "../node/apt";
import { type Disk, disksOf } from "../node/hardware";
import { optionsOf } from "../node/options";
import { settingsOf } from "../node/settings";
import { type Subscription, subscriptionOf } from "../node/subscription";
import { zpoolsOf } from "../node/zpools";
import { asText, at, type Part, type Replies, settingsIn } from "./format";
import { each } from "./reader";

const READS = {
  dns: "DNS settings",
  hosts: "Hosts files",
  time: "Time zones",
  config: "Nodes' options",
  subscription: "Subscriptions",
  "disks/list?skipsmart=1": "Nodes' disks",
  "disks/zfs": "ZFS pools",
};

function loadNode(cluster: Cluster, replies: Replies, node: string): void {
  const base = at`/nodes/${node}`;
  const settings = settingsOf(cluster, node);
  const [dns, hosts, time] = ["dns", "hosts", "time"].map((part) => replies.row(`${base}/${part}`));
  if (dns) {
    const servers = [dns.dns1, dns.dns2, dns.dns3].filter(Boolean).map(asText);
    settings.resolver = { search: dns.search ? asText(dns.search) : undefined, servers };
  }
  if (hosts) settings.hosts = asText(hosts.data);
  if (time) settings.timezone = asText(time.timezone);
  optionsOf(cluster, node).values = settingsIn(replies.get(`${base}/config`));
  const subscription = replies.row(`${base}/subscription`);
  if (subscription?.key)
    subscriptionOf(cluster, node).subscription = settingsIn(subscription) as unknown as Subscription;

  // Those of a fresh installation would be made up.
  if (!replies.get(`${base}/apt/repositories`)) repositoriesOf(cluster, node).length = 0;

  const disks = replies.rows(`${base}/disks/list?skipsmart=1`).map((row) => settingsIn(row) as unknown as Disk);
  disksOf(cluster, node).splice(0, Infinity, ...disks);
  for (const { name, size, alloc } of replies.rows(`${base}/disks/zfs`)) {
    // The layout is answered from the recorded reply, so one disk of the pool's size will do.
    const disk = { devpath: "", by_id_link: "", serial: "", size: Number(size) };
    const pool = { raidlevel: "single", disks: [disk], ashift: 12, compression: "on", datasets: [] };
    zpoolsOf(cluster, node).set(asText(name), { ...pool, otherBytes: Number(alloc) });
  }
}

export const nodesPart: Part = {
  read: (reader) =>
    each(reader.nodes, (node) =>
      each(Object.entries(READS), ([path, what]) => reader.get(at`/nodes/${node}/` + path, what, node)),
    ),

  load(cluster, replies) {
    for (const { name } of cluster.nodes) loadNode(cluster, replies, name);
  },
};
