import { failure, flag, needs, route } from "../core";
import { checkDestroyable, destroyGuest } from "../guests/destroy";
import type { Guest } from "../guests/guest";
import { checkLock, loadGuest, withGuest } from "../guests/store";
import { addressOf } from "./config";
import { halt } from "./power";

export const destroyRoute = route(
  "DELETE /nodes/{node}/lxc/{vmid}",
  {
    params: { force: flag(), purge: flag(), "destroy-unreferenced-disks": flag() },
    allow: needs("/vms/{vmid}", "VM.Allocate"),
  },
  (call) => {
    const { cluster, params } = call;
    const purge = params.purge === 1;
    function check(guest: Guest): void {
      checkDestroyable(cluster, guest, purge);
      checkLock(guest);
      if (guest.process && !params.force) throw failure(`unable to destroy CT ${guest.vmid} - container is running`);
    }
    check(loadGuest(cluster, addressOf(call)));
    return call.task("vzdestroy", params.vmid, (task) =>
      withGuest(cluster, addressOf(call), async (guest) => {
        check(guest);
        if (guest.process) await halt({ cluster, guest, task }, 0);
        await destroyGuest(
          { cluster, guest, task },
          { purge, unreferenced: params["destroy-unreferenced-disks"] === 1 },
        );
      }),
    );
  },
);
