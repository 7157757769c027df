import { unusedSlots } from "../drives";
import { isRunning, isTemplate } from "../fields";
import type { Guest } from "../guest";
import { RENUMBER, sourceInItself } from "../replacement";
import { HAND_OVER, describeUses, ownVolumes, usesByGuests, usesInProgram } from "../volume-users";

/** Throws if destroying the guest would erase what is still needed. */
export async function checkNothingInUse({ context, model, live, label, state }: Guest): Promise<void> {
  const successor = context.run.successorOf(context.urn);
  if (successor && state.temporaryName === undefined && sourceInItself(model, successor, live))
    throw new Error(`${label} is the source of its own successor, and was left as it is. ${RENUMBER}`);
  const volumes = ownVolumes(model, live).map(({ volume }) => volume);
  const disks = volumes.filter((volume) => ![live.efidisk0, live.tpmstate0].some((raw) => raw?.startsWith(volume)));
  // A guest that runs from its one disk has lent none, so it is not worth reading all the others for.
  const isRetired = !isRunning(live) && !isTemplate(live) && state.temporaryName === undefined;
  const mayLend = disks.length > (isRetired ? 0 : 1) || Object.keys(unusedSlots(live)).length > 0;
  const uses = [...usesInProgram(context, volumes), ...(mayLend ? await usesByGuests(context, live, volumes) : [])];
  if (uses.length > 0)
    throw new Error(
      `${label} was left as it is: destroying it would erase ${describeUses(uses)}. If that guest is to go too, delete it first. ${HAND_OVER}`,
    );
}
