import { failure, flag, formats, formatted, int, list, needs, needsAny, required, route, text } from "../core";
import { digestOf, pendingRows, withPending } from "../guests/guest";
import { presentConfig } from "../guests/kind";
import { findSnapshot } from "../guests/snapshots";
import { withGuest } from "../guests/store";
import { presentOption, vmOptions } from "./options";
import { prepareUpdate, type UpdateCall } from "./update";
import { ACL, addressOf, forkLocked, loadVm, VM } from "./vm";

export const MASK = "**********";

const mayConfigure = needsAny(
  ACL,
  ..."Disk CDROM CPU Memory Network HWType Options Cloudinit".split(" ").map((name) => `VM.Config.${name}`),
);

const updateParams = {
  ...vmOptions,
  delete: list(formats.configId),
  revert: list(formats.configId),
  digest: text({ maxLength: 40 }),
  force: flag({ requires: "delete" }),
  skiplock: flag(),
};

export const updateNow = (call: UpdateCall): Promise<void> =>
  withGuest(call.cluster, addressOf(call), prepareUpdate(call));

export const configRoutes = [
  route(
    `GET ${VM}/config`,
    {
      params: { current: flag(), snapshot: formatted(formats.configId, { maxLength: 40 }) },
      allow: needs(ACL, "VM.Audit"),
    },
    (call) => {
      const guest = loadVm(call);
      const { current, snapshot } = call.params;
      const config = snapshot ? findSnapshot(guest, snapshot) : current ? guest.config : withPending(guest);
      return {
        ...presentConfig("qemu", config),
        ...(config.cipassword && { cipassword: MASK }),
        digest: digestOf(guest),
      };
    },
  ),

  route(`GET ${VM}/pending`, { allow: needs(ACL, "VM.Audit") }, (call) =>
    pendingRows(loadVm(call), (key, value) => (key === "cipassword" ? MASK : presentOption(key, value))),
  ),

  route(`PUT ${VM}/config`, { params: updateParams, allow: mayConfigure }, updateNow),

  route(
    `POST ${VM}/config`,
    {
      params: { ...updateParams, background_delay: int(1, 30), "import-working-storage": formatted(formats.storageId) },
      allow: mayConfigure,
    },
    async (call) => {
      const { cluster, params } = call;
      const update = prepareUpdate(call);
      // PVE 8 takes the lock before it forks, so that a timeout fails the request.
      if (cluster.pve < 9) await withGuest(cluster, addressOf(call), () => undefined);
      const task = forkLocked(call, "qmconfig", (job) => update(job.guest, job.task));
      if (!params.background_delay) return task;

      const ended = new AbortController();
      void task.done.then(() => ended.abort());
      await cluster.sleep(params.background_delay * 1000, ended.signal).catch(() => undefined);
      if (task.exitstatus === undefined) return task;
      if (/^(OK|WARNINGS)/.test(task.exitstatus)) return null;
      throw failure(`failed to update VM ${params.vmid}: ${task.exitstatus}`);
    },
  ),

  route(
    `PUT ${VM}/unlink`,
    { params: { idlist: required(list(formats.configId)), force: flag() }, allow: needs(ACL, "VM.Config.Disk") },
    (call) => {
      const { vmid, idlist, force } = call.params;
      return updateNow({ ...call, params: { vmid, force, delete: idlist } });
    },
  ),
];
