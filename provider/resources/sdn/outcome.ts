import { ApiError, type Pve, url } from "../../pve";
import { type Fault, SKIPPED_VNET, faultsOfReload, missingVnet, unreached } from "../network/faults";
import { indented } from "../network/node-file";

/** How far a node's clock may lag behind that of the node that ran the apply. */
const CLOCK_SKEW_S = 60;
const NODE_HEADING = /^(\S+): reloading network config$/;

/** The lines that the cluster-wide task logged while it was at each node. */
function linesByNode(log: readonly string[]): Map<string, string[]> {
  const sections = new Map<string, string[]>();
  let current: string[] = [];
  for (const line of log) {
    const node = NODE_HEADING.exec(line)?.[1];
    if (node) sections.set(node, (current = []));
    else if (!line.startsWith("TASK ")) current.push(line);
  }
  return sections;
}

/** The newest reload on a node. A login without Sys.Audit on the node sees none. */
async function latestReload(pve: Pve, node: string, since: number): Promise<string | undefined> {
  const filter = { source: "all", typefilter: "srvreload", userfilter: "root@pam", since };
  const tasks = await pve.get<{ upid: string; id?: string; starttime: number }[]>(url`/nodes/${node}/tasks`, filter);
  return tasks.filter(({ id }) => id === "networking").sort((a, b) => b.starttime - a.starttime)[0]?.upid;
}

/** The vnets that a node should have and lacks, by its own account. */
async function missingVnets(pve: Pve, node: string): Promise<Fault[]> {
  const zones = await pve.get<{ zone: string; status: string }[]>(url`/nodes/${node}/sdn/zones`);
  const faults = zones
    .filter(({ status }) => status === "error")
    .map(async ({ zone }) => {
      const vnets = await pve.get<{ vnet: string; statusmsg?: string }[]>(
        url`/nodes/${node}/sdn/zones/${zone}/content`,
      );
      // Its other complaints are about settings of links that exist.
      return vnets
        .filter(({ statusmsg }) => /not generated|\bmissing /.test(statusmsg ?? ""))
        .map(({ vnet, statusmsg }) => missingVnet(node, zone, vnet, `PVE reports "${statusmsg}"`));
    });
  return (await Promise.all(faults)).flat();
}

/** PVE's task ends with OK whatever happened on the nodes, so each node is asked what it has, and its log why. */
export async function faultsOnNodes(pve: Pve, upid: string, nodes: readonly string[]): Promise<Fault[]> {
  await pve.waitForTask(upid, { label: "applying SDN" });
  const logged = linesByNode(await pve.taskLog(upid));
  const startedAt = parseInt(upid.split(":")[4] ?? "", 16);

  async function faultsOn(node: string): Promise<Fault[]> {
    const lines = logged.get(node) ?? [];
    const reload = await latestReload(pve, node, startedAt - CLOCK_SKEW_S);
    const explained = reload === undefined ? [] : await faultsOfReload(pve, node, reload);
    const hasFailed = explained.some(({ kind }) => kind === "links" || kind === "dnsmasq");
    if (!hasFailed && lines.some((line) => /failed: exit code|^error\b/i.test(line) && !SKIPPED_VNET.test(line))) {
      return [unreached(node, `reloading the network of ${node} failed. The log of ${upid} says:\n${indented(lines)}`)];
    }
    if (reload === undefined)
      pve.warn(`Could not see how ${node} reloaded its network. Give the login Sys.Audit on /nodes/${node}.`);
    const missing = await missingVnets(pve, node).catch((error: Error) => {
      if (!(error instanceof ApiError)) throw error;
      pve.warn(`Could not see which vnets ${node} has: ${error.message}`);
      return [];
    });
    const vnetOf = (fault: Fault): string | undefined => (fault.kind === "vnet" ? fault.vnet : undefined);
    const others = missing.filter((fault) => !explained.map(vnetOf).includes(vnetOf(fault)));
    const wentWell = reload !== undefined && !hasFailed && !explained.some(({ kind }) => kind === "unsourced");
    if (!wentWell) return [...explained, ...others];
    // The node wrote these vnets and ifreload took them, which a status from ifquery alone does not outweigh.
    const [first] = others;
    if (first) pve.warn(`${first.message}\nThe reload logged no such fault. Check "ifquery -a -c" on ${node}.`);
    return explained;
  }
  return (await Promise.all(nodes.map(faultsOn))).flat();
}
