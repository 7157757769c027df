import {
  anyUser,
  type Caller,
  type Cluster,
  fingerprintOf,
  needs,
  type Node,
  type ResourceRow,
  resourceRows,
  route,
} from "../core";
import { guestMemoryOn } from "../guests/resources";

const VERSIONS = {
  8: { version: "8.4.14", release: "8.4", repoid: "b502d23c55afcba1" },
  9: { version: "9.2.11", release: "9.2", repoid: "14a22df35955d97d" },
};
const GIB = 1024 ** 3;
const HOST_MEMORY = 2 * GIB;
const ROOT_DISK = { total: 100 * GIB, used: 5 * GIB };

const usedMemory = (cluster: Cluster, node: string): number => HOST_MEMORY + guestMemoryOn(cluster, node);
const uptime = (cluster: Cluster): number => 3600 + Math.floor((cluster.clock.now() - cluster.bootedAt) / 1000);

function nodeRow(cluster: Cluster, caller: Caller, node: Node): ResourceRow {
  const row = { id: `node/${node.name}`, type: "node", node: node.name };
  const isMember = cluster.isMember(node.name);
  if (!cluster.hasFiguresOf(node.name)) return { ...row, status: isMember ? "unknown" : "offline" };
  const mayAudit = caller.has(`/nodes/${node.name}`, "Sys.Audit");
  const sizes = { maxcpu: node.cpus, maxmem: node.memoryBytes, maxdisk: ROOT_DISK.total };
  if (!isMember) return { ...row, status: "offline", level: "", ...(mayAudit && sizes) };
  const usage = {
    cpu: 0.01,
    mem: usedMemory(cluster, node.name),
    disk: ROOT_DISK.used,
    ...sizes,
  };
  return {
    ...row,
    status: "online",
    level: "",
    ...(mayAudit && { ...usage, uptime: uptime(cluster) }),
  };
}

resourceRows.on((cluster, caller) =>
  cluster.nodes.map((node) => ({ ...nodeRow(cluster, caller, node), "cgroup-mode": 2 })),
);

export const nodeRoutes = [
  route("GET /version", { allow: anyUser }, ({ cluster }) => VERSIONS[cluster.pve]),
  route("GET /nodes/{node}/version", { allow: anyUser }, ({ cluster }) => VERSIONS[cluster.pve]),

  route("GET /nodes", { allow: anyUser }, ({ cluster, caller }) =>
    cluster.nodes.map((node) => ({
      ...nodeRow(cluster, caller, node),
      ssl_fingerprint: fingerprintOf((node.customCertificate ?? cluster.certificate).cert),
    })),
  ),

  route("GET /nodes/{node}/status", { allow: needs("/nodes/{node}", "Sys.Audit") }, ({ cluster, node }) => {
    const { cpus, memoryBytes } = cluster.node(node);
    const { version, repoid } = VERSIONS[cluster.pve];
    const used = usedMemory(cluster, node);
    const free = ROOT_DISK.total - ROOT_DISK.used;
    return {
      pveversion: `pve-manager/${version}/${repoid}`,
      uptime: uptime(cluster),
      cpu: 0.01,
      loadavg: ["0.10", "0.10", "0.10"],
      cpuinfo: { cpus, cores: cpus, sockets: 1, model: "Simulated CPU" },
      memory: { total: memoryBytes, used, free: Math.max(0, memoryBytes - used) },
      swap: { total: 0, used: 0, free: 0 },
      rootfs: { ...ROOT_DISK, free, avail: free },
    };
  }),

  route("GET /cluster/status", { allow: needs("/", "Sys.Audit"), daemon: true }, ({ cluster, node: local }) => {
    const { nodes } = cluster;
    const { statusFrozen } = cluster.node(local);
    const rows = nodes.map(({ name, id, address }) => ({
      type: "node",
      id: `node/${name}`,
      name,
      nodeid: nodes.length > 1 ? id : 0,
      ip: cluster.isMember(name) || cluster.quorate ? address : undefined,
      online: Number(statusFrozen || cluster.isMember(name)),
      local: Number(name === local),
      level: "",
    }));
    const summary = {
      type: "cluster",
      id: "cluster",
      name: cluster.options.name ?? "lab",
      nodes: nodes.length,
      version: nodes.length + 1,
      quorate: Number(statusFrozen || cluster.quorate),
    };
    return nodes.length > 1 ? [summary, ...rows] : rows;
  }),
];
