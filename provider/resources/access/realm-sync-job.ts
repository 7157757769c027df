import { field, flag, identifier, matching, restricted, text, neverZero } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { configId } from "../common";
import { syncOptions, syncScope } from "./sync-options";
import { realmName } from "./types";

const path = (name: string): string => url`/cluster/jobs/realm-sync/${name}`;

export const realmSyncJob = resource("access:RealmSyncJob", {
  description: "Copies the users and groups of an LDAP or Active Directory realm into PVE on a schedule.",
  example: `new proxmox.access.RealmSyncJob("corp-nightly", { realm: "corp", schedule: "02:30", scope: "both" });`,
  importId: "corp-nightly",
  fields: {
    name: identifier("id", "The job's name.", configId),
    realm: field("realm", realmName, "The realm to sync.", { required: true, effect: "replace" }),
    schedule: field(
      "schedule",
      matching(/^[ -~]{1,128}$/, 'a calendar event, such as "daily" or "sun 02:30"'),
      "When it runs, as a calendar event.",
      {
        required: true,
      },
    ),
    scope: field("scope", syncScope, "What to sync.", { required: true }),
    ...syncOptions,
    enabled: field("enabled", flag, "Whether it runs.", { absent: true }),
    comment: field(
      "comment",
      restricted(neverZero(text), (value) => value.length <= 512, "at most 512 characters long"),
      "Free text, on one line.",
    ),
  },
  api: (pve) => ({
    read: ({ name }) => pve.getIfExists<object>(path(name)),
    create: ({ name }, { set }) => pve.post(path(name), set),
    update: ({ name }, { params, after }) =>
      pve.put(path(name), { schedule: after.schedule, ...params }, { repeatable: true }),
    delete: ({ name }) => pve.delete(path(name)),
    list: async () => (await pve.get<{ id: string }[]>("/cluster/jobs/realm-sync")).map(({ id }) => ({ name: id })),
  }),
});
