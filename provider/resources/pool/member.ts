import { scope } from "../../fields";
import { resource } from "../../lifecycle";
import { poolId, storageId, vmId } from "../common";
import { guestAsOwner } from "../guest";
import { type PoolReply, readPool } from "./pool";

export const poolMember = resource("index:PoolMember", {
  description:
    "Puts a storage, or a guest that this program does not manage, into a pool. " +
    "For a guest of this program, set its own `pool` instead.",
  example: `new proxmox.PoolMember("k8s-images", { pool: "k8s", storage: "local-lvm" });`,
  importId: "k8s/vm/100",
  owner: guestAsOwner,
  fields: {
    pool: scope("poolid", poolId, "The pool."),
    vmId: scope("vms", vmId, "The guest. Give this or `storage`.", { required: false }),
    storage: scope("storage", storageId, "The storage. Give this or `vmId`.", { required: false }),
  },
  id: {
    format: ({ pool, vmId, storage }) => (storage === undefined ? `${pool}/vm/${vmId}` : `${pool}/storage/${storage}`),
    parse(id) {
      const [, pool, kind, member = ""] = /^(.+)\/(vm|storage)\/([^/]+)$/.exec(id) ?? [];
      if (pool === undefined) return undefined;
      return kind === "vm" ? { pool, vmId: Number(member) } : { pool, storage: member };
    },
  },
  validate({ isStated, refuse }) {
    if (isStated("vmId") === isStated("storage")) refuse("vmId", "or storage must be given, but not both.");
  },
  api: (pve) => ({
    async read({ pool, vmId, storage }) {
      const members = (await readPool(pve, pool))?.members ?? [];
      return members.some((member) => (storage === undefined ? member.vmid === vmId : member.storage === storage))
        ? {}
        : undefined;
    },
    create: ({ pool, vmId, storage }) => pve.put("/pools", { poolid: pool, vms: vmId, storage }),
    delete: ({ pool, vmId, storage }) => pve.put("/pools", { poolid: pool, vms: vmId, storage, delete: true }),
    async list() {
      const pools = await Promise.all(
        (await pve.get<PoolReply[]>("/pools")).map(({ poolid }) => readPool(pve, poolid)),
      );
      const members = pools.flatMap((found) =>
        // A guest's own `pool` field already imports its membership. A storage is listed once for each node.
        (found?.members ?? []).map(({ vmid, storage }) => ({
          pool: found?.poolid ?? "",
          vmId: vmid,
          storage,
          builtIn: vmid !== undefined,
        })),
      );
      return [...new Map(members.map((member) => [JSON.stringify(member), member])).values()];
    },
  }),
});
