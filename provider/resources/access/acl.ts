import { field, flag, restricted, scope, text, type ValueType } from "../../fields";
import { type Context, resource } from "../../lifecycle";
import { ApiError, grantAdvice, isMissing, type Params, type Pve, url } from "../../pve";
import { heldPrivileges, suggestion } from "./privileges";
import { plainName, tokenId, userName } from "./types";

interface Entry {
  path: string;
  roleid: string;
  type: "user" | "group" | "token";
  ugid: string;
  propagate?: number;
}

interface Grant {
  path: string;
  role: string;
  user?: string;
  group?: string;
  token?: string;
}

const ROUTE = "/access/acl";
const GRANTEES = ["user", "group", "token"] as const;
const PATH = /^\/(vms(\/[1-9]\d{2,})?|(access|mapping|nodes|pool|sdn|storage)(\/[\w.-]+)*)?$/;
/** Beside `Permissions.Modify`, these let a login manage the entries on one object. */
const ALLOCATORS: Record<string, string> = { vms: "VM.Allocate", storage: "Datastore.Allocate", pool: "Pool.Allocate" };

const normalise = (path: string): string => `/${path.trim().split("/").filter(Boolean).join("/")}`;
const aclPath: ValueType<string> = {
  ...restricted(
    text,
    (path) => path.includes("/") && PATH.test(normalise(path)),
    '"/", or a path under /access, /mapping, /nodes, /pool, /sdn, /storage or /vms, such as "/vms/100"',
  ),
  encode: normalise,
  canonical: normalise,
};

const idOf = ({ path, role, user, group, token }: Grant): string =>
  `${normalise(path)}:${role}:${user ?? group ?? token}`;
const grantOf = ({ path, roleid, type, ugid }: Entry): Grant => ({ path, role: roleid, [type]: ugid });
const paramsOf = ({ path, role, user, group, token }: Grant): Params => ({
  path: normalise(path),
  roles: role,
  users: user,
  groups: group,
  tokens: token,
});

/** PVE silently leaves out the entries that a login may not see, so their absence proves nothing by itself. */
async function requireSight(pve: Pve, path: string): Promise<void> {
  if (pve.principal === "root@pam" || (await heldPrivileges(pve, "/access")).includes("Sys.Audit")) return;
  const [, area = "", object] = path.split("/");
  const enough = ["Permissions.Modify", object && ALLOCATORS[area]];
  if ((await heldPrivileges(pve, path)).some((privilege) => enough.includes(privilege))) return;
  throw new ApiError({
    request: { method: "GET", path: ROUTE },
    status: 403,
    reason: `the ACL entries on ${path} are hidden from this login`,
    advice: grantAdvice(pve.principal, path, ["Permissions.Modify"]),
  });
}

async function whyNoRole(context: Context, role: string): Promise<string | undefined> {
  const existing = (await context.pve.getShared<{ roleid: string }[]>("/access/roles")).map(({ roleid }) => roleid);
  const roles = [...existing, ...context.planned("access:Role").map(({ name }) => String(name))];
  if (roles.includes(role)) return undefined;
  return `is ${role}, and no such role exists. ${suggestion(role, roles) ?? "If this program creates it, pass that resource's name output."}`;
}

const GRANTEE_KINDS = { user: ["access:User", "users"], group: ["access:Group", "groups"] } as const;

/** A realm that the run makes, changes or syncs may bring users and groups along. */
async function lacks({ pve, planned }: Context, grantee: keyof typeof GRANTEE_KINDS, id: string): Promise<boolean> {
  const [token, collection] = GRANTEE_KINDS[grantee];
  const realms = ["LdapRealm", "ActiveDirectoryRealm", "RealmSync"].flatMap((kind) => planned(`access:${kind}`));
  if (realms.length > 0 || planned(token).some(({ name = id }) => name === id)) return false;
  return pve.getShared(url`/access/${collection}/${id}`).then(() => false, isMissing);
}

export const acl = resource("access:Acl", {
  description:
    "Grants one role on one path to one user, group or token. It owns exactly that entry, and leaves the path's others alone.",
  example: `new proxmox.access.Acl("admins-everywhere", { path: "/", role: "Administrator", group: "admins" });`,
  importId: "/vms/100:PVEVMUser:ann@pve",
  fields: {
    path: scope("path", aclPath, "What the role applies to: `/`, `/vms/100`, `/pool/k8s`, `/storage/local` and so on."),
    role: scope("roles", plainName, "The role: one of yours, or one of PVE's such as `PVEVMUser`."),
    user: scope("users", userName, "The user. Give exactly one of `user`, `group` and `token`.", { required: false }),
    group: scope("groups", plainName, "The group.", { required: false }),
    token: scope("tokens", tokenId, "The token's full id: `ci@pve!deploy`.", { required: false }),
    propagate: field("propagate", flag, "Whether the role also applies below the path.", {
      absent: true,
      unsetWith: "1",
    }),
  },
  id: {
    format: idOf,
    parse(id) {
      const [, path, role, grantee] = /^([^:]+):([^:]+):([^:]+)$/.exec(id) ?? [];
      if (!path || !role || !grantee) return undefined;
      const type = /@[\w.-]+![\w.-]+$/.test(grantee) ? "token" : grantee.includes("@") ? "user" : "group";
      return { path, role, [type]: grantee };
    },
  },
  validate({ inputs, isStated, refuse }) {
    const [first, second] = GRANTEES.filter((name) => isStated(name));
    if (!first) refuse("user", "or group or token must be given.");
    if (second) refuse(second, `cannot stand beside ${first}. Declare one Acl for each.`);
    if (inputs.user === "root@pam")
      refuse("user", "is root@pam, who may do everything: PVE drops such entries. Leave this Acl out.");
  },
  api: (pve, context) => ({
    async read(grant) {
      const id = idOf(grant);
      const found = (await pve.getShared<Entry[]>(ROUTE)).find((entry) => idOf(grantOf(entry)) === id);
      if (!found) await requireSight(pve, normalise(grant.path));
      return found && { propagate: found.propagate };
    },
    async review({ inputs, creating, refuse }) {
      if (!creating || !context.preview) return;
      const problem = inputs.role && (await whyNoRole(context, inputs.role));
      if (problem) refuse("role", problem);
      for (const grantee of ["user", "group"] as const) {
        const id = inputs[grantee];
        if (id && (await lacks(context, grantee, id)))
          refuse(
            grantee,
            `is ${id}, and no such ${grantee} exists. If this program creates it, pass that resource's name output.`,
          );
      }
    },
    create: (grant, { set }) => pve.put(ROUTE, { ...paramsOf(grant), ...set }, { repeatable: true }),
    update: (grant, { set }) => pve.put(ROUTE, { ...paramsOf(grant), ...set }, { repeatable: true }),
    delete: (grant) => pve.put(ROUTE, { ...paramsOf(grant), delete: true }, { repeatable: true }),
    list: async () => (await pve.get<Entry[]>(ROUTE)).map(grantOf),
  }),
});
