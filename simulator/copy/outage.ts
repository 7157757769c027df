import type { Cluster } from "../core";
import { haManager } from "../ha";
import { type ClusterCopy, Replies } from "./format";
import { QDEVICE, takeOffline } from "./members";

/** Fencing, recovery and the start each take a round of HA's manager. */
const QUIET_ROUNDS = 4;

/** Takes nodes away from a copy, and waits until HA has recovered what it can. Each node has one vote. */
export async function failNodes(cluster: Cluster, copy: ClusterCopy, names: readonly string[]): Promise<void> {
  for (const name of names) takeOffline(cluster, name);
  const qdevice = Number(Object.keys(new Replies(copy).row(QDEVICE) ?? {}).length > 0);
  const votes = cluster.nodes.filter(({ online }) => online).length + qdevice;
  if (votes * 2 <= cluster.nodes.length + qdevice) cluster.quorate = false;

  haManager(cluster).wake();
  await cluster.sleep(QUIET_ROUNDS * cluster.duration("ha-round", 10_000));
  await cluster.tasks.idle();
}
