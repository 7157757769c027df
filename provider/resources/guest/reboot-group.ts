import type { Guest } from "./guest";
import type { Situation } from "./step";

const BROKEN_GROUPS = Symbol("reboot groups in which a guest has failed");

/** Runs work that takes a guest down while no other guest of its `rebootGroup` is. One failure stops the group. */
export async function inRebootGroup(
  { pve, label }: Guest,
  { goal, state, inputs }: Situation,
  work: () => Promise<void>,
): Promise<void> {
  // A guest that a failed restart left down still holds up its group.
  const resumes = state.owed.some((step) => step === "start" || step === "wait") && state.temporaryName === undefined;
  const group = goal.restarts || resumes ? inputs.rebootGroup : undefined;
  if (group === undefined) return work();

  const broken = pve.perCluster(BROKEN_GROUPS, () => new Map<string, string>());
  pve.status(`waiting for its turn in the reboot group ${group}`);
  await pve.exclusive(`reboot group ${group}`, async () => {
    if (broken.has(group))
      throw new Error(
        `Left as it is, because ${broken.get(group)} of the reboot group "${group}" failed. Mend that first.`,
      );
    await work().catch((error: unknown) => {
      broken.set(group, label);
      throw error;
    });
  });
}
