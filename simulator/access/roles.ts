import {
  anyUser,
  badParams,
  type Cluster,
  failure,
  flag,
  type Format,
  formatted,
  list,
  needs,
  required,
  route,
  splitList,
} from "../core";
import { roleName } from "./names";
import { allPrivileges, builtInRoles } from "./privileges";
import { accessState, type AccessState, dropAcl, editAccess } from "./store";

export function findRole({ roles }: AccessState, roleid: string): Set<string> {
  const role = roles.get(roleid);
  if (!role) throw failure(`role '${roleid}' does not exist`);
  return role;
}

function refuseBuiltIn(cluster: Cluster, roleid: string, action: string): void {
  if (builtInRoles(cluster.pve).has(roleid)) throw failure(`auto-generated role '${roleid}' cannot be ${action}`);
}

const privilege: Format = (name, pve) => (allPrivileges(pve).has(name) ? undefined : `invalid privilege '${name}'`);
const id = { roleid: required(formatted(roleName)) };
const settings = { ...id, privs: list(privilege) };
const allow = needs("/access", "Sys.Modify");

export const roleRoutes = [
  route("GET /access/roles", { allow: anyUser }, ({ cluster }) => {
    const builtIn = builtInRoles(cluster.pve);
    return [...accessState(cluster).roles].map(([roleid, privileges]) => ({
      roleid,
      privs: [...privileges].sort().join(","),
      special: Number(builtIn.has(roleid)),
    }));
  }),

  route("GET /access/roles/{roleid}", { params: id, allow: anyUser }, ({ cluster, params }) =>
    Object.fromEntries([...findRole(accessState(cluster), params.roleid)].map((name) => [name, 1])),
  ),

  route("POST /access/roles", { params: settings, allow }, ({ cluster, params }) => {
    if (/^pve/i.test(params.roleid))
      throw badParams({ roleid: "cannot use role ID starting with the (case-insensitive) 'PVE' namespace" });
    return editAccess(cluster, "create role", ({ roles }) => {
      if (roles.has(params.roleid)) throw failure(`role '${params.roleid}' already exists`);
      roles.set(params.roleid, new Set(splitList(params.privs)));
    });
  }),

  route(
    "PUT /access/roles/{roleid}",
    { params: { ...settings, append: flag({ requires: "privs" }) }, allow },
    ({ cluster, params }) => {
      refuseBuiltIn(cluster, params.roleid, "modified");
      return editAccess(cluster, "update role", (state) => {
        const role = findRole(state, params.roleid);
        state.roles.set(params.roleid, new Set([...(params.append ? role : []), ...splitList(params.privs)]));
      });
    },
  ),

  route("DELETE /access/roles/{roleid}", { params: id, allow }, ({ cluster, params }) => {
    refuseBuiltIn(cluster, params.roleid, "deleted");
    return editAccess(cluster, "delete role", (state) => {
      findRole(state, params.roleid);
      state.roles.delete(params.roleid);
      dropAcl(state, ({ roleid }) => roleid === params.roleid);
    });
  }),
];
