import { haManager } from "../ha";
import { guestOf, haResources, requestedState } from "../ha/config";
import { asText, type Part } from "./format";

const STATUS = "/cluster/ha/status/current";

/** The manager starts where the real one was, so that it does nothing of its own accord. */
export const haPart: Part = {
  read: (reader) => reader.get(STATUS, "HA's status"),

  load(cluster, replies) {
    const manager = haManager(cluster);
    const rows = replies.rows(STATUS);
    for (const { type, node, status } of rows) {
      if (type === "master" && cluster.findNode(asText(node))) manager.master = asText(node);
      if (type === "lrm" && asText(status).includes("maintenance")) manager.inMaintenance.add(asText(node));
      if (type === "lrm" && /\bactive\b/.test(asText(status))) manager.activeAgents.add(asText(node));
    }
    for (const [sid, resource] of haResources(cluster)) {
      const guest = guestOf(cluster, sid);
      if (!guest || requestedState(resource) === "ignored") continue;
      const running = guest.process !== undefined;
      const hasFailed = rows.some((row) => row.sid === sid && row.state === "error");
      const state = hasFailed ? "error" : running ? "started" : "stopped";
      manager.services.set(sid, { state, running, node: guest.node, failedNodes: [] });
    }
  },
};
