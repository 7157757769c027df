import { randomBytes, randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { callerFor } from "../access/permissions";
import { type PrivilegeTable, reportedPrivileges } from "../access/reported-privileges";
import { accessState, type AclEntry, newUser, splitTokenId, type Token } from "../access/store";
import { type Cluster, splitList } from "../core";
import { asText, at, type Part, type Replies, type Row, rowsIn, settingsIn } from "./format";
import { each } from "./reader";

const USERS = "/access/users?full=1";
const commentOf = ({ comment }: Row): { comment?: string } => (comment ? { comment: asText(comment) } : {});
const namesIn = (value: unknown): string[] => splitList(asText(value ?? ""));

function newToken({ privsep = 1, expire = 0, ...row }: Row): Token {
  return { secret: randomUUID(), privsep: Number(privsep), expire: Number(expire), ...commentOf(row) };
}

/**
 * Lets a user or a token into the copy, and gives its password or secret there. `privileges` is what the real cluster
 * reported for it. It counts where the ACL that could be read does not explain it.
 */
export function admit(cluster: Cluster, login: string, privileges?: unknown): string {
  const { users } = accessState(cluster);
  const { userid, tokenid } = splitTokenId(login);
  const user = users.get(userid) ?? newUser();
  users.set(userid, user);
  const token = tokenid === undefined ? undefined : (user.tokens.get(tokenid) ?? newToken({ privsep: 0 }));
  if (tokenid !== undefined && token) user.tokens.set(tokenid, token);

  const table = (privileges ?? {}) as PrivilegeTable;
  const derived = callerFor(cluster, login).privileges;
  const names = (held: object): string[] => Object.keys(held).sort();
  if (Object.entries(table).some(([path, held]) => !isDeepStrictEqual(names(held), names(derived(path))))) {
    reportedPrivileges(cluster).set(login, table);
  }
  return token?.secret ?? (user.password ??= randomBytes(12).toString("base64url"));
}

/** True for a login that was made in the copy itself: the secrets of the copied ones are random. */
export function knowsSecret(cluster: Cluster, login: string, secret: string): boolean {
  const { userid, tokenid } = splitTokenId(login);
  const user = accessState(cluster).users.get(userid);
  return secret === (tokenid === undefined ? user?.password : user?.tokens.get(tokenid)?.secret);
}

function loadUsers(cluster: Cluster, replies: Replies): void {
  const { users, groups } = accessState(cluster);
  for (const row of replies.rows("/access/groups")) groups.set(String(row.groupid), commentOf(row));
  for (const { userid, enable = 1, expire = 0, groups: memberships, tokens, ...details } of replies.rows(USERS)) {
    users.set(String(userid), {
      enable: Number(enable),
      expire: Number(expire),
      details: settingsIn(details, "realm-type"),
      groups: new Set(namesIn(memberships)),
      tokens: new Map(rowsIn(tokens).map((token) => [String(token.tokenid), newToken(token)])),
      password: users.get(String(userid))?.password,
    });
  }
}

function loadPools(cluster: Cluster, replies: Replies): void {
  const { pools } = accessState(cluster);
  for (const row of replies.rows("/pools")) {
    const members = rowsIn(replies.rows(at`/pools?poolid=${row.poolid}`)[0]?.members);
    pools.set(String(row.poolid), {
      ...commentOf(row),
      guests: new Set(members.flatMap(({ vmid }) => (vmid === undefined ? [] : [Number(vmid)]))),
      storages: new Set(members.flatMap(({ type, storage }) => (type === "storage" ? [String(storage)] : []))),
    });
  }
}

export const accessPart: Part = {
  read: (reader) =>
    Promise.all([
      reader.require("/access/permissions"),
      reader.get(USERS, "Users"),
      reader.get("/access/groups", "Groups"),
      reader.get("/access/roles", "Roles"),
      reader.get("/access/acl", "The ACL"),
      reader
        .rows("/pools", "Pools")
        .then((pools) => each(pools, ({ poolid }) => reader.get(at`/pools?poolid=${poolid}`, "Pools", String(poolid)))),
    ]),

  load(cluster, replies) {
    const state = accessState(cluster);
    loadUsers(cluster, replies);
    loadPools(cluster, replies);
    for (const { roleid, privs } of replies.rows("/access/roles")) {
      state.roles.set(String(roleid), new Set(namesIn(privs)));
    }
    state.acl = replies.rows("/access/acl").map((row) => ({ propagate: 1, ...settingsIn(row) }) as AclEntry);
    admit(cluster, replies.login, replies.get("/access/permissions"));
  },
};
