import {
  type Call,
  checkDigest,
  type Cluster,
  failure,
  flag,
  formats,
  formatted,
  needs,
  parseSize,
  printSize,
  required,
  route,
  text,
  ApiError,
} from "../core";
import { addUnused, digestOf, type Guest, isTemplate } from "../guests/guest";
import { checkLock, loadGuest, withGuest } from "../guests/store";
import { volumesOf } from "../storage";
import { addressOf, digestParam } from "./config";
import { formatOn, type Mount, mountsOf, mountType, parseMount, printMount, storageOf, volumeUses } from "./mounts";
import { bandwidthLimit } from "./options";

const mountKey = required(text({ pattern: /rootfs|mp\d+/ }));
const allow = needs("/vms/{vmid}", "VM.Config.Disk");

function mountAt({ config }: Guest, key: string): Mount {
  const value = config[key];
  if (value !== undefined) return parseMount(key, value);
  const missing = "property is missing and it is not optional";
  throw new ApiError(500, "format error", { volume: missing, mp: missing });
}

function checkedResize(call: Call<{ disk: string; size: string; digest?: string }>, guest: Guest) {
  const { cluster, caller, params } = call;
  checkLock(guest);
  checkDigest(params.digest, digestOf(guest));
  const mount = mountAt(guest, params.disk);
  const { owner } = volumesOf(cluster).parse(mount.volume);
  if (owner !== guest.vmid) throw failure(`can't resize mount point owned by another container (${owner})`);
  caller.require(`/storage/${storageOf(mount)}`, "Datastore.AllocateSpace");
  const current = volumesOf(cluster).get(guest.node, mount.volume).size;
  const size = (parseSize(params.size.replace("+", "")) ?? 0) + (params.size.startsWith("+") ? current : 0);
  if (size < current) throw failure("unable to shrink disk size");
  if (size === current) throw failure("disk is already at specified size");
  return { mount, size };
}

/** Turns each volume into a base. */
export async function makeTemplate(cluster: Cluster, guest: Guest): Promise<void> {
  const mounts = mountsOf(guest.config);
  for (const [, mount] of mounts) {
    if (mountType(mount) === "volume" && volumesOf(cluster).supports(mount.volume, "template")) continue;
    throw failure(`Template feature is not available for '${mount.volume}'`);
  }
  for (const [key, mount] of mounts) {
    const { volid } = await volumesOf(cluster).makeBase(guest.node, mount.volume);
    guest.config[key] = printMount(key, { ...mount, volume: volid });
  }
  guest.config.template = "1";
}

export const volumeRoutes = [
  route(
    "PUT /nodes/{node}/lxc/{vmid}/resize",
    {
      params: { disk: mountKey, size: required(text({ pattern: /\+?\d+(\.\d+)?[KMGT]?/ })), digest: digestParam },
      allow,
    },
    (call) => {
      const { cluster, params } = call;
      checkedResize(call, loadGuest(cluster, addressOf(call)));
      return call.task("resize", params.vmid, (task) =>
        withGuest(cluster, addressOf(call), async (guest) => {
          const { mount, size } = checkedResize(call, guest);
          await task.spend("vzresize", 600);
          volumesOf(cluster).resize(guest.node, mount.volume, size);
          guest.config[params.disk] = printMount(params.disk, { ...mount, size: printSize(size) });
        }),
      );
    },
  ),

  route(
    "POST /nodes/{node}/lxc/{vmid}/move_volume",
    {
      params: {
        volume: mountKey,
        storage: required(formatted(formats.storageId)),
        delete: flag(),
        digest: digestParam,
        bwlimit: bandwidthLimit,
      },
      allow,
    },
    async (call) => {
      const { cluster, node, params } = call;
      const { storage, volume: key } = params;
      call.caller.require(`/storage/${storage}`, "Datastore.AllocateSpace");
      const { guest, mount } = await withGuest(cluster, addressOf(call), (guest) => {
        checkLock(guest);
        if (guest.process) throw failure("cannot move volumes of a running container");
        const mount = mountAt(guest, key);
        const inSnapshots = [...guest.snapshots.values()]
          .flatMap(volumeUses)
          .some(({ volid }) => volid === mount.volume);
        if (params.delete && inSnapshots) throw failure("you can't move a volume with snapshots and delete the source");
        checkDigest(params.digest, digestOf(guest));
        guest.config.lock = "disk";
        return { guest, mount };
      });
      return call.task("move_volume", guest.vmid, async (task) => {
        const volumes = volumesOf(cluster);
        try {
          await task.spend("move_volume", 2000);
          const format = formatOn(cluster, storage, volumes.get(node, mount.volume).size);
          const copy = await volumes.copy(node, mount.volume, { storage, format, owner: guest.vmid });
          const { volid } = isTemplate(guest) ? await volumes.makeBase(node, copy.volid) : copy;
          guest.config[key] = printMount(key, { ...mount, volume: volid });
          if (params.delete) await volumes.free(node, mount.volume);
          else addUnused(guest.config, mount.volume);
        } finally {
          delete guest.config.lock;
        }
      });
    },
  ),

  // The conversion is a task, but the reply does not name it.
  route("POST /nodes/{node}/lxc/{vmid}/template", { allow: needs("/vms/{vmid}", "VM.Allocate") }, (call) =>
    withGuest(call.cluster, addressOf(call), (guest) => {
      checkLock(guest);
      if (guest.snapshots.size > 0) throw failure("unable to create template, because CT contains snapshots");
      if (isTemplate(guest)) throw failure("you can't convert a template to a template");
      if (guest.process) throw failure("you can't convert a CT to template if the CT is running");
      call.task("vztemplate", guest.vmid, async (task) => {
        await task.spend("vztemplate", 200);
        await makeTemplate(call.cluster, guest);
      });
      return null;
    }),
  ),
];
