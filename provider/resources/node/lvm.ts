import { formatSize, output, scope, text } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { storageId } from "../common";
import { onEachNode } from "./common";
import { type OnNode, diskTasks, oneDiskFields, refuseToErase, reviewOneDisk } from "./disks";

interface VolumeGroup {
  name: string;
  size: number;
  /** Thin pools and their volumes count too. */
  lvcount: number;
}

interface ThinPool {
  lv: string;
  vg: string;
  lv_size: number;
}

const GROUP = "volume group";
const POOL = "thin pool";
/** PVE keeps back twice 1G for metadata, and 128M more. */
const THIN_POOL_OVERHEAD = 2 * 2 ** 30 + 128 * 2 ** 20;

const groupsOn = async (pve: Pve, node: string): Promise<VolumeGroup[]> =>
  (await pve.get<{ children: VolumeGroup[] }>(url`/nodes/${node}/disks/lvm`)).children;
const findGroup = async (pve: Pve, key: OnNode): Promise<VolumeGroup | undefined> =>
  (await groupsOn(pve, key.node)).find(({ name }) => name === key.name);

const poolsOn = (pve: Pve, node: string): Promise<ThinPool[]> => pve.get(url`/nodes/${node}/disks/lvmthin`);
const findPool = async (pve: Pve, { node, name, volumeGroup = name }: OnNode & { volumeGroup?: string }) =>
  (await poolsOn(pve, node)).find(({ lv, vg }) => lv === name && vg === volumeGroup);

async function inventoryOf(pve: Pve, node: string): Promise<{ groups: VolumeGroup[]; pools: ThinPool[] }> {
  const groups = await groupsOn(pve, node);
  return { groups, pools: groups.length > 0 ? await poolsOn(pve, node) : [] };
}

/** The installer's group, and those of Ceph's OSDs. */
const isBuiltIn = (group: string): boolean => group === "pve" || /^ceph-[0-9a-f-]{36}$/.test(group);

const logicalVolumes = (count: number): string => (count === 1 ? "a logical volume" : `${count} logical volumes`);
const listCommand = (group: string): string => `"lvs ${group}" on the node lists them`;

export const lvm = resource("node:Lvm", {
  description:
    "An LVM volume group on one of a node's disks. It takes only an unused disk, and is not deleted while it holds data. " +
    "To keep guests on it, add a `storage.Lvm`.",
  example: `const group = new proxmox.node.Lvm("bulk", { node: "pve1", device: "/dev/sdb" });
new proxmox.storage.Lvm("bulk", { volumeGroup: group.name, nodes: [group.node] });`,
  importId: "pve1/bulk",
  fields: { ...oneDiskFields(GROUP), size: output("@size", text, "Its size.") },
  api: (pve) => ({
    async read(key) {
      const group = await findGroup(pve, key);
      return group && { "@size": formatSize(group.size) };
    },
    create: (key, { inputs: { device } }) => diskTasks(pve, "lvm", GROUP).create(key, { device }),
    async delete(key, { inputs: { eraseData, wipeDisks = true } }) {
      const group = await findGroup(pve, key);
      if (!group) return;
      if (!eraseData && group.lvcount !== 0)
        refuseToErase(GROUP, key, `${logicalVolumes(group.lvcount)} (${listCommand(key.name)})`);
      await diskTasks(pve, "lvm", GROUP).delete(key, { "cleanup-disks": wipeDisks });
    },
    list: () =>
      onEachNode(pve, async (node) => {
        const { groups, pools } = await inventoryOf(pve, node);
        // A group that was made for its thin pool belongs to that resource.
        const own = groups.filter(({ name }) => !pools.some(({ lv, vg }) => lv === name && vg === name));
        return own.map(({ name }) => ({ name, builtIn: isBuiltIn(name) }));
      }),
    review: async (review) => void (await reviewOneDisk(pve, review, GROUP, (key) => findGroup(pve, key))),
  }),
});

export const lvmThin = resource("node:LvmThin", {
  description:
    "An LVM thin pool on one of a node's disks, in a volume group of the same name. It takes only an unused disk, and " +
    "is not deleted while it holds data. To keep guests on it, add a `storage.LvmThin`.",
  example: `const pool = new proxmox.node.LvmThin("fast", { node: "pve1", device: "/dev/sdb" });
new proxmox.storage.LvmThin("fast", { volumeGroup: pool.name, thinPool: pool.name, nodes: [pool.node] });`,
  importId: "pve1/fast",
  fields: {
    ...oneDiskFields(POOL),
    volumeGroup: scope(
      "volume-group",
      storageId,
      "Only for an imported pool whose group has another name than itself.",
      {
        required: false,
        imported: (raw, { name }) => raw !== name,
      },
    ),
    size: output("@size", text, "The room for data."),
  },
  id: {
    format: ({ node, name, volumeGroup = name }) => [node, ...new Set([volumeGroup, name])].join("/"),
    parse(id) {
      const [, node, volumeGroup, name] = /^([^/]+)\/(?:([^/]+)\/)?([^/]+)$/.exec(id) ?? [];
      return node && name ? { node, name, ...(volumeGroup && { volumeGroup }) } : undefined;
    },
  },
  api: (pve) => ({
    async read(key) {
      const pool = await findPool(pve, key);
      return pool && { "volume-group": pool.vg, "@size": formatSize(pool.lv_size) };
    },
    create: (key, { inputs: { device } }) => diskTasks(pve, "lvmthin", POOL).create(key, { device }),
    async delete(key, { inputs: { eraseData, wipeDisks = true } }) {
      const pool = await findPool(pve, key);
      if (!pool) return;
      if (!eraseData) {
        // A pool's usage is rounded to 0.01%, so only the count of volumes can prove it empty.
        const others = ((await findGroup(pve, { node: key.node, name: pool.vg }))?.lvcount ?? NaN) - 1;
        const contents = others > 0 ? `or shares its group with ${logicalVolumes(others)}` : "what PVE cannot count";
        if (others !== 0) refuseToErase(POOL, key, `${contents} (${listCommand(pool.vg)})`);
      }
      // A group of another name was not made with the pool, and stays.
      const params = { "volume-group": pool.vg, "cleanup-disks": wipeDisks && pool.vg === pool.lv };
      await diskTasks(pve, "lvmthin", POOL).delete(key, params);
    },
    list: () =>
      onEachNode(pve, async (node) =>
        (await inventoryOf(pve, node)).pools.map(({ lv, vg }) => ({
          name: lv,
          volumeGroup: vg,
          builtIn: isBuiltIn(vg),
        })),
      ),
    async review(review) {
      const { inputs, creating, refuse } = review;
      const { node, name, volumeGroup = name } = inputs;
      if (creating && name && volumeGroup !== name)
        refuse("volumeGroup", "cannot be chosen for a new pool: PVE names the group after it. Leave it out.");
      const disk = await reviewOneDisk(pve, review, POOL, (key) => findPool(pve, key));
      // PVE would make the group, fail at the pool, and leave the disk in use.
      if (disk && disk.size <= THIN_POOL_OVERHEAD)
        refuse(
          "device",
          `has ${formatSize(disk.size)}, and a thin pool's metadata alone takes over 2G. Use a larger one.`,
        );
      if (disk && node && name && (await findGroup(pve, { node, name })))
        refuse(
          "name",
          `is taken by a volume group on ${node}, and PVE makes a new group for the pool. Choose another.`,
        );
    },
  }),
});
