import { atLeast, deniesQuorum, HA_STATUS, isForbidden, type Pve } from "../../pve";
import { type Finding, ok, problem, warning } from "./finding";

export interface NodeRow {
  node: string;
  status: string;
}

export async function checkVersion(pve: Pve): Promise<Finding[]> {
  const { version } = await pve.version();
  const name = `Proxmox VE ${version}`;
  if (!atLeast(version, "8.0")) return [problem(`${name} is too old.`, "Upgrade to 8.4 or 9.")];
  if (!atLeast(version, "8.4"))
    return [
      warning(`${name} lacks some calls that the provider uses.`, "Upgrade to 8.4: apt update && apt full-upgrade"),
    ];
  if (atLeast(version, "10.0"))
    return [warning(`${name} is newer than this provider knows.`, "Upgrade pulumi-proxmox.")];
  return [ok(name)];
}

/** Undefined if the login may not ask. */
async function isQuorate(pve: Pve): Promise<boolean | undefined> {
  try {
    const rows = await pve.get<{ type: string; quorate?: number }[]>("/cluster/status");
    const claimsIt = rows.every(({ type, quorate }) => type !== "cluster" || Number(quorate) === 1);
    // That claim outlives the node's corosync.
    return claimsIt && !deniesQuorum(await pve.get(HA_STATUS));
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

export async function checkQuorum(pve: Pve): Promise<Finding[]> {
  const nodes = await pve.getShared<NodeRow[]>("/nodes");
  if (nodes.length === 1) return [ok(`${nodes[0]?.node} is the only node`)];
  const offline = nodes.filter(({ status }) => status === "offline").map(({ node }) => node);
  const online = `${nodes.length - offline.length} of ${nodes.length} nodes are online`;
  const outages = offline.map((node) =>
    warning(
      `${node} is offline, so its guests cannot be changed, and a refresh leaves them as they were.`,
      "Start it, or check its cluster link: pvecm status",
    ),
  );
  const quorate = await isQuorate(pve);
  if (quorate === undefined)
    return [
      warning(`${online}, but reading the quorum takes Sys.Audit on /.`, "Run this on a node instead: pvecm status"),
      ...outages,
    ];
  if (quorate) return [ok(`The cluster has quorum; ${online}`), ...outages];
  return [
    problem(
      `The cluster has no quorum, and takes no changes; ${online}.`,
      "Bring more than half of the nodes back. `pvecm status` shows the votes.",
    ),
    ...outages,
  ];
}
