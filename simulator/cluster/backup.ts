import { randomUUID } from "node:crypto";
import { requirePool } from "../access/membership";
import {
  array,
  badParams,
  type Call,
  defineSections,
  each,
  failure,
  flag,
  formats,
  formatted,
  guestDestroyed,
  int,
  list,
  needs,
  oneOf,
  type Params,
  prefixErrors,
  propertyString,
  rereadRawFile,
  route,
  type Section,
  splitList,
  text,
  type Values,
} from "../core";
import { schedule } from "./calendar";
import { asObject } from "./parsed";

export const backupJobs = defineSections();

const OPTIONS: Params = {
  ...each("all quiet remove repeat-missed stdexcludes stop", flag()),
  ...each("dumpdir mailto pool script tmpdir", text()),
  ...each("bwlimit lockwait stopwait", int(0)),
  ...each("pigz zstd", int()),
  ...each("exclude vmid", list(formats.vmid)),
  comment: text({ maxLength: 512 }),
  compress: oneOf("0 1 gzip lzo zstd"),
  "exclude-path": array(),
  fleecing: propertyString({ enabled: flag({ defaultKey: true }), storage: formatted(formats.storageId) }),
  ionice: int(0, 8),
  mailnotification: oneOf("always failure"),
  maxfiles: int(1, undefined, { only: 8 }),
  mode: oneOf("snapshot suspend stop"),
  node: formatted(formats.nodeName),
  "notes-template": text({ maxLength: 1024, requires: "storage" }),
  "notification-mode": oneOf("auto legacy-sendmail notification-system"),
  "notification-policy": oneOf("always failure never", { only: 8 }),
  "notification-target": formatted(formats.configId, { only: 8 }),
  "pbs-change-detection-mode": oneOf("legacy data metadata"),
  performance: propertyString({ "max-workers": int(1, 256), "pbs-entries-max": int(1) }),
  protected: flag({ requires: "storage" }),
  "prune-backups": propertyString(
    { "keep-all": flag(), ...each("keep-last keep-hourly keep-daily keep-weekly keep-monthly keep-yearly", int(0)) },
    {
      format: (value) =>
        /keep-all=1/.test(value) && /keep-(?!all)\w+=[1-9]/.test(value)
          ? "keep-all cannot be set together with other options."
          : undefined,
    },
  ),
  storage: formatted(formats.storageId),
};

const JOB: Params = {
  ...OPTIONS,
  schedule,
  enabled: flag(),
  starttime: text({ pattern: /\d{1,2}:\d{1,2}/ }),
  dow: list(formats.matching(/^(mon|tue|wed|thu|fri|sat|sun)$/, "invalid day '%s'"), { requires: "starttime" }),
};

function checkPermissions({ cluster, caller, params }: Call, keys: string[], storage: Values[string]): void {
  if (params.pool) requirePool(cluster, String(params.pool));
  if (caller.isRoot) return;
  const reserved = keys.find((key) => ["tmpdir", "dumpdir", "script"].includes(key));
  if (reserved) throw badParams({ [reserved]: "Only root may set this option." });
  caller.require(`/storage/${String(storage ?? "local")}`, "Datastore.Allocate");
}

/** The parameters, with the older `starttime` and `dow` turned into a schedule. */
function optionsOf({ starttime, dow, delete: _deleted, ...options }: Values): Values {
  if (starttime === undefined) return options;
  if (options.schedule !== undefined) throw badParams({ starttime: "'starttime' and 'schedule' cannot both be set" });
  return { ...options, schedule: `${splitList(dow).join(",")} ${String(starttime)}`.trim() };
}

function checkOptions(job: Values): void {
  const conflict = job.vmid && ["all", "exclude", "pool"].find((key) => job[key]);
  if (conflict) throw badParams({ [conflict]: "option conflicts with option 'vmid'" });
  const variable = /\{\{(?!(?:cluster|guestname|node|vmid)\}\})([^\s{}]+)\}\}/.exec(String(job["notes-template"]));
  if (variable) throw badParams({ "notes-template": `found unknown: variable '${variable[1]}'` });
  if (Object.values(job).some((value) => /[\r\n]/.test(String(value)))) throw failure("property contains a line feed");
  if (job.exclude !== undefined && !job.pool) job.all = 1;
}

function requireGuests(job: Values): void {
  if (!(job.all || job.stop || job.pool || job.vmid)) throw badParams({ vmid: "property is missing" });
}

/** The way of choosing guests that was just sent drives out the others. */
function settleSelection(job: Section, sent: Values): void {
  if (job.exclude !== undefined && job.pool === undefined) job.all = 1;
  const drop = (...keys: string[]): void => keys.forEach((key) => delete job[key]);
  if (sent.vmid !== undefined) drop("all", "exclude", "pool");
  else if (sent.all) drop("vmid", "pool");
  else if (job.pool) drop("vmid", "all", "exclude");
}

function present(job: Section): object {
  const entries = Object.entries(job).map(([key, value]) => {
    const fields = OPTIONS[key]?.fields;
    return [key, fields ? asObject(fields, String(value)) : value] as const;
  });
  return Object.fromEntries(entries);
}

function findJob({ cluster, params }: Call): Section {
  const job = backupJobs(cluster).get(String(params.id));
  if (!job) throw badParams({ id: `No such job '${String(params.id)}'` });
  return job;
}

const locked = ({ cluster }: Call, work: () => void): Promise<void> =>
  prefixErrors("", () => cluster.locks.cfs("file-jobs_cfg", work));
const audit = needs("/", "Sys.Audit");
const modify = needs("/", "Sys.Modify");

export const backupRoutes = [
  route("GET /cluster/backup", { allow: audit }, ({ cluster }) => [...backupJobs(cluster).values()].map(present)),
  route("GET /cluster/backup/{id}", { allow: audit }, (call) => present(findJob(call))),
  route("POST /cluster/backup", { params: { ...JOB, id: formatted(formats.configId) }, allow: modify }, (call) => {
    checkPermissions(call, Object.keys(call.params), call.params.storage);
    const id = call.params.id ?? randomUUID();
    const job: Section = { enabled: 1, ...optionsOf(call.params), id, type: "vzdump" };
    if (job.schedule === undefined) throw badParams({ schedule: "neither 'starttime' nor 'schedule' were set" });
    return locked(call, () => {
      if (backupJobs(call.cluster).has(id)) throw failure(`Job '${id}' already exists`);
      checkOptions(job);
      requireGuests(job);
      backupJobs(call.cluster).set(id, job);
      rereadRawFile(backupJobs(call.cluster).values(), ["comment"]);
    });
  }),
  route("PUT /cluster/backup/{id}", { params: { ...JOB, delete: list() }, allow: modify }, (call) => {
    const { id, ...sent } = optionsOf(call.params);
    const deleted = splitList(call.params.delete);
    const jobs = backupJobs(call.cluster);
    checkPermissions(call, [...Object.keys(sent), ...deleted], sent.storage ?? jobs.get(String(id))?.storage);
    return locked(call, () => {
      if (Object.keys(sent).length + deleted.length === 0) throw failure("no options specified");
      checkOptions(sent);
      if (!jobs.has(String(id))) throw failure("no such vzdump job");
      const job = { ...findJob(call) };
      for (const key of deleted) {
        if (!(key in OPTIONS)) throw badParams({ delete: `unknown option '${key}'` });
        delete job[key];
      }
      settleSelection(Object.assign(job, sent), sent);
      checkOptions(job);
      requireGuests(job);
      jobs.set(String(id), job);
      rereadRawFile(jobs.values(), ["comment"]);
    });
  }),
  route("DELETE /cluster/backup/{id}", { allow: modify }, (call) =>
    locked(call, () => void backupJobs(call.cluster).delete(String(findJob(call).id))),
  ),
];

guestDestroyed.on((cluster, { vmid, purge }) => {
  if (!purge) return;
  for (const [id, job] of backupJobs(cluster)) {
    const key = job.vmid === undefined ? "exclude" : "vmid";
    const others = splitList(job[key]).filter((member) => member !== String(vmid));
    if (others.length > 0) job[key] = others.join(",");
    else if (key === "vmid") backupJobs(cluster).delete(id);
    else delete job.exclude;
  }
});
