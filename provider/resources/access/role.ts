import { field, identifier, list, text } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { knownPrivileges, privilegeProblem } from "./privileges";
import { plainName } from "./types";

const BUILT_IN = /^(PVE|Administrator$|NoAccess$)/;

export const role = resource("access:Role", {
  description:
    "A named set of privileges, which an `Acl` grants. Deleting it also deletes the ACL entries that use it.",
  example: `const operator = new proxmox.access.Role("Operator", { privileges: ["VM.Audit", "VM.PowerMgmt"] });`,
  importId: "Operator",
  fields: {
    name: identifier("roleid", "The role's name. It must not start with `PVE`.", plainName),
    privileges: field(
      "privs",
      list(text, { separator: ",", unordered: true }),
      "Privileges such as `VM.Audit`, in any order.",
      {
        absent: [],
        unsetWith: "",
      },
    ),
  },
  api: (pve) => ({
    async read({ name }) {
      const found = await pve.getIfExists<object>(url`/access/roles/${name}`);
      return found && { privs: Object.keys(found).sort().join(",") };
    },
    async review({ inputs: { name = "", privileges = [] }, creating, plan, refuse }) {
      if (creating && /^pve/i.test(name)) {
        refuse(
          "name",
          `must not start with "${name.slice(0, 3)}", which PVE keeps for its own roles. An Acl can grant those by name.`,
        );
      } else if (BUILT_IN.test(name) && (creating || plan.changes.length > 0)) {
        refuse("name", "is one of PVE's own roles, which cannot be made or changed. Give yours another name.");
      }
      const known = await knownPrivileges(pve);
      for (const [index, privilege] of privileges.entries()) {
        const problem = privilegeProblem(privilege.trim(), known);
        if (problem) refuse(["privileges", index], problem);
      }
    },
    create: ({ name }, { set }) => pve.post("/access/roles", { roleid: name, ...set }),
    update: ({ name }, { set }) => pve.put(url`/access/roles/${name}`, set, { repeatable: true }),
    async delete({ name }) {
      if (BUILT_IN.test(name)) pve.warn(`${name} is one of PVE's own roles, so it stays.`);
      else await pve.delete(url`/access/roles/${name}`);
    },
    async list() {
      const roles = await pve.get<{ roleid: string; special?: number }[]>("/access/roles");
      return roles.map(({ roleid, special }) => ({ name: roleid, builtIn: Boolean(Number(special)) }));
    },
  }),
});
