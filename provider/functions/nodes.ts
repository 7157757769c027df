import { flag, formatSize, int, list, objects, output, text } from "../fields";
import { defineFunction } from "../lifecycle";
import { nodesInMaintenance } from "../resources/shared/ha-status";
import { isOnline, listNodes } from "../resources/shared/nodes";

const always = { always: true };

export const getNodes = defineFunction("index:getNodes", {
  description: "The nodes of the cluster, in the order of their names.",
  example: "export const firstNode = proxmox.getNodesOutput().names[0];",
  args: {},
  result: {
    names: output("names", list(text), "The name of every node, online or not.", always),
    nodes: output(
      "nodes",
      objects("Node", {
        name: output("node", text, "The node's name.", always),
        online: output("status", flag, "Whether the cluster can reach it.", always),
        maintenance: output(
          "status",
          flag,
          "Whether it is in HA maintenance mode. Unset if the login lacks Sys.Audit on `/`.",
        ),
        cpus: output("maxcpu", int(), "Its logical CPUs."),
        memory: output("maxmem", text, "Its memory, as a size."),
        fingerprint: output("ssl_fingerprint", text, "The SHA-256 fingerprint of its certificate."),
      }),
      "Every node.",
      always,
    ),
  },
  async run({ pve }) {
    const [listed, inMaintenance] = await Promise.all([listNodes(pve), nodesInMaintenance(pve)]);
    const nodes = listed.map(({ node, status, maxcpu, maxmem, ssl_fingerprint }) => ({
      name: node,
      online: isOnline({ status }),
      maintenance: inMaintenance?.includes(node),
      cpus: maxcpu,
      memory: maxmem === undefined ? undefined : formatSize(maxmem),
      fingerprint: ssl_fingerprint,
    }));
    return { names: nodes.map(({ name }) => name), nodes };
  },
});
