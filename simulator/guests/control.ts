import type { Cluster, Task } from "../core";
import type { Guest } from "./guest";
import { type Job, kindOf } from "./kind";

function fork(cluster: Cluster, guest: Guest, action: string, user: string, body: (job: Job) => Promise<void>): Task {
  const type = `${guest.type === "qemu" ? "qm" : "vz"}${action}`.replace("qmmigrate", "qmigrate");
  return cluster.tasks.start({ node: guest.node, type, id: guest.vmid, user }, (task) =>
    body({ cluster, guest, task }),
  );
}

// These fork the usual tasks for a guest of either type, and pass HA by.

export const startGuest = (cluster: Cluster, guest: Guest, user = "root@pam"): Task =>
  fork(cluster, guest, "start", user, kindOf(guest.type).start);

export const stopGuest = (cluster: Cluster, guest: Guest, timeoutSeconds: number): Task =>
  fork(cluster, guest, timeoutSeconds > 0 ? "shutdown" : "stop", "root@pam", (job) =>
    kindOf(guest.type).stop(job, timeoutSeconds),
  );

export const migrateGuest = (cluster: Cluster, guest: Guest, target: string): Task =>
  fork(cluster, guest, "migrate", "root@pam", (job) => kindOf(guest.type).migrate(job, target));
