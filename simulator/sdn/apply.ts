import { randomUUID } from "node:crypto";
import { type Call, type Cluster, failure, flag, needs, route, type Task } from "../core";
import { reloadNetwork } from "../network/reload";
import { lockToken, writingSdn } from "./kind";
import { hasPendingChanges } from "./pending";
import { sdnOf } from "./store";

const allow = needs("/sdn", "SDN.Allocate");
const releasing = { ...lockToken, "release-lock": flag({ only: 9 }) };

/** PVE documents a default of 1 for `release-lock`, but does not apply it. */
function releaseIfAsked({ cluster, params }: Call): void {
  if (params["lock-token"] && params["release-lock"]) sdnOf(cluster).lockToken = undefined;
}

/** Ends with OK whatever happens on the nodes. Each reload is a task of root's, on its node. */
async function reloadAll(cluster: Cluster, task: Task): Promise<void> {
  for (const { name, online, address } of cluster.nodes) {
    task.log(`${name}: reloading network config`);
    await task.spend("reloadnetworkall", 500);
    if (online) {
      const identity = { node: name, type: "srvreload", id: "networking", user: "root@pam" };
      await cluster.tasks.start(identity, (reload) => reloadNetwork(cluster, reload)).done;
    } else {
      task.log(`ssh: connect to host ${address} port 22: No route to host`);
      task.log(`command 'pvesh set /nodes/${name}/network' failed: exit code 255`);
    }
  }
}

export const applyRoutes = [
  route("PUT /cluster/sdn", { params: releasing, allow }, async (call) => {
    const sdn = sdnOf(call.cluster);
    await writingSdn(call, "could not commit SDN config", () => {
      sdn.running = structuredClone(sdn.staged);
      sdn.applies += 1;
      releaseIfAsked(call);
    });
    return call.task("reloadnetworkall", "", (task) => reloadAll(call.cluster, task));
  }),

  route("POST /cluster/sdn/rollback", { params: releasing, allow, only: 9 }, (call) =>
    writingSdn(call, "could not rollback SDN configuration", () => {
      const sdn = sdnOf(call.cluster);
      sdn.staged = structuredClone(sdn.running);
      releaseIfAsked(call);
    }),
  ),

  route("POST /cluster/sdn/lock", { params: { "allow-pending": flag() }, allow, only: 9 }, (call) =>
    writingSdn(call, "could not acquire lock for SDN config", () => {
      const sdn = sdnOf(call.cluster);
      if (!call.params["allow-pending"] && hasPendingChanges(sdn)) {
        throw failure("configuration has pending changes at /usr/share/perl5/PVE/API2/Network/SDN.pm line 150.");
      }
      return (sdn.lockToken = randomUUID());
    }),
  ),

  route("DELETE /cluster/sdn/lock", { params: { ...lockToken, force: flag() }, allow, only: 9 }, (call) => {
    const release = (): void => (sdnOf(call.cluster).lockToken = undefined);
    return call.params.force ? release() : writingSdn(call, "could not release lock", release);
  }),
];
