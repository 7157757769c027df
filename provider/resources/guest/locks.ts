import type { Config } from "../../fields";
import { BASELINE } from "./memo";
import { doubt } from "./read";
import type { GuestSession } from "./session";
import type { GuestType } from "./type";

const LOCK_PATIENCE_MS = 5 * 60_000;

/** "qm stop 100; qm destroy 100" */
export const shellCommands = ({ api }: Pick<GuestType, "api">, vmid: number, ...verbs: string[]): string =>
  verbs.map((verb) => `${api === "qemu" ? "qm" : "pct"} ${verb} ${vmid}`).join("; ");

export const removalAdvice = ({ type, vmid, node }: GuestSession): string =>
  `run "${shellCommands(type, vmid, "unlock", "destroy")} --purge" on ${node}, and then this command again.`;

const isInTheMaking = ({ lock }: Config, owed: readonly string[]): boolean =>
  lock !== undefined && owed.includes(BASELINE);

/**
 * Looks whether the guest exists and is ours. One that is still being made has no name to tell that by, and may be a
 * rival's: so this waits until its lock is lifted.
 */
export function existsAsOurs(guest: GuestSession): Promise<boolean> {
  const { pve, job } = guest;
  const probe = async (): Promise<boolean | undefined> => {
    doubt(job.ledger);
    if (!(await job.reread())) return false;
    return isInTheMaking(guest.live, job.ledger.owed) ? undefined : true;
  };
  return pve.poll(probe, {
    what: `the task that is making ${guest.label} to end`,
    timeoutMs: LOCK_PATIENCE_MS,
    hint: () => `If PVE's task list shows none, ${removalAdvice(guest)}`,
  });
}
