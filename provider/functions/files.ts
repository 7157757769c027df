import { flag, formatSize, int, list, objects, oneOf, output, setting, text } from "../fields";
import { defineFunction } from "../lifecycle";
import { nodeName, storageId } from "../resources/common";
import { listContent } from "../resources/storage/content";
import { FILE_CONTENT, GUEST_CONTENT } from "../resources/storage/definitions/types";
import { allPlaces } from "../resources/storage/placement";

const always = { always: true };

function matcher(pattern: string): RegExp {
  const literals = pattern.split("*").map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s");
}

export const getFiles = defineFunction("index:getFiles", {
  description: "The files on the storages, by storage, node and name. Those of a shared storage are listed once.",
  example: `export const template = proxmox.getFilesOutput({
  node: "pve1",
  content: "vztmpl",
  name: "debian-13-*",
  mostRecent: true,
}).volumeIds[0];`,
  args: {
    node: setting(nodeName, "Only what this node can reach. Otherwise every online node is asked."),
    storage: setting(storageId, "Only this storage."),
    content: setting(
      oneOf(...FILE_CONTENT, ...GUEST_CONTENT),
      "Only this type of content. Guests' volumes are listed only if it names them.",
    ),
    name: setting(text, "Only files of this name, in which `*` stands for any text."),
    mostRecent: setting(flag, "Only the newest file that fits. It is then an error if none does."),
  },
  result: {
    volumeIds: output("volumeIds", list(text, { repeated: true }), "The id of each file.", always),
    files: output(
      "files",
      objects("StoredFile", {
        volumeId: output("volid", text, "The id by which guests refer to it.", always),
        name: output("name", text, "Its name, without storage and folder.", always),
        node: output("node", text, "The node that listed it.", always),
        storage: output("storage", text, "Its storage.", always),
        content: output("content", text, "Its type of content.", always),
        format: output("format", text, "Its format, such as `qcow2` or `tzst`.", always),
        size: output("size", text, "Its size.", always),
        createdAt: output("ctime", text, "When it was made, in ISO 8601."),
        vmId: output("vmid", int(), "The guest that a backup or a volume belongs to."),
        notes: output("notes", text, "A backup's notes."),
      }),
      "The files.",
      always,
    ),
  },
  async run({ pve }, { node, storage, content, name = "*", mostRecent }) {
    const types = content ? [content] : FILE_CONTENT;
    const lists = (await allPlaces(pve, types, { node, storage })).map(async (place) =>
      (await listContent(pve, place, content)).map((entry) => ({
        volumeId: entry.volid,
        name: entry.volid.replace(/^[^:]*:(\w+\/)?/, ""),
        node: place.node,
        storage: place.storage.storage,
        content: entry.content ?? "",
        format: entry.format,
        size: formatSize(entry.size ?? entry["approximate-size"] ?? 0),
        createdAt: entry.ctime ? new Date(entry.ctime * 1000).toISOString() : undefined,
        vmId: entry.vmid,
        notes: entry.notes,
      })),
    );
    const wanted = matcher(name);
    const fitting = (await Promise.all(lists))
      .flat()
      .filter((file) => types.includes(file.content) && wanted.test(file.name));
    if (mostRecent && fitting.length === 0)
      throw new Error(`No file fits "${name}". Call getFiles without name and mostRecent to see what there is.`);
    const files = mostRecent
      ? fitting.toSorted((a, b) => (a.createdAt ?? "").localeCompare(b.createdAt ?? "")).slice(-1)
      : fitting;
    return { volumeIds: [...new Set(files.map(({ volumeId }) => volumeId))], files };
  },
});
