import { acmeAccounts } from "../cluster/acme";
import { backupJobs } from "../cluster/backup";
import { ceph } from "../cluster/ceph";
import { datacenterConfig } from "../cluster/datacenter";
import type { Cluster } from "../core";
import { entities, type EntityType } from "../notifications/store";
import { asText, at, isRow, type Part, type Replies, settingsIn } from "./format";
import { each, type Reader } from "./reader";

const NOTIFICATIONS: Record<EntityType, string> = {
  sendmail: "/cluster/notifications/endpoints/sendmail",
  smtp: "/cluster/notifications/endpoints/smtp",
  gotify: "/cluster/notifications/endpoints/gotify",
  webhook: "/cluster/notifications/endpoints/webhook",
  matcher: "/cluster/notifications/matchers",
};
const ACCOUNTS = "/cluster/acme/account";

async function readCeph(reader: Reader): Promise<void> {
  const path = at`/nodes/${reader.nodes[0]}/ceph/pool`;
  await each(await reader.rows(path, "Ceph's pools"), ({ pool_name: name }) =>
    reader.get(path + at`/${name}/status`, "Ceph's pools", String(name)),
  );
}

function loadCeph(cluster: Cluster, replies: Replies): void {
  const [listing] = replies.matching("/nodes/{node}/ceph/pool");
  const state = Object.assign(ceph(cluster), { installed: listing !== undefined });
  state.pools.clear();
  for (const row of replies.rows(listing?.path ?? "")) {
    const status = replies.row(listing?.path + at`/${row.pool_name}/status`);
    const rule = String(row.crush_rule_name);
    if (!state.crushRules.includes(rule)) state.crushRules.push(rule);
    state.pools.set(String(row.pool_name), {
      id: Number(row.pool),
      type: row.type === "erasure" ? "erasure" : "replicated",
      settings: { ...settingsIn(status ?? row, "id", "name", "autoscale_status"), crush_rule: rule },
      applications: new Set(Object.keys(isRow(row.application_metadata) ? row.application_metadata : {})),
      foreignObjects: 0,
    });
  }
}

function loadOptions(cluster: Cluster, replies: Replies): void {
  const config = datacenterConfig(cluster);
  for (const key of Object.keys(config)) delete config[key];
  for (const [key, value] of Object.entries(settingsIn(replies.get("/cluster/options"), "allowed-tags"))) {
    if (value !== "") config[key] = asText(value);
  }
}

function loadAccounts(cluster: Cluster, replies: Replies): void {
  for (const { name } of replies.rows(ACCOUNTS)) {
    const { account, directory = "", location = "", tos } = replies.row(ACCOUNTS + at`/${name}`) ?? {};
    acmeAccounts(cluster).set(String(name), {
      directory: asText(directory),
      location: asText(location),
      tos: typeof tos === "string" ? tos : undefined,
      contact: isRow(account) && Array.isArray(account.contact) ? account.contact.map(String) : [],
    });
  }
}

/** The cluster-wide settings that the simulator does not keep as plain sections. */
export const datacenterPart: Part = {
  read: (reader) =>
    Promise.all([
      reader.get("/cluster/options", "The cluster's options"),
      reader.get("/cluster/backup", "Backup jobs"),
      each(Object.values(NOTIFICATIONS), (path) => reader.get(path, "Notifications")),
      reader
        .rows(ACCOUNTS, "ACME accounts")
        .then((rows) => each(rows, ({ name }) => reader.get(ACCOUNTS + at`/${name}`, "ACME accounts", String(name)))),
      readCeph(reader),
    ]),

  load(cluster, replies) {
    cluster.quorate = replies.rows("/cluster/status").every(({ quorate }) => quorate !== 0);
    loadOptions(cluster, replies);
    loadAccounts(cluster, replies);
    loadCeph(cluster, replies);
    for (const job of replies.rows("/cluster/backup")) {
      backupJobs(cluster).set(String(job.id), settingsIn(job, "next-run"));
    }
    for (const [type, path] of Object.entries(NOTIFICATIONS) as [EntityType, string][]) {
      for (const row of replies.rows(path)) {
        entities(cluster).set(String(row.name), { type, options: settingsIn(row, "name", "origin") });
      }
    }
  },
};
