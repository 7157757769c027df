import { parseSize } from "../core";
import { defineGuestKind } from "../guests/kind";
import { checkLock, withGuest } from "../guests/store";
import { migrate } from "./migrate";
import { parseMount, volumeUses, withVolume } from "./mounts";
import { presentOption } from "./options";
import { boot, halt } from "./power";

defineGuestKind({
  type: "lxc",
  present: presentOption,
  volumes: volumeUses,
  withVolume,
  figures: (cluster, { vmid, node, config }) => ({
    name: config.hostname ?? `CT${vmid}`,
    cpus: Number(config.cores ?? config.cpulimit ?? 0) || cluster.node(node).cpus,
    maxmem: Number(config.memory ?? 512) * 1024 ** 2,
    maxdisk: parseSize(parseMount("rootfs", config.rootfs ?? "none").size ?? "4G") ?? 0,
  }),
  start: (job) =>
    withGuest(job.cluster, job.guest, (guest) => {
      checkLock(guest);
      return boot(job);
    }),
  stop: (job, timeoutSeconds) =>
    withGuest(job.cluster, job.guest, (guest) => {
      checkLock(guest);
      return halt(job, timeoutSeconds);
    }),
  migrate: (job, target) => migrate(job, { target }),
});
