import { oneOf, output, setting, text } from "../../fields";
import { resource } from "../../lifecycle";
import { ApiError, type Pve, atLeast, url } from "../../pve";
import { onEachNode } from "./common";
import { type OnNode, atCreate, diskTasks, oneDiskFields, refuseToErase, reviewOneDisk } from "./disks";
import { volumesAt, withTemporaryStorage } from "./temporary-storage";

interface Mount {
  path: string;
  /** By the file system's UUID. */
  device: string;
  type: string;
}

const NOUN = "file system";
const PARENT = "/mnt/pve/";
/** What a new ext4 uses at most. A new XFS uses up to 2% of its disk, so each file system is measured when it is made. */
const NEW_EXT4_BYTES = 3 * 2 ** 20;
/** The empty folders that a storage leaves behind. */
const LEFT_BEHIND_BYTES = 2 ** 20;
const VOLUMES_NAMED = 10;

const mountsOn = (pve: Pve, node: string): Promise<Mount[]> => pve.get(url`/nodes/${node}/disks/directory`);
const findMount = async (pve: Pve, { node, name }: OnNode): Promise<Mount | undefined> =>
  (await mountsOn(pve, node)).find(({ path }) => path === PARENT + name);

/** A measurement holds for one file system, and not for a later one of the same name. */
const usedWhenNew = ({ device }: Mount): string => `@used-when-new:${device}`;

async function lookInto(pve: Pve, node: string, { path }: Mount): Promise<{ volumes: string[]; used: number }> {
  const newer = atLeast((await pve.version()).version, "8.3") ? ",import" : "";
  const definition = {
    ...{ type: "dir", path, content: `images,rootdir,iso,vztmpl,backup,snippets${newer}` },
    ...{ is_mountpoint: "1", "create-base-path": false, "create-subdirs": false },
  };
  return withTemporaryStorage(pve, node, definition, async (storage) => ({
    volumes: await volumesAt(pve, storage),
    used: (await pve.get<{ used: number }>(`${storage}/status`)).used,
  }));
}

/** What wiping a file system would erase, in words. Undefined if it is empty. */
async function contentsOf(pve: Pve, node: string, mount: Mount, whenNew?: string): Promise<string | undefined> {
  const found = await lookInto(pve, node, mount).catch((error: unknown) => {
    if (error instanceof ApiError && error.reason.includes("not mounted")) return undefined;
    throw error;
  });
  if (!found) return "data that cannot be listed, as it is not mounted";
  const { volumes, used } = found;
  const more = volumes.length > VOLUMES_NAMED ? ` and ${volumes.length - VOLUMES_NAMED} more` : "";
  if (volumes.length > 0) return `the volumes ${volumes.sort().slice(0, VOLUMES_NAMED).join(", ")}${more}`;
  if (used <= Number(whenNew ?? NEW_EXT4_BYTES) + LEFT_BEHIND_BYTES) return undefined;
  const mebibytes = Math.round((used - Number(whenNew ?? 0)) / 2 ** 20);
  return `${mebibytes} MiB of files${whenNew === undefined ? " or of its own bookkeeping" : ""}`;
}

export const directory = resource("node:Directory", {
  description:
    "A file system on one of a node's disks, mounted under `/mnt/pve`. It takes only an unused disk, and is not deleted " +
    "while it holds data. To keep guests or backups on it, add a `storage.Directory`.",
  example: `const disk = new proxmox.node.Directory("backups", { node: "pve1", device: "/dev/sdb", fileSystem: "xfs" });
new proxmox.storage.Directory("backups", { path: disk.path, isMountPoint: "yes", content: ["backup"], nodes: [disk.node] });`,
  importId: "pve1/backups",
  fields: {
    ...oneDiskFields(NOUN),
    fileSystem: setting(oneOf("ext4", "xfs"), "Its type (`filesystem`). PVE takes `ext4` if it is omitted.", atCreate),
    path: output("@path", text, "Where it is mounted: the `path` of a `storage.Directory` on it.", { always: true }),
  },
  api: (pve) => ({
    async read(key) {
      const mount = await findMount(pve, key);
      return mount && { "@path": mount.path };
    },
    async create(key, { inputs: { device, fileSystem }, memo }) {
      await diskTasks(pve, "directory", NOUN).create(key, { device, filesystem: fileSystem });
      try {
        const mount = await findMount(pve, key);
        if (mount) memo[usedWhenNew(mount)] = String((await lookInto(pve, key.node, mount)).used);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        pve.warn(`Could not measure the empty file system, so deleting it may need eraseData. ${error.message}`);
      }
    },
    async delete(key, { inputs: { eraseData, wipeDisks = true }, memo }) {
      const mount = await findMount(pve, key);
      if (!mount) return;
      if (!eraseData) refuseToErase(NOUN, key, await contentsOf(pve, key.node, mount, memo[usedWhenNew(mount)]));
      await diskTasks(pve, "directory", NOUN).delete(key, { "cleanup-disks": wipeDisks });
    },
    list: () =>
      onEachNode(pve, async (node) =>
        // People also write such units by hand, for network shares.
        (await mountsOn(pve, node)).flatMap(({ path, device }) =>
          device.startsWith("/dev/") ? { name: path.slice(PARENT.length) } : [],
        ),
      ),
    async review(review) {
      if (review.inputs.name) review.predict("@path", PARENT + review.inputs.name);
      await reviewOneDisk(pve, review, NOUN, (key) => findMount(pve, key));
    },
  }),
});
