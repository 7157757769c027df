import { field, identifier } from "../../fields";
import { resource } from "../../lifecycle";
import type { Pve } from "../../pve";
import { prose } from "../access/types";
import { poolId } from "../common";
import { lacksPool } from "../shared/planned";

export interface PoolReply {
  poolid: string;
  comment?: string;
  members?: { type: string; vmid?: number; storage?: string }[];
}

/** Nested pools can only be named in the query. */
export const readPool = async (pve: Pve, poolid: string): Promise<PoolReply | undefined> =>
  (await pve.getIfExists<PoolReply[]>("/pools", { poolid }))?.[0];

export const pool = resource("index:Pool", {
  description: "A group of guests and storages, on which permissions can be granted as one.",
  example: `const pool = new proxmox.Pool("k8s", { comment: "Kubernetes nodes" });`,
  importId: "k8s",
  fields: {
    name: identifier("poolid", "The pool's name; `parent/child` nests it.", poolId),
    comment: field("comment", prose(), "Free text.", { unsetWith: "" }),
  },
  api: (pve, context) => ({
    async review({ inputs: { name = "" }, creating, refuse }) {
      const parent = /^(.+)\/[^/]+$/.exec(name)?.[1];
      if (parent && creating && context.preview && (await lacksPool(context, parent)))
        refuse(
          "name",
          `nests it in "${parent}", which does not exist. Declare that pool too, and use its name output here.`,
        );
    },
    async read({ name }) {
      const found = await readPool(pve, name);
      return found && { comment: found.comment };
    },
    create: ({ name }, { set }) => pve.post("/pools", { poolid: name, ...set }),
    update: ({ name }, { set }) => pve.put("/pools", { poolid: name, ...set }, { repeatable: true }),
    delete: ({ name }) => pve.delete("/pools", { poolid: name }),
    list: async () => (await pve.get<PoolReply[]>("/pools")).map(({ poolid }) => ({ name: poolid })),
  }),
});
