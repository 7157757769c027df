import { type Caller, either, forbidden, type Permission, splitList } from "../core";
import { realmOf } from "./names";
import { normalisePath } from "./permissions";
import { accessState, findUser, type User } from "./store";

export const managesUser = (caller: Caller, user: User, ...privileges: string[]): boolean =>
  ["", ...user.groups].some((group) => caller.hasAny(`/access/groups/${group}`, ...privileges));

/** Needs one of the privileges on all groups, or on one that the user is in. */
export const overUser =
  (...privileges: string[]): Permission =>
  ({ cluster, caller, params }) => {
    if (!managesUser(caller, findUser(accessState(cluster), String(params.userid)), ...privileges)) throw forbidden();
  };

export const overNamedGroups: Permission = ({ caller, params }) => {
  if (caller.has("/access/groups", "User.Modify")) return;
  const groups = splitList(params.groups);
  if (groups.length === 0) throw forbidden("/access/groups, User.Modify");
  for (const group of groups) caller.require(`/access/groups/${group}`, "User.Modify");
};

export const inUsersRealm: Permission = ({ caller, params }) =>
  caller.require(`/access/realm/${realmOf(String(params.userid))}`, "Realm.AllocateUser");

export const self: Permission = ({ caller, params }) => {
  if (caller.id !== params.userid) throw forbidden();
};

export const overTokens = either(self, overUser("User.Modify"));

const ALLOCATORS: [RegExp, string][] = [
  [/^\/storage\/./, "Datastore.Allocate"],
  [/^\/vms\/./, "VM.Allocate"],
  [/^\/pool\/./, "Pool.Allocate"],
];

/** Any one of these lets someone hand out rights on a path. */
export const privilegesToShare = (path: string): string[] => [
  "Permissions.Modify",
  ...ALLOCATORS.filter(([pattern]) => pattern.test(path)).map(([, privilege]) => privilege),
];

export function requireSharing(caller: Caller, path: string): void {
  caller.requireAny(normalisePath(path), ...privilegesToShare(normalisePath(path)));
}
