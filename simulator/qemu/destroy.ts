import { failure, flag, needs, route } from "../core";
import { checkDestroyable, destroyGuest } from "../guests/destroy";
import type { Guest } from "../guests/guest";
import { checkLock, checkRootParams } from "../guests/store";
import { ACL, forkLocked, loadVm, VM } from "./vm";

export const destroyRoute = route(
  `DELETE ${VM}`,
  {
    params: { purge: flag(), "destroy-unreferenced-disks": flag(), skiplock: flag() },
    allow: needs(ACL, "VM.Allocate"),
  },
  (call) => {
    const { cluster, caller, params } = call;
    const purge = Boolean(params.purge);
    const check = (guest: Guest): void => {
      checkDestroyable(cluster, guest, purge);
      if (guest.process) throw failure(`VM ${guest.vmid} is running - destroy failed`);
    };
    checkRootParams(caller, params, "skiplock");
    check(loadVm(call));
    return forkLocked(call, "qmdestroy", (job) => {
      check(job.guest);
      if (!params.skiplock && job.guest.config.lock !== "suspended") checkLock(job.guest);
      return destroyGuest(job, { purge, unreferenced: Boolean(params["destroy-unreferenced-disks"]) });
    });
  },
);
