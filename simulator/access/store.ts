import { randomBytes } from "node:crypto";
import { type Cluster, defineState, failure, prefixErrors, type Values } from "../core";
import { builtInRoles } from "./privileges";

export interface Token {
  secret: string;
  privsep: number;
  expire: number;
  comment?: string;
}

export interface User {
  enable: number;
  expire: number;
  /** Names, email, comment and keys. */
  details: Values;
  groups: Set<string>;
  tokens: Map<string, Token>;
  password?: string;
  /** The one-time code that a login must add, if the user has a second factor. */
  secondFactor?: string;
}

export interface AclEntry {
  path: string;
  type: "user" | "group" | "token";
  ugid: string;
  roleid: string;
  propagate: number;
}

export interface Pool {
  comment?: string;
  guests: Set<number>;
  storages: Set<string>;
}

export const newUser = (details: Values = {}): User => ({
  enable: 1,
  expire: 0,
  details,
  groups: new Set(),
  tokens: new Map(),
});

/** PVE's `user.cfg`. */
export const accessState = defineState((cluster) => ({
  users: new Map([["root@pam", newUser({ email: "root@lab.test" })]]),
  groups: new Map<string, { comment?: string }>(),
  roles: builtInRoles(cluster.pve),
  acl: [] as AclEntry[],
  pools: new Map<string, Pool>(),
  ticketKey: randomBytes(32),
}));

export type AccessState = ReturnType<typeof accessState>;

/** Changes `user.cfg` under its lock. Errors start with `what failed: `. */
export const editAccess = <T>(cluster: Cluster, what: string, edit: (state: AccessState) => T): Promise<T> =>
  prefixErrors(`${what} failed: `, () => cluster.locks.cfs("file-user_cfg", () => edit(accessState(cluster))));

export function findUser({ users }: AccessState, userid: string): User {
  const user = users.get(userid);
  if (!user) throw failure(`no such user ('${userid}')`);
  return user;
}

export function dropAcl(state: AccessState, doomed: (entry: AclEntry) => boolean): void {
  state.acl = state.acl.filter((entry) => !doomed(entry));
}

export function splitTokenId(id: string): { userid: string; tokenid?: string } {
  const [, userid = id, tokenid] = /^(.+)!([^!@]+)$/.exec(id) ?? [];
  return { userid, tokenid };
}
