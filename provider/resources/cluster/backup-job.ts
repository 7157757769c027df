import {
  durationIn,
  exactText,
  field,
  flag,
  group,
  identifier,
  int,
  list,
  matching,
  oneOf,
  propertyString,
  sizeIn,
  text,
  type ValueType,
  within,
  storedAsBytes,
  asciiOnly,
} from "../../fields";
import { resource } from "../../lifecycle";
import { configId, nodeName, poolId, storageId, vmId } from "../common";
import { backupFields, validateRetention } from "../storage/definitions/fields";
import { collectionApi } from "./collection";
import { withChanges } from "./edits";
import { comment, mailbox, schedule } from "./values";

type Compression = "none" | "gzip" | "lzo" | "zstd";
const compressionOf = (raw: string): Compression => (raw === "0" ? "none" : raw === "1" ? "lzo" : (raw as Compression));
const compression: ValueType<Compression> = {
  ...oneOf("none", "gzip", "lzo", "zstd"),
  encode: (value) => (value === "none" ? "0" : value),
  decode: compressionOf,
  canonical: compressionOf,
};

const vmIds = list(vmId, { separator: ",", unordered: true });
const rootOnly = { rootOnly: true };
/** A job always has one way of choosing guests, so one that the program drops has been replaced, and must not return. */
const exclusive = { restore: () => "" };

// Most options have no `absent`: without them, each node's /etc/vzdump.conf decides.
export const backupJob = resource("cluster:BackupJob", {
  description: "Backs guests up on a schedule. Deleting the job keeps the backups that it made.",
  example: `new proxmox.cluster.BackupJob("nightly", {
  schedule: "02:30",
  all: true,
  storage: "backups",
  compression: "zstd",
  retention: { keepDaily: 7, keepWeekly: 4 },
});`,
  importId: "nightly",
  fields: {
    name: identifier(
      "id",
      "The job's name.",
      matching(/^[\w.:-]{1,50}$/, "a name of up to 50 letters, digits, _ and -"),
    ),
    schedule: field("schedule", schedule, "When it runs, as a calendar event: `02:30`, `sat 03:00`.", {
      required: true,
    }),
    enabled: field("enabled", flag, "False pauses the job.", { absent: true, unsetWith: "1" }),
    repeatMissed: field("repeat-missed", flag, "Catch up on a run that the node was down for.", { absent: false }),
    comment,
    all: field("all", flag, "Back up every guest.", { absent: false, ...exclusive }),
    exclude: field("exclude", vmIds, "The guests that `all` leaves out.", {
      imported: (_, job) => !job.pool,
      restore: (old, job) => (job.all === "1" ? old : ""),
    }),
    vmIds: field("vmid", vmIds, "Back up these guests.", exclusive),
    pool: field("pool", poolId, "Back up the guests of this pool.", exclusive),
    node: field("node", nodeName, "Back up only what is on this node."),
    storage: field("storage", storageId, "Where the backups go."),
    mode: field("mode", oneOf("snapshot", "suspend", "stop"), "How a running guest is held still."),
    compression: field("compress", compression, "How archives are compressed. A backup server does its own."),
    zstdThreads: field("zstd", int(0), "Threads for zstd; 0 means half of the cores."),
    pigzThreads: field("pigz", int(0), "Use pigz for gzip: 1 means half of the cores, more is a number of threads."),
    notesTemplate: field(
      "notes-template",
      storedAsBytes(matching(/^([^\\]|\\[\\n])*$/, "text in which each backslash starts \\n or \\\\")),
      "Each backup's notes; may hold `{{guestname}}`, `{{vmid}}`, `{{node}}` and `{{cluster}}`.",
    ),
    protected: field("protected", flag, "Shield the backups from pruning and deletion."),
    prune: field("remove", flag, "Prune old backups after each run."),
    retention: { ...backupFields.retention, description: "Which backups stay, instead of what the storage says." },
    fleecing: group(
      "A buffer that keeps a slow backup from stalling a VM.",
      within("fleecing", propertyString({ defaultKey: "enabled" }), {
        enabled: field("enabled", flag, "Use the buffer."),
        storage: field("storage", storageId, "A fast local storage for it."),
      }),
    ),
    performance: group(
      "Tuning.",
      within("performance", propertyString(), {
        maxWorkers: field("max-workers", int(1, 256), "How many I/O workers a VM's backup uses."),
        pbsEntriesMax: field("pbs-entries-max", int(1), "How many files of a container are held in memory at once."),
      }),
    ),
    bandwidthLimit: field("bwlimit", sizeIn("K"), "The most to read per second."),
    ioPriority: field("ionice", int(0, 8), "The I/O priority, from 0 (highest) to 8 (idle)."),
    changeDetection: field(
      "pbs-change-detection-mode",
      oneOf("legacy", "data", "metadata"),
      "How a backup server finds a container's changed files.",
    ),
    excludePaths: field(
      "exclude-path",
      list(storedAsBytes(exactText), { repeated: true }),
      "Globs of a container's files to leave out.",
    ),
    standardExcludes: field("stdexcludes", flag, "Leave out a container's temporary files and logs."),
    lockWait: field("lockwait", durationIn("m"), "How long to wait for another backup on the node."),
    stopWait: field("stopwait", durationIn("m"), "How long to wait for a guest to stop."),
    stopRunning: field("stop", flag, "First abort a backup that is running on the node."),
    quiet: field("quiet", flag, "Log less."),
    notificationMode: field(
      "notification-mode",
      oneOf("auto", "legacy-sendmail", "notification-system"),
      "Whether to mail `mailTo` or use matchers; `auto` mails if `mailTo` is set.",
    ),
    mailTo: field(
      "mailto",
      list(asciiOnly(mailbox), { separator: ",", unordered: true }),
      "Who is mailed, past the matchers.",
    ),
    mailNotification: field("mailnotification", oneOf("always", "failure"), "When `mailTo` is mailed."),
    script: field("script", storedAsBytes(text), "A hook script on the node.", rootOnly),
    dumpDirectory: field("dumpdir", storedAsBytes(text), "A folder for the backups, instead of a storage.", rootOnly),
    temporaryDirectory: field("tmpdir", storedAsBytes(text), "A folder for temporary files.", rootOnly),
  },
  validate(inspection) {
    const { inputs, isStated, isUnknown, refuse } = inspection;
    const all = inputs.all ?? isUnknown("all");
    const ways = [all, isStated("vmIds"), isStated("pool")].filter(Boolean).length;
    if (ways === 0 || (ways > 1 && !isUnknown("all")))
      refuse([], "A job takes exactly one of all: true, vmIds and pool.");
    if (inputs.vmIds?.length === 0 && !isUnknown("vmIds"))
      refuse("vmIds", "must name a guest: PVE keeps no job without one.");
    if (inputs.exclude?.length && !all) refuse("exclude", "needs all: true.");
    validateRetention(inspection);
  },
  // Destroying a guest takes it out of the job, so the job must be made anew with a guest that comes back under its id.
  differences: ({ isUnknown }) => ["vmIds", "exclude"].filter(isUnknown).map((path) => ({ path, replace: true })),
  api(pve) {
    const jobs = collectionApi(pve, "/cluster/backup", "id");
    return {
      ...jobs,
      update(key, write) {
        const needsStorage = "notes-template" in write.set || "protected" in write.set;
        return jobs.update(key, withChanges(write, { storage: needsStorage ? write.after.storage : undefined }));
      },
      review({ creating, inputs, isUnknown, plan: { target }, refuse }) {
        const problem = creating && inputs.name !== undefined ? configId.problem?.(inputs.name) : undefined;
        if (problem) refuse("name", problem);
        for (const path of ["notesTemplate", "protected"] as const) {
          if (inputs[path] !== undefined && !target.storage && !isUnknown("storage"))
            refuse(path, "needs storage to be set.");
        }
      },
      // PVE takes any storage, and the job then fails at night.
      async act(_, { inputs: { storage }, oldInputs }) {
        if (storage === undefined || storage === oldInputs.storage) return;
        const storages = await pve.getShared<{ storage: string; content?: string }[]>("/storage");
        if (storages.some((row) => row.storage === storage && row.content?.includes("backup"))) return;
        pve.warn(`storage "${storage}" does not exist or does not take backups, so the job will fail when it runs.`);
      },
    };
  },
});
