import { flag, formatSize, list, objects, oneOf, output, setting, text } from "../fields";
import { defineFunction } from "../lifecycle";
import { url } from "../pve";
import { nodeName } from "../resources/common";
import { onlineNodeNames } from "../resources/shared/nodes";
import { FILE_CONTENT, GUEST_CONTENT } from "../resources/storage/definitions/types";

interface StorageStatus {
  storage: string;
  type: string;
  content: string;
  shared?: number;
  enabled?: number;
  active?: number;
  total?: number;
  used?: number;
  avail?: number;
}

const always = { always: true };

export const getStorages = defineFunction("index:getStorages", {
  description: "The storages that each node may use, by name and node, with their free space.",
  example: 'export const forDisks = proxmox.getStoragesOutput({ node: "pve1", content: "images" }).names;',
  args: {
    node: setting(nodeName, "Only this node's. Otherwise every online node is asked."),
    content: setting(oneOf(...GUEST_CONTENT, ...FILE_CONTENT), "Only those that hold this type of content."),
    shared: setting(flag, "Only the shared ones, or only the others."),
  },
  result: {
    names: output("names", list(text), "The name of each storage, once.", always),
    storages: output(
      "storages",
      objects("NodeStorage", {
        name: output("storage", text, "The storage's id.", always),
        node: output("node", text, "The node that these figures are from.", always),
        type: output("type", text, "PVE's name for its type, such as `lvmthin`.", always),
        content: output("content", list(text), "What it may hold.", always),
        shared: output("shared", flag, "Whether every node sees the same data.", always),
        active: output("active", flag, "Whether the node can reach it now.", always),
        size: output("total", text, "Its whole size.", always),
        used: output("used", text, "The size in use.", always),
        available: output("avail", text, "The size that is free.", always),
      }),
      "One entry for each storage on each node.",
      always,
    ),
  },
  async run({ pve }, { node: only, content, shared }) {
    const nodes = only ? [only] : await onlineNodeNames(pve);
    const lists = nodes.map(async (node) =>
      (await pve.getShared<StorageStatus[]>(url`/nodes/${node}/storage`, { content }))
        .filter((status) => status.enabled && (shared ?? Boolean(status.shared)) === Boolean(status.shared))
        .map((status) => ({
          name: status.storage,
          node,
          type: status.type,
          content: status.content.split(",").sort(),
          shared: Boolean(status.shared),
          active: Boolean(status.active),
          size: formatSize(status.total ?? 0),
          used: formatSize(status.used ?? 0),
          available: formatSize(status.avail ?? 0),
        })),
    );
    const storages = (await Promise.all(lists)).flat().sort((a, b) => a.name.localeCompare(b.name, "en"));
    return { names: [...new Set(storages.map(({ name }) => name))], storages };
  },
});
