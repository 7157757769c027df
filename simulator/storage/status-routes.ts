import {
  anyUser,
  badParams,
  type Cluster,
  flag,
  formats,
  formatted,
  Hook,
  list,
  resourceRows,
  route,
  splitList,
} from "../core";
import { mayRead, maySee } from "./access";
import { contentType, storageId } from "./options";
import type { Storage } from "./storage";
import { storagesOf } from "./storages";
import { usedBytes } from "./volume";
import { volumesOf } from "./volumes";

interface Status {
  type: string;
  content: string;
  shared: number;
  enabled: number;
  active: number;
  total: number;
  used: number;
  avail: number;
}

/** What a file system holds beside its volumes. */
export const bytesBesideVolumes = new Hook<{ node: string; storage: Storage }, number>();

function statusOf(cluster: Cluster, node: string, storage: Storage): Status {
  const enabled = Number(storage.isEnabledOn(node));
  const active = storage.offline ? 0 : enabled;
  const volumes = active ? volumesOf(cluster).list(node, storage.id) : [];
  const beside = active ? bytesBesideVolumes.collect(cluster, { node, storage }) : [];
  const used = [...volumes.map(usedBytes), ...beside].reduce((sum, bytes) => sum + bytes, 0);
  const total = active * storage.capacity;
  const { type, content, shared } = storage;
  return {
    type,
    content: content.join(","),
    shared: Number(shared),
    enabled,
    active,
    total,
    used,
    avail: total - used,
  };
}

function formatsOf({ pve }: Cluster, { formats: supported, defaultFormat }: Storage): object {
  const format = [Object.fromEntries(supported.map((name) => [name, 1])), defaultFormat];
  return { format, ...(pve === 9 && { formats: { supported: supported.toSorted(), default: defaultFormat } }) };
}

function find(cluster: Cluster, id: string): Storage {
  const storage = storagesOf(cluster).find(id);
  if (!storage) throw badParams({ storage: "No such storage." });
  return storage;
}

const filters = {
  storage: storageId,
  content: list(contentType),
  enabled: flag(),
  target: formatted(formats.nodeName),
  format: flag(),
};

export const statusRoutes = [
  route(
    "GET /nodes/{node}/storage",
    { params: filters, allow: anyUser, daemon: true },
    ({ cluster, caller, node, params }) => {
      const { content, enabled, target = node } = params;
      const holdsWanted = (storage: Storage): boolean =>
        storage.isEnabledOn(node) && splitList(content).some((type) => storage.content.includes(type));
      return (params.storage ? [find(cluster, params.storage)] : storagesOf(cluster).all())
        .filter((storage) => maySee(caller, storage) && !(enabled && storage.options.disable))
        .filter((storage) => content === undefined || holdsWanted(storage))
        .filter((storage) => target === node || (storage.shared && storage.isOn(node) && storage.isOn(target)))
        .map((storage) => {
          const status = statusOf(cluster, node, storage);
          const usage = status.total > 0 && { used_fraction: status.used / status.total };
          return {
            storage: storage.id,
            ...status,
            ...usage,
            ...(params.format && status.enabled && formatsOf(cluster, storage)),
          };
        });
    },
  ),

  route(
    "GET /nodes/{node}/storage/{storage}/status",
    { params: { storage: storageId }, allow: mayRead, daemon: true },
    ({ cluster, node, params }) => statusOf(cluster, node, find(cluster, params.storage)),
  ),
];

resourceRows.on((cluster, caller) =>
  cluster.nodes.flatMap(({ name: node }) =>
    storagesOf(cluster)
      .all()
      .filter((storage) => storage.isEnabledOn(node) && caller.has(`/storage/${storage.id}`, "Datastore.Audit"))
      .map((storage) => {
        const { type: plugintype, content, shared, total, used } = statusOf(cluster, node, storage);
        const usage =
          cluster.hasFiguresOf(node) && !storage.offline
            ? { status: "available", disk: used, maxdisk: total }
            : { status: "unknown" };
        return {
          id: `storage/${node}/${storage.id}`,
          type: "storage",
          storage: storage.id,
          node,
          plugintype,
          content,
          shared,
          ...usage,
        };
      }),
  ),
);
