import { type Config, json, list, output, propertyString, scope, setting, text } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { syncOptions, syncScope } from "./sync-options";
import { realmName } from "./types";

const SYNCED = "@synced";
const acts = { acts: true };
const groupNames = list(text);
const { enableNew, removeVanished } = syncOptions;
const LOSSES: Record<string, string> = { entry: "users and groups", properties: "properties", acl: "ACL entries" };

const isDirectory = ({ type }: { type: string }): boolean => type === "ldap" || type === "ad";
const notSyncable = (type: string): string =>
  `is of type ${type}. Only LDAP and Active Directory realms can be synced.`;
const realms = (pve: Pve) => pve.getShared<{ realm: string; type: string }[]>("/access/domains");
const defaultsOf = (realm: Config): Config => propertyString().parse(realm["@defaults"] ?? "");

export const realmSync = resource("access:RealmSync", {
  description:
    "Copies the users and groups of an LDAP or Active Directory realm into PVE now, and again when an input changes. " +
    "Deleting it leaves them there.",
  example: `const sync = new proxmox.access.RealmSync("corp", { realm: "corp", triggers: ["1"] });
new proxmox.access.Acl("admins", { path: "/", role: "Administrator", group: pulumi.interpolate\`admins-\${sync.realm}\` });`,
  importId: "corp",
  alwaysExists: true,
  fields: {
    realm: scope("realm", realmName, "The realm to sync."),
    scope: setting(
      syncScope,
      "What to sync. If it is omitted, the realm's `syncDefaults` decide, or else `both`.",
      acts,
    ),
    enableNew: setting(enableNew.type, enableNew.description, acts),
    removeVanished: setting(removeVanished.type, removeVanished.description, acts),
    triggers: setting(
      json<unknown[]>({ kind: "list", of: { kind: "any" } }),
      "Any values. A change syncs again.",
      acts,
    ),
    groups: output("@groups", groupNames, "The realm's groups in PVE. Each is named `GROUP-REALM`.", { absent: [] }),
  },
  // A group that was deleted by hand comes back, before the ACL entries that need it.
  differences(_, { live, memo }) {
    const present = groupNames.decode(live["@groups"] ?? "");
    return groupNames.decode(memo[SYNCED] ?? "").every((name) => present.includes(name)) ? [] : [{ path: "groups" }];
  },
  api: (pve) => {
    async function groupsOf(realm: string): Promise<string[]> {
      const groups = await pve.getShared<{ groupid: string }[]>("/access/groups");
      return groups.flatMap(({ groupid }) => (groupid.endsWith(`-${realm}`) ? groupid : [])).sort();
    }
    return {
      async read({ realm }) {
        const found = await pve.getIfExists<{ type: string; "sync-defaults-options"?: string }>(
          url`/access/domains/${realm}`,
        );
        if (found && !isDirectory(found)) throw new Error(`The realm ${realm} ${notSyncable(found.type)}`);
        return found && { "@defaults": found["sync-defaults-options"], "@groups": await groupsOf(realm) };
      },
      async act({ realm }, { inputs, before, memo }) {
        const params = {
          scope: inputs.scope ?? defaultsOf(before).scope ?? "both",
          "enable-new": inputs.enableNew,
          "remove-vanished": inputs.removeVanished && removeVanished.type.encode(inputs.removeVanished),
        };
        await pve.task("POST", url`/access/domains/${realm}/sync`, params, {
          label: `syncing ${realm}`,
          repeatable: true,
        });
        memo[SYNCED] = groupNames.encode(await groupsOf(realm));
      },
      // There is nothing to take over, so `discover` leaves these out unless it is asked.
      list: async () => (await realms(pve)).filter(isDirectory).map(({ realm }) => ({ realm, builtIn: true })),
      async review({ inputs, before, creating, isStated, markUnknown, refuse, warn }) {
        markUnknown("groups");
        const found = creating ? (await realms(pve)).find(({ realm }) => realm === inputs.realm) : undefined;
        if (found && !isDirectory(found)) refuse("realm", notSyncable(found.type));
        const byDefault = removeVanished.type.decode(defaultsOf(before)["remove-vanished"] ?? "");
        const losses = (inputs.removeVanished ?? byDefault).map((part) => LOSSES[part]).join(", ");
        const origin = isStated("removeVanished") ? "" : "of the realm's syncDefaults ";
        if (losses)
          warn("removeVanished", `${origin}lets this sync delete what the directory no longer has: ${losses}.`);
      },
    };
  },
});
