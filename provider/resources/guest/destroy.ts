import { flag } from "../../fields";
import { TaskError, UnknownOutcomeError, isBusy } from "../../pve";
import { existsAsOurs, removalAdvice } from "./locks";
import { pullPlug, shutDown } from "./power";
import { DESTROYED } from "./read";
import type { GuestSession } from "./session";
import { forgetSources } from "./sources";
import { eraseAfterDestroy } from "./strays";

const ATTEMPTS = 4;

export async function destroyGuest(guest: GuestSession): Promise<void> {
  const { pve, job, type, context } = guest;
  // A delete is done when its task ends. The id may be somebody else's right after, so each look checks whose it is.
  for (let attempt = 1; await existsAsOurs(guest); attempt++) {
    const skiplock = guest.live.lock === DESTROYED || undefined;
    if (skiplock) {
      if (!(await isStuck(guest))) continue;
    } else {
      await liftProtection(guest);
      await (job.inputs.stopOnDestroy ? pullPlug(guest) : shutDown(guest));
    }
    try {
      const result = await pve.task(
        "DELETE",
        guest.path,
        { purge: true, skiplock },
        { label: `destroying ${guest.label}` },
      );
      await eraseAfterDestroy(pve, guest.node, result);
      break;
    } catch (error) {
      if (/in use by linked clone/.test(String(error))) {
        throw new Error(
          `${guest.label} is a template that linked clones depend on, and was left as it is. Delete them first.`,
          { cause: error },
        );
      }
      const overtaken = /is running|does not exist/.test(String(error));
      const mayPass = error instanceof UnknownOutcomeError || (error instanceof TaskError && isBusy(error));
      if (attempt === ATTEMPTS || !(overtaken || mayPass)) throw error;
      pve.status(`checking what is left of ${guest.label}`);
      await pve.waitForIdle(guest.node, { vmid: guest.vmid });
    }
  }
  forgetSources(pve);
  await type.destroyed?.(context, job);
}

/** Whether no task is about to finish an earlier destroy. Throws if this login cannot finish it either. */
async function isStuck(guest: GuestSession): Promise<boolean> {
  const { pve, type, label } = guest;
  await pve.waitForIdle(guest.node, { vmid: guest.vmid });
  if (!(await existsAsOurs(guest)) || guest.live.lock !== DESTROYED) return false;
  if (type.api === "qemu" && pve.principal === "root@pam") return true;
  throw new Error(
    `PVE erased the disks of ${label}, but then failed and left its config locked. ` +
      `This login cannot lift that lock: ${removalAdvice(guest)}`,
  );
}

async function liftProtection(guest: GuestSession): Promise<void> {
  const { inputs, ledger } = guest.job;
  const isProtected = (): boolean => flag.decode(guest.live.protection ?? "0");
  if (!isProtected()) return;
  // A guest that never got its name has never been handed over, and holds nothing of its own.
  const isUnborn =
    ledger.memo.temporaryName !== undefined && guest.live[guest.type.nameKey] === ledger.memo.temporaryName;
  if (inputs.protection !== false && !isUnborn) {
    throw new Error(
      `${guest.label} is protected, and was left as it is. To delete it, declare protection: false and run "pulumi up" first.`,
    );
  }
  await guest.attempt(async () => (isProtected() ? guest.write({ protection: false }) : undefined));
}
