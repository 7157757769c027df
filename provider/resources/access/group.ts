import { identifier } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { comment, plainName } from "./types";

export const group = resource("access:Group", {
  description: "A group of users, to grant roles to. Users join it through their own `groups`.",
  example: `const admins = new proxmox.access.Group("admins", { comment: "May do everything" });`,
  importId: "admins",
  fields: {
    name: identifier("groupid", "The group's name.", plainName),
    comment,
  },
  api: (pve) => ({
    async read({ name }) {
      const found = await pve.getIfExists<{ comment?: string }>(url`/access/groups/${name}`);
      return found && { comment: found.comment };
    },
    create: ({ name }, { set }) => pve.post("/access/groups", { groupid: name, ...set }),
    update: ({ name }, { set }) => pve.put(url`/access/groups/${name}`, set, { repeatable: true }),
    delete: ({ name }) => pve.delete(url`/access/groups/${name}`),
    list: async () =>
      (await pve.get<{ groupid: string }[]>("/access/groups")).map(({ groupid }) => ({ name: groupid })),
  }),
});
