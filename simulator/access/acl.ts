import {
  anyUser,
  badParams,
  type Caller,
  failure,
  flag,
  list,
  type Permission,
  required,
  route,
  splitList,
  text,
} from "../core";
import { privilegesToShare, requireSharing } from "./guards";
import { groupName, roleName, tokenName, userName } from "./names";
import { callerFor, normalisePath } from "./permissions";
import { findRole } from "./roles";
import { reportedPrivileges } from "./reported-privileges";
import { accessState, type AccessState, type AclEntry, dropAcl, editAccess, findUser, splitTokenId } from "./store";

type Grantee = Pick<AclEntry, "type" | "ugid">;

const NAME = "/[\\w.-]+";
const KNOWN_PATH = new RegExp(
  `^/(|access(/(groups|realm)(${NAME})?)?|(nodes|storage)(${NAME})?|pool(${NAME}){0,3}|mapping(${NAME}){0,2}|vms(/[1-9]\\d{2,})?` +
    `|sdn(/(controllers|dns|fabrics|ipams|prefix-lists|route-maps)(${NAME})?|/zones(${NAME}(${NAME}(/[1-9]\\d{0,3})?)?)?)?)$`,
);
const TOP_PATHS = ["/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"];

const withAncestors = (path: string): string[] =>
  path.split("/").map((_, depth, segments) => segments.slice(0, depth + 1).join("/") || "/");

function requireGrantee(state: AccessState, { type, ugid }: Grantee): void {
  const { userid, tokenid = "" } = splitTokenId(ugid);
  if (type !== "token") {
    if (!(type === "user" ? state.users : state.groups).has(ugid)) throw failure(`${type} '${ugid}' does not exist`);
  } else if (!findUser(state, userid).tokens.has(tokenid)) {
    throw failure(`no such token '${tokenid}' for user '${userid}'`);
  }
}

/** Without `Permissions.Modify`, people may hand out only what they hold. */
function refuseEscalation(caller: Caller, path: string, roleid: string, role: Set<string>, verb: string): void {
  if (caller.has(path, "Permissions.Modify") || (roleid !== "NoAccess" && caller.has(path, ...role))) return;
  throw badParams({
    role: `Cannot ${verb} role '${roleid}' - requires 'Permissions.Modify' or superset of privileges.`,
  });
}

const change = {
  path: required(text()),
  roles: required(list(roleName)),
  users: list(userName),
  groups: list(groupName),
  tokens: list(tokenName),
  propagate: flag(),
  delete: flag(),
};
const mayShare: Permission = ({ caller, params }) => requireSharing(caller, String(params.path));

export const aclRoutes = [
  route("GET /access/acl", { allow: anyUser }, ({ cluster, caller }) =>
    accessState(cluster).acl.filter(
      ({ path }) => caller.has("/access", "Sys.Audit") || caller.hasAny(path, ...privilegesToShare(path)),
    ),
  ),

  route("PUT /access/acl", { params: change, allow: mayShare }, ({ cluster, caller, params }) => {
    const path = normalisePath(params.path);
    const grantees = (["group", "user", "token"] as const).flatMap((type) =>
      splitList(params[`${type}s`]).map((ugid) => ({ type, ugid })),
    );
    const nobody = "either 'users', 'groups' or 'tokens' is required.";
    if (grantees.length === 0) throw badParams({ users: nobody, groups: nobody, tokens: nobody });
    if (!params.delete && !KNOWN_PATH.test(path)) throw badParams({ path: `invalid ACL path '${params.path}'` });
    return editAccess(cluster, "ACL update", (state) => {
      const entries = splitList(params.roles).flatMap((roleid) => {
        refuseEscalation(caller, path, roleid, findRole(state, roleid), params.delete ? "remove" : "add");
        grantees.forEach((grantee) => requireGrantee(state, grantee));
        return grantees.map((grantee) => ({ ...grantee, path, roleid, propagate: params.propagate ?? 1 }));
      });
      for (const entry of entries) {
        dropAcl(state, (old) => (["path", "type", "ugid", "roleid"] as const).every((key) => old[key] === entry[key]));
        if (!params.delete && entry.ugid !== "root@pam") state.acl.push(entry);
      }
    });
  }),

  route(
    "GET /access/permissions",
    { params: { userid: text(), path: text() }, allow: anyUser },
    ({ cluster, caller, params }) => {
      const { userid = caller.id } = params;
      if (![userid, splitTokenId(userid).userid].includes(caller.id)) caller.require("/access", "Sys.Audit");
      const { privileges } = callerFor(cluster, userid);
      if (params.path !== undefined) return { [params.path]: privileges(params.path) };
      const { acl, pools } = accessState(cluster);
      const members = [...pools.values()].flatMap(({ guests, storages }) => [
        ...[...guests].map((vmid) => `/vms/${vmid}`),
        ...[...storages].map((storage) => `/storage/${storage}`),
      ]);
      const reported = Object.keys(reportedPrivileges(cluster).get(userid) ?? {});
      const held = [...TOP_PATHS, ...acl.flatMap(({ path }) => withAncestors(path)), ...members, ...reported].map(
        (path) => [path, privileges(path)] as const,
      );
      return Object.fromEntries(held.filter(([, names]) => Object.keys(names).length > 0));
    },
  ),
];
