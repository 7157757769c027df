import {
  allOf,
  anyUser,
  badParams,
  type Call,
  defineSections,
  failure,
  flag,
  formats,
  formatted,
  needs,
  needsAny,
  parsePropertyString,
  printPropertyString,
  required,
  route,
  type Section,
  sectionRoutes,
  text,
} from "../core";
import { schedule } from "../cluster/calendar";
import { realmName } from "./names";
import { realmTypes, syncOptions } from "./realm-fields";

const BUILT_IN: Record<string, Section> = {
  pam: { realm: "pam", type: "pam", comment: "Linux PAM standard authentication" },
  pve: { realm: "pve", type: "pve", comment: "Proxmox VE authentication server" },
};

export const realms = defineSections(() => structuredClone(BUILT_IN));
const syncJobs = defineSections();

export const SYNC_DEFAULTS = { ...syncOptions, full: flag(), purge: flag() };
const realm = formatted(realmName, { maxLength: 32 });
export const isDirectory = (section: Section): boolean => section.type === "ldap" || section.type === "ad";

function settle(section: Section, { cluster, params }: Call, previous?: Section): void {
  if (!previous && String(section.type) in BUILT_IN)
    throw failure(`unable to create builtin type '${String(section.type)}'`);
  if (params["check-connection"] !== undefined && !isDirectory(section)) {
    throw failure("'check-connection' parameter can only be set for realms of type 'ldap' or 'ad'");
  }
  // The simulator contacts no directory server.
  if (params["check-connection"]) throw failure("Connection refused");
  if (section["sync-defaults-options"] !== undefined) {
    const options = parsePropertyString(SYNC_DEFAULTS, String(section["sync-defaults-options"]));
    section["sync-defaults-options"] = printPropertyString(SYNC_DEFAULTS, options);
  }
  if (params.default) for (const other of realms(cluster).values()) delete other.default;
}

export const realmRoutes = [
  route("GET /access/domains", { allow: anyUser, login: "none" }, ({ cluster }) =>
    [...realms(cluster).values()].map(({ realm, type, comment, default: isDefault, tfa }) => ({
      realm,
      type,
      comment,
      default: isDefault || undefined,
      tfa: /type=(\w+)/.exec(String(tfa))?.[1],
    })),
  ),

  ...sectionRoutes({
    path: "/access/domains",
    idName: "realm",
    escaped: ["comment"],
    id: realm,
    store: realms,
    types: realmTypes,
    fixed: ["username-claim"],
    hidden: ["realm", "password"],
    extraParams: { create: { "check-connection": flag() }, update: { "check-connection": flag() } },
    omit: ["list"],
    allowRead: needsAny("/access/realm", "Realm.Allocate", "Sys.Audit"),
    allowWrite: needs("/access/realm", "Realm.Allocate"),
    errorPrefix: {
      create: "add auth server failed: ",
      update: "update auth server failed: ",
      delete: "delete auth server failed: ",
    },
    missing: (id, verb) =>
      failure(
        verb === "update"
          ? "cannot lookup undefined type!"
          : `${verb === "delete" ? "authentication " : ""}domain '${id}' does not exist`,
      ),
    exists: (id) => failure(`domain '${id}' already exists`),
    beforeSave: settle,
    afterWrite: (_section, { cluster }) => {
      for (const [id, section] of Object.entries(BUILT_IN))
        if (!realms(cluster).has(id)) realms(cluster).set(id, { ...section });
    },
  }),

  ...sectionRoutes({
    path: "/cluster/jobs/realm-sync",
    idName: "id",
    id: formatted(formats.configId, { maxLength: 64 }),
    store: syncJobs,
    escaped: ["comment"],
    createAtItem: true,
    fields: {
      ...syncOptions,
      realm,
      enabled: flag(),
      schedule: required(schedule),
      comment: text({ maxLength: 512 }),
    },
    fixed: ["realm"],
    extraParams: { update: { schedule: required(schedule) } },
    digestIn: [],
    lock: "file-jobs_cfg",
    allowRead: needs("/", "Sys.Audit"),
    allowWrite: allOf(needs("/access/realm/{realm}", "Realm.AllocateUser"), needs("/access/groups", "User.Modify")),
    allow: { delete: needs("/", "Sys.Modify") },
    missing: (id, verb) =>
      verb === "update" ? failure("no such realm-sync job") : badParams({ id: `No such job '${id}'` }),
    exists: (id) => failure(`Job '${id}' already exists`),
    errorPrefix: { delete: "" },
    beforeSave: (job, { cluster }, previous) => {
      if (/[\n\r]/.test(String(job.comment))) throw failure("property contains a line feed");
      if (job.scope === undefined) throw failure("missing value for required option 'scope'");
      if (previous) return;
      const target = realms(cluster).get(String(job.realm));
      if (!target) throw badParams({ realm: `No such realm '${String(job.realm)}'` });
      if (!isDirectory(target)) throw badParams({ realm: "Only LDAP/AD realms can be synced." });
    },
    present: (job) => ({ type: "realm-sync", ...job }),
  }),
];
