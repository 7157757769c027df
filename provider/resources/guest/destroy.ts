import { TaskError, UnknownOutcomeError, isBusy, lookThenRetry } from "../../pve";
import { awaitBackup } from "./backup";
import { checkNothingInUse } from "./checks/in-use";
import { forgetSources } from "./create/source";
import { isProtected } from "./fields";
import type { Guest } from "./guest";
import { runBeforeStop } from "./hooks";
import { eraseAfterDestroy, eraseAfterLostQuorum } from "./orphaned-volumes";
import { pullPlug, shutDown } from "./power";
import { DESTROYED } from "./read";
import { deleteInTurn } from "./reboot-group";
import { givenUp, ownVolumes } from "./volume-users";

export async function destroyGuest(guest: Guest): Promise<void> {
  const { pve, label } = guest;
  // A delete is done when its task ends. The id may be somebody else's right after, so each look checks whose it is.
  const look = async (error: unknown): Promise<"done" | "retry"> => {
    if (/in use by linked clone/.test(String(error))) {
      const message = `${label} is a template that linked clones depend on, and was left as it is. Delete them first.`;
      throw new Error(message, { cause: error });
    }
    const isOvertaken = /is running|does not exist/.test(String(error));
    const mayPass = error instanceof UnknownOutcomeError || (error instanceof TaskError && isBusy(error));
    if (!isOvertaken && !mayPass) throw error;
    pve.status(`checking what is left of ${label}`);
    await pve.waitForIdle(guest.node, { vmid: guest.vmid });
    return (await guest.existsAsOurs()) ? "retry" : "done";
  };
  const exists = await guest.existsAsOurs();
  if (exists) await checkNothingInUse(guest);
  await deleteInTurn(guest, async () => (exists ? lookThenRetry(() => destroy(guest), look) : undefined));
  forgetSources(pve);
  // Their names are free for a successor's disks.
  for (const { volume } of ownVolumes(guest.model, guest.live)) givenUp(guest.context).delete(volume);
  await guest.model.afterDestroy?.(guest);
}

async function destroy(guest: Guest): Promise<void> {
  const { pve } = guest;
  const skiplock = guest.live.lock === DESTROYED || undefined;
  if (skiplock) {
    // A task may be about to finish that earlier destroy.
    await pve.waitForIdle(guest.node, { vmid: guest.vmid });
    if (!(await guest.existsAsOurs())) return;
    if (guest.live.lock !== DESTROYED) return destroy(guest);
    checkCanFinish(guest);
  } else {
    if (guest.live.lock === "backup") await awaitBackup(guest).then(() => guest.reread("ours"));
    await guest.attempt(() => liftProtection(guest));
    await eraseAfterLostQuorum(guest);
    if (guest.state.temporaryName === undefined) await runBeforeStop(guest, { isLeaving: true });
    await guest.attempt(() => (guest.inputs.stopOnDestroy ? pullPlug(guest) : shutDown(guest)));
  }
  const label = `destroying ${guest.label}`;
  await eraseAfterDestroy(pve, guest.node, await pve.task("DELETE", guest.path, { purge: true, skiplock }, { label }));
}

function checkCanFinish({ pve, model, label, removalAdvice }: Guest): void {
  if (model.api === "qemu" && pve.principal === "root@pam") return;
  throw new Error(
    `PVE erased the disks of ${label}, but then failed and left its config locked. ` +
      `This login cannot lift that lock: ${removalAdvice}`,
  );
}

async function liftProtection(guest: Guest): Promise<void> {
  const { live, state, inputs, model, label } = guest;
  if (!isProtected(live)) return;
  // A guest that never got its name has never been handed over, and holds nothing of its own.
  const isUnnamed = state.temporaryName !== undefined && live[model.nameKey] === state.temporaryName;
  if (inputs.protection !== false && !isUnnamed) {
    throw new Error(
      `${label} is protected, and was left as it is. To delete it, declare protection: false and run "pulumi up" first.`,
    );
  }
  await guest.write({ protection: false });
}
