import {
  allOf,
  anyUser,
  badParams,
  type Cluster,
  either,
  failure,
  flag,
  formats,
  formatted,
  int,
  list,
  required,
  route,
  splitList,
  text,
  type Values,
} from "../core";
import { inUsersRealm, managesUser, overNamedGroups, overUser, self } from "./guards";
import { groupName, keptText, realmOf, userid } from "./names";
import { realms } from "./realms";
import {
  accessState,
  type AccessState,
  dropAcl,
  editAccess,
  findUser,
  newUser,
  splitTokenId,
  type User,
} from "./store";
import { describeToken } from "./tokens";

const password = text({ minLength: 8, maxLength: 64 });
const settings = {
  userid,
  enable: flag(),
  expire: int(0),
  firstname: text({ maxLength: 1024 }),
  lastname: text({ maxLength: 1024 }),
  email: formatted(formats.emailOrEmpty, { maxLength: 254 }),
  comment: text({ maxLength: 2048 }),
  keys: text({ pattern: /[0-9a-zA-Z!=]{0,4096}/ }),
  groups: list(groupName),
};

function applySettings(state: AccessState, user: User, params: Values): void {
  const groups = splitList(params.groups);
  const unknown = groups.find((group) => !state.groups.has(group));
  if (unknown) throw failure(`no such group '${unknown}'`);
  if (params.groups !== undefined) user.groups = new Set([...(params.append ? user.groups : []), ...groups]);
  user.enable = Number(params.enable ?? user.enable);
  user.expire = Number(params.expire ?? user.expire);
  for (const key of ["firstname", "lastname", "comment", "keys"]) {
    if (params[key] !== undefined) user.details[key] = keptText(String(params[key]));
  }
  user.details.email = params.email ?? user.details.email;
}

function setPassword(cluster: Cluster, name: string, user: User, secret: string): void {
  const realm = realmOf(name);
  const type = realms(cluster).get(realm)?.type;
  if (!type) throw failure(`auth domain '${realm}' does not exist`);
  if (type === "pam" && name !== "root@pam")
    throw failure(`change password failed: user '${name.slice(0, -4)}' does not exist`);
  if (type !== "pam" && type !== "pve") throw failure(`can't set password on auth type '${String(type)}'`);
  user.password = secret;
}

const summary = ({ enable, expire, details }: User): object => ({ enable, expire, ...details });

export const userRoutes = [
  route(
    "GET /access/users",
    { params: { enabled: flag(), full: flag() }, allow: anyUser },
    ({ cluster, caller, params }) =>
      [...accessState(cluster).users]
        .filter(([name, user]) => name === caller.id || managesUser(caller, user, "User.Modify", "Sys.Audit"))
        .filter(([, { enable }]) => enable === (params.enabled ?? enable))
        .map(([name, user]) => {
          const tokens = [...user.tokens].map(([tokenid, token]) => ({ tokenid, ...describeToken(token) }));
          const more = params.full
            ? { groups: [...user.groups].sort().join(","), tokens: tokens.length > 0 ? tokens : null }
            : {};
          return { userid: name, "realm-type": realms(cluster).get(realmOf(name))?.type, ...summary(user), ...more };
        }),
  ),

  route(
    "GET /access/users/{userid}",
    { params: { userid }, allow: overUser("User.Modify", "Sys.Audit") },
    ({ cluster, params }) => {
      const user = findUser(accessState(cluster), params.userid);
      const tokens = [...user.tokens].map(([name, token]) => [name, describeToken(token)] as const);
      return {
        ...summary(user),
        groups: [...user.groups].sort(),
        tokens: tokens.length > 0 ? Object.fromEntries(tokens) : null,
      };
    },
  ),

  route(
    "POST /access/users",
    { params: { ...settings, password }, allow: allOf(inUsersRealm, overNamedGroups) },
    ({ cluster, params }) =>
      editAccess(cluster, "create user", (state) => {
        if (state.users.has(params.userid)) throw failure(`user '${params.userid}' already exists`);
        const user = newUser();
        if (params.password !== undefined) setPassword(cluster, params.userid, user, params.password);
        applySettings(state, user, { ...params, email: params.email || undefined });
        state.users.set(params.userid, user);
      }),
  ),

  route(
    "PUT /access/users/{userid}",
    {
      params: { ...settings, append: flag({ requires: "groups" }) },
      allow: allOf(overUser("User.Modify"), overNamedGroups),
    },
    ({ cluster, params }) =>
      editAccess(cluster, "update user", (state) => applySettings(state, findUser(state, params.userid), params)),
  ),

  route(
    "DELETE /access/users/{userid}",
    { params: { userid }, allow: allOf(inUsersRealm, overUser("User.Modify")) },
    ({ cluster, params }) =>
      editAccess(cluster, "delete user", (state) => {
        const { password } = state.users.get(params.userid) ?? {};
        state.users.delete(params.userid);
        dropAcl(state, ({ type, ugid }) => type !== "group" && splitTokenId(ugid).userid === params.userid);
        // PVE brings root back, bare, whenever it reads the file.
        if (params.userid === "root@pam")
          state.users.set(params.userid, { ...newUser({ expire: undefined }), password });
      }),
  ),

  route(
    "PUT /access/password",
    {
      params: { userid, password: required(password), "confirmation-password": text({ minLength: 5, maxLength: 64 }) },
      allow: either(self, allOf(inUsersRealm, overUser("User.Modify"))),
      login: "ticket",
    },
    ({ cluster, caller, params }) => {
      const state = accessState(cluster);
      const user = findUser(state, params.userid);
      const confirmation = params["confirmation-password"];
      if (!caller.isRoot && confirmation === undefined)
        throw badParams({ "confirmation-password": "password is required to modify user" });
      if (!caller.isRoot && confirmation !== findUser(state, caller.user).password)
        throw failure("invalid credentials");
      setPassword(cluster, params.userid, user, params.password);
    },
  ),
];
