import { type Pve, TaskError, url } from "../../pve";
import { indented } from "../network/node-file";
import { hiddenFailure } from "../network/reload-log";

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

/** PVE's task ends with OK whatever happened on the nodes, so each node's own task is looked at. */
export async function failuresOnNodes(
  pve: Pve,
  upid: string,
  nodes: readonly string[],
  subjects: readonly string[],
): Promise<string[]> {
  await pve.waitForTask(upid, { label: "applying SDN" });
  const logged = linesByNode(await pve.taskLog(upid));
  const startedAt = parseInt(upid.split(":")[4] ?? "", 16);

  async function failureOn(node: string): Promise<string | undefined> {
    const lines = logged.get(node) ?? [];
    if (lines.some((line) => /failed: exit code|^error\b/i.test(line))) {
      return `reloading the network of ${node} failed. The log of ${upid} says:\n${indented(lines)}`;
    }
    const reload = await latestReload(pve, node, startedAt - CLOCK_SKEW_S);
    if (reload === undefined) {
      pve.warn(`Could not see whether ${node} reloaded its network. Give the login Sys.Audit on /nodes/${node}.`);
      return undefined;
    }
    try {
      await pve.waitForTask(reload, { label: `reloading the network of ${node}` });
    } catch (error) {
      if (error instanceof TaskError) return error.message;
      throw error;
    }
    return hiddenFailure(pve, node, reload, subjects);
  }
  return (await Promise.all(nodes.map(failureOn))).flatMap((failure) => failure ?? []);
}
