import { allOf, badParams, defineState, failure, flag, needs, parsePropertyString, route, splitList } from "../core";
import { isDirectory, realms, SYNC_DEFAULTS } from "./realms";
import { type AccessState, dropAcl, editAccess, newUser } from "./store";

/** Stands in for the server of every LDAP and Active Directory realm: its users, and its groups with their members. */
export const directoryServer = defineState(() => ({
  reachable: true,
  users: ["user1", "user2"],
  groups: new Map([
    ["admins", ["user1"]],
    ["users", ["user1", "user2"]],
  ]),
}));

/** Drops what has the realm's suffix and is no longer in the directory. */
function removeVanished(state: AccessState, type: "user" | "group", vanished: string[], what: string[]): void {
  if (what.includes("acl")) dropAcl(state, (entry) => entry.type === type && vanished.includes(entry.ugid));
  if (!what.includes("entry")) return;
  for (const id of vanished) {
    state[`${type}s`].delete(id);
    if (type === "group") for (const user of state.users.values()) user.groups.delete(id);
  }
}

const vanishedFrom = (stored: Map<string, unknown>, suffix: string, listed: string[]): string[] =>
  [...stored.keys()].filter((id) => id.endsWith(suffix) && !listed.includes(id.slice(0, -suffix.length)));

export const realmSyncRoute = route(
  "POST /access/domains/{realm}/sync",
  {
    params: { ...SYNC_DEFAULTS, "dry-run": flag() },
    allow: allOf(needs("/access/realm/{realm}", "Realm.AllocateUser"), needs("/access/groups", "User.Modify")),
  },
  ({ cluster, params, task }) => {
    const { realm } = params;
    const section = realms(cluster).get(realm);
    if (!section) throw badParams({ realm: "Realm does not exist." });
    if (!isDirectory(section))
      throw failure(`Cannot sync realm type '${String(section.type)}'! Only LDAP/AD realms can be synced.`);
    const options = {
      ...parsePropertyString(SYNC_DEFAULTS, String(section["sync-defaults-options"] ?? "")),
      ...params,
    };
    const { scope, "enable-new": enable = 1 } = options;
    if (!scope) throw badParams({ scope: "Not passed as parameter and not defined in realm default sync options." });
    const toRemove = splitList(options["remove-vanished"]);

    return task(params["dry-run"] ? "auth-realm-sync-test" : "auth-realm-sync", realm, async (running) => {
      await running.spend("auth-realm-sync", 500);
      const { reachable, users, groups } = directoryServer(cluster);
      if (!reachable) throw failure("Connection refused");
      if (params["dry-run"]) return;
      await editAccess(cluster, `syncing ${scope === "both" ? "users and groups" : scope}`, (state) => {
        if (scope !== "groups") {
          removeVanished(state, "user", vanishedFrom(state.users, `@${realm}`, users), toRemove);
          for (const id of users.map((name) => `${name}@${realm}`))
            if (!state.users.has(id)) state.users.set(id, { ...newUser(), enable });
        }
        if (scope === "users") return;
        removeVanished(state, "group", vanishedFrom(state.groups, `-${realm}`, [...groups.keys()]), toRemove);
        for (const [name, members] of groups) {
          const id = `${name}-${realm}`;
          if (!state.groups.has(id)) state.groups.set(id, {});
          for (const user of state.users.values()) user.groups.delete(id);
          for (const member of members) state.users.get(`${member}@${realm}`)?.groups.add(id);
        }
      });
    });
  },
);
