import { POOL } from "../fields";
import type { Step } from "../step";

export const joinPool: Step = ({ plan }) =>
  plan.changes
    .filter(({ key }) => key === POOL)
    .map(({ before, after }) => ({
      async run(guest) {
        const params = after ? { poolid: after, "allow-move": true } : { poolid: before, delete: true };
        await guest.pve.put("/pools", { ...params, vms: guest.vmid });
        guest.note({ [POOL]: after });
      },
    }));
