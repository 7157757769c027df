import { flag } from "../../fields";
import { UnknownOutcomeError } from "../../pve";
import { pullPlug, shutDown } from "./power";
import { doubt } from "./read";
import type { GuestSession } from "./session";
import { forgetSources } from "./sources";

const ATTEMPTS = 4;

export async function destroyGuest(guest: GuestSession): Promise<void> {
  const { pve, job, type, context } = guest;
  // A delete is done when its task ends. The id may be somebody else's right after, so each look checks whose it is.
  for (let attempt = 1; await job.reread(); attempt++) {
    await liftProtection(guest);
    await (job.inputs.stopOnDestroy ? pullPlug(guest) : shutDown(guest));
    try {
      await pve.task("DELETE", guest.path, { purge: true }, { label: `destroying ${guest.label}` });
      break;
    } catch (error) {
      if (/in use by linked clone/.test(String(error))) {
        throw new Error(
          `${guest.label} is a template that linked clones depend on, and was left as it is. Delete them first.`,
          { cause: error },
        );
      }
      const overtaken = /is running|does not exist/.test(String(error));
      if (attempt === ATTEMPTS || !(overtaken || error instanceof UnknownOutcomeError)) throw error;
      await pve.waitForIdle(guest.node, { vmid: guest.vmid });
      doubt(job.ledger);
    }
  }
  forgetSources(pve);
  await type.destroyed?.(context, job);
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
