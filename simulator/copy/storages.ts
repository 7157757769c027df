import { type Cluster, errorText } from "../core";
import { storagesOf, type TypeName, volumesOf } from "../storage";
import { Storage, type StorageOptions } from "../storage/storage";
import { STORAGE_TYPES } from "../storage/types";
import { usedBytes } from "../storage/volume";
import { asText, at, type Part, type Replies, type Row, rowsIn, settingsIn } from "./format";
import { each, type Reader } from "./reader";

const WHAT = "Storages' contents";
export const contentPath = (node: string, storage: unknown): string => at`/nodes/${node}/storage/${storage}/content`;

async function readContent(reader: Reader, node: string, storage: string): Promise<void> {
  const path = contentPath(node, storage);
  const images = (await reader.rows(path, WHAT, `${storage} on ${node}`)).filter(({ content }) => content === "import");
  // The list gives the length of an image's file, and only its own entry the size of the disk in it.
  await each(images, ({ volid }) => reader.require(path + at`/${volid}`).catch(() => undefined));
}

function define(cluster: Cluster, replies: Replies, { storage, type, ...row }: Row): void {
  const [id, plugin] = [asText(storage), asText(type)];
  const options = settingsIn(row) as StorageOptions;
  if (Object.hasOwn(STORAGE_TYPES, plugin)) {
    if (new Storage(id, plugin as TypeName, {}).traits.alwaysShared) delete options.shared;
    storagesOf(cluster).put(new Storage(id, plugin as TypeName, options));
  } else {
    const standIn = options.path ? "dir" : "lvmthin";
    storagesOf(cluster).add(id, standIn, options);
    replies.gaps.push(`Storage ${id}: the simulator lacks the type ${plugin}, and takes it for ${standIn}`);
  }
}

/** A pool names its storages, also those that the login may not see. */
function addPoolMembers(cluster: Cluster, replies: Replies): void {
  const pools = replies.matching("/pools?poolid={poolid}").flatMap(({ data }) => rowsIn(data));
  for (const { type, storage, plugintype, content } of pools.flatMap(({ members }) => rowsIn(members))) {
    if (type !== "storage" || storagesOf(cluster).find(asText(storage))) continue;
    const plugin = Object.hasOwn(STORAGE_TYPES, asText(plugintype)) ? (plugintype as TypeName) : "dir";
    storagesOf(cluster).add(asText(storage), plugin, settingsIn({ content: content ?? null }) as StorageOptions);
  }
}

function loadVolumes(cluster: Cluster, replies: Replies, node: string, path: string): void {
  const isLinked = ({ volid }: Row): number => Number(/base(vol)?-[^/]+\//.test(asText(volid)));
  const failures: string[] = [];
  for (const row of replies.rows(path).sort((a, b) => isLinked(a) - isLinked(b))) {
    const inside = replies.row(path + at`/${row.volid}`)?.size;
    try {
      const volume = volumesOf(cluster).add(node, asText(row.volid), {
        size: Number(inside ?? row.size ?? 0),
        fileSize: inside === undefined ? undefined : Number(row.size),
        used: typeof row.used === "number" ? row.used : undefined,
        notes: typeof row.notes === "string" ? row.notes : undefined,
        protected: Boolean(row.protected),
      });
      if (row.ctime !== undefined) volume.ctime = Number(row.ctime);
    } catch (error) {
      failures.push(errorText(error).trim());
    }
  }
  if (failures.length > 0) replies.gaps.push(`${failures.length} of the volumes in ${path}: ${failures[0]}`);
}

/** The simulator has one capacity for each storage. It is set so that the roomiest node has as much free as it does. */
function loadCapacity(cluster: Cluster, replies: Replies, storage: Storage): void {
  const capacities = cluster.nodes.flatMap(({ name }) => {
    const { avail, active } = replies.rows(at`/nodes/${name}/storage`).find((row) => row.storage === storage.id) ?? {};
    const volumes = volumesOf(cluster).list(name, storage.id);
    return active ? [volumes.reduce((sum, volume) => sum + usedBytes(volume), Number(avail ?? 0))] : [];
  });
  if (capacities.length > 0) storage.capacity = Math.max(...capacities);
}

export const storagesPart: Part = {
  async read(reader) {
    const definitions = rowsIn(await reader.require("/storage"));
    const states = await Promise.all(
      reader.nodes.map(async (node) => ({ node, rows: await reader.rows(at`/nodes/${node}/storage`, WHAT, node) })),
    );
    await each(definitions, ({ storage, shared }) => {
      const id = asText(storage);
      const serving = states.filter(({ node, rows }) => {
        const { enabled, active } = rows.find((row) => row.storage === id) ?? {};
        if (enabled && !active) reader.note(WHAT, "not active, but usable in the copy", `${id} on ${node}`);
        return active;
      });
      return each(shared ? serving.slice(0, 1) : serving, ({ node }) => readContent(reader, node, id));
    });
  },

  load(cluster, replies) {
    const [storages, volumes] = [storagesOf(cluster), volumesOf(cluster)];
    for (const volume of volumes.all()) volumes.remove(volume);
    for (const { id } of storages.all()) storages.remove(id);
    for (const row of replies.rows("/storage")) define(cluster, replies, row);
    addPoolMembers(cluster, replies);
    for (const { path, params } of replies.matching("/nodes/{node}/storage/{storage}/content")) {
      loadVolumes(cluster, replies, params.node ?? "", path);
    }
    for (const storage of storages.all()) loadCapacity(cluster, replies, storage);
  },
};
