/**
 * Settings and jobs of the whole cluster: options, backups, replication, mappings, ACME, Ceph pools and CPU models.
 * Each is a plain `resource`, and may use fields/, lifecycle/, pve/ and what the modules share.
 */
import type { ResourceKind } from "../../lifecycle";
import { acmeAccount } from "./acme-account";
import { acmePlugin } from "./acme-plugin";
import { backupJob } from "./backup-job";
import { cephPool } from "./ceph-pool";
import { cpuModel } from "./cpu-model";
import { directoryMapping, pciMapping, usbMapping } from "./mappings";
import { metricsServer } from "./metrics-server";
import { options } from "./options";
import { replicationJob } from "./replication-job";

export const resources: ResourceKind[] = [
  options,
  backupJob,
  replicationJob,
  metricsServer,
  pciMapping,
  usbMapping,
  directoryMapping,
  acmeAccount,
  acmePlugin,
  cephPool,
  cpuModel,
];
