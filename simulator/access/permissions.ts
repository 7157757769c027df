import { Caller, type Cluster, type Privileges } from "../core";
import { privilegesAsReported } from "./reported-privileges";
import { accessState, type AccessState, type AclEntry, splitTokenId } from "./store";

/** Role names, each with whether it propagates. */
type Roles = Map<string, number>;

export const normalisePath = (path: string): string => `/${path.split("/").filter(Boolean).join("/")}`;

/** The deepest entries on the way to a path win, and at each level a user's own beat those of its groups. */
function rolesOnPath(state: AccessState, id: string, path: string): Roles {
  const groups = state.users.get(id)?.groups;
  const segments = path.split("/").filter(Boolean);
  let winners: AclEntry[] = [];
  for (let depth = 0; depth <= segments.length; depth++) {
    const level = `/${segments.slice(0, depth).join("/")}`;
    const entries = state.acl.filter((entry) => entry.path === level && (entry.propagate || depth === segments.length));
    const own = entries.filter(({ type, ugid }) => type !== "group" && ugid === id);
    const found = own.length > 0 ? own : entries.filter(({ type, ugid }) => type === "group" && groups?.has(ugid));
    if (found.length > 0) winners = found;
  }
  return new Map(winners.map(({ roleid, propagate }) => [roleid, propagate]));
}

function rolesWithPools(state: AccessState, id: string, path: string): Roles {
  const roles = rolesOnPath(state, id, path);
  const [, kind, member = ""] = /^\/(vms|storage)\/([^/]+)$/.exec(path) ?? [];
  for (const [poolid, { guests, storages }] of kind ? state.pools : []) {
    if (!(kind === "vms" ? guests.has(Number(member)) : storages.has(member))) continue;
    for (const role of rolesOnPath(state, id, `/pool/${poolid}`).keys()) if (!roles.has(role)) roles.set(role, 0);
  }
  return roles;
}

function granted(state: AccessState, id: string, path: string): Privileges {
  const roles: Roles = id === "root@pam" ? new Map([["Administrator", 1]]) : rolesWithPools(state, id, path);
  const privileges: Record<string, number> = {};
  for (const [role, propagate] of roles.has("NoAccess") ? [] : roles) {
    for (const privilege of state.roles.get(role) ?? []) privileges[privilege] ||= propagate;
  }
  return privileges;
}

/** A token with privilege separation has what both it and its user are granted. */
function privilegesOf(state: AccessState, id: string, path: string): Privileges {
  const { userid, tokenid } = splitTokenId(id);
  const ofUser = granted(state, userid, path);
  if (tokenid === undefined || state.users.get(userid)?.tokens.get(tokenid)?.privsep === 0) return ofUser;
  const shared = Object.entries(granted(state, id, path)).filter(([privilege]) => privilege in ofUser);
  return Object.fromEntries(shared.map(([privilege, propagate]) => [privilege, propagate && (ofUser[privilege] ?? 0)]));
}

export const callerFor = (cluster: Cluster, id: string): Caller =>
  new Caller(id, (sent) => {
    const path = normalisePath(sent);
    return privilegesAsReported(cluster, id, path) ?? privilegesOf(accessState(cluster), id, path);
  });
