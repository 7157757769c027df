import { failure, flag, formats, formatted, int, list, needs, required, route } from "../core";
import { handOverToHa } from "../guests/ha-requests";
import type { Job } from "../guests/kind";
import { checkMigrationTarget, type Migration, parseStorageMap, runMigration } from "../guests/migration";
import { loadGuest } from "../guests/store";
import { storagesOf } from "../storage";
import { addressOf } from "./config";
import { mountsOf, mountType, storageOf } from "./mounts";
import { bandwidthLimit } from "./options";
import { boot, halt } from "./power";

/** A running container is shut down, moved and started again. */
export function migrate(job: Job, migration: Migration & { online?: boolean; timeout?: number }): Promise<void> {
  const { cluster, guest } = job;
  const running = guest.process !== undefined;
  return runMigration(job, migration, {
    async prepare(log) {
      if (running && migration.online) throw failure("lxc live migration is currently not implemented");
      for (const [key, mount] of mountsOf(guest.config)) {
        if (mountType(mount) !== "volume") {
          if (mount.shared) continue;
          throw failure(`cannot migrate local ${mountType(mount)} mount point '${key}'`);
        }
        const source = storagesOf(cluster).get(storageOf(mount));
        const id = source.shared ? source.id : (migration.storageMap?.(source.id) ?? source.id);
        if (storagesOf(cluster).enabled(id, migration.target).holds("rootdir")) continue;
        throw failure(`${mount.volume}: content type 'rootdir' is not available on storage '${id}'`);
      }
      if (!running) return;
      log(`shutdown CT ${guest.vmid}`);
      await halt(job, migration.timeout ?? 180);
    },
    async finish(log) {
      if (!running) return;
      log("start container on target node");
      await boot(job);
    },
  });
}

export const migratePreconditionsRoute = route(
  "GET /nodes/{node}/lxc/{vmid}/migrate",
  { params: { target: formatted(formats.nodeName) }, allow: needs("/vms/{vmid}", "VM.Migrate"), only: 9, daemon: true },
  (call) => ({
    running: Number(Boolean(loadGuest(call.cluster, addressOf(call)).process)),
    "allowed-nodes": call.cluster.nodes.map(({ name }) => name).filter((name) => name !== call.node),
    "not-allowed-nodes": {},
  }),
);

export const migrateRoute = route(
  "POST /nodes/{node}/lxc/{vmid}/migrate",
  {
    params: {
      target: required(formatted(formats.nodeName)),
      "target-storage": list(),
      online: flag(),
      restart: flag(),
      timeout: int(),
      bwlimit: bandwidthLimit,
    },
    allow: needs("/vms/{vmid}", "VM.Migrate"),
  },
  (call) => {
    const { cluster, params } = call;
    const { target, online, restart, timeout, bwlimit } = params;
    checkMigrationTarget(cluster, call.node, target);
    const guest = loadGuest(cluster, addressOf(call));
    if (guest.process && !online && !restart) {
      throw failure("can't migrate running container without --online or --restart");
    }
    const storageMap = parseStorageMap(call, params["target-storage"], target, "rootdir");
    return (
      handOverToHa(call, guest, { action: "migrate", target }) ??
      call.task("vzmigrate", guest.vmid, (task) =>
        migrate({ cluster, guest, task }, { target, storageMap, online: online === 1, timeout, bwlimit }),
      )
    );
  },
);
