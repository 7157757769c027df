import { formatPath } from "../../../fields";
import { digestOf, putContent } from "../../inside/content";
import { type Shell, failureOf, runCommand } from "../../inside/shell";
import { type GuestInputs, isTemplate } from "../fields";
import type { Guest } from "../guest";
import { runAfterStart } from "../hooks";
import { type ProvisionStep, stepDigest } from "../provision-fields";
import { withGuestShell } from "../shell";
import type { GuestState } from "../state";
import type { Step } from "../step";

/** How many steps, from the first, have run in this order. Taking a step out repeats none. */
function countDone({ provision = [] }: GuestInputs, { provisioned }: GuestState): number {
  let position = 0;
  const next = provision.findIndex(
    (step) => (position = provisioned.indexOf(stepDigest(step ?? {}), position) + 1) === 0,
  );
  return next < 0 ? provision.length : next;
}

export const owesProvision = (inputs: GuestInputs, state: GuestState): boolean =>
  countDone(inputs, state) < (inputs.provision?.length ?? 0);

/** The agent answers while cloud-init still installs packages, and holds the lock that a step would need. */
const AWAIT_CLOUD_INIT = "if [ -d /run/cloud-init ]; then cloud-init status --wait --long; fi";

export async function awaitCloudInit({ live, inputs }: Guest, shell: Shell): Promise<void> {
  const isAwaited = (inputs.waitFor as { cloudInit?: boolean } | undefined)?.cloudInit !== undefined;
  if (isAwaited || shell.isWindows || live["@cloudinit"] === undefined) return;
  const outcome = await runCommand(shell, "cloud-init", { run: AWAIT_CLOUD_INIT }, "first boot");
  // It exits with 2 when it has finished with warnings.
  if (outcome.exitCode === 1) throw failureOf("cloud-init", shell.label, outcome);
}

async function runStep(shell: Shell, what: string, step: ProvisionStep, occasion: string): Promise<void> {
  const { run = "", file, mode, owner } = step;
  if (file !== undefined) {
    await putContent(shell, step, { path: file, mode, owner }).catch((error: Error) => {
      throw Object.assign(error, { message: `${what}: ${error.message}` });
    });
    return;
  }
  const outcome = await runCommand(shell, what, { ...step, run }, occasion);
  if (outcome.exitCode !== 0) throw failureOf(what, shell.label, outcome);
}

export async function runProvision(guest: Guest, shell: Shell): Promise<void> {
  const steps = guest.inputs.provision ?? [];
  const digests = steps.map(stepDigest);
  const first = countDone(guest.inputs, guest.state);
  if (guest.state.provisioned.length === 0) await awaitCloudInit(guest, shell);
  guest.remember({ provisioned: digests.slice(0, first) });
  for (const [index, step] of [...steps.entries()].slice(first)) {
    await runStep(shell, formatPath(["provision", index]), step, digestOf(digests.slice(0, index)));
    guest.remember({ provisioned: digests.slice(0, index + 1) });
  }
}

/** Runs the steps of `provision` that the guest has not had. A template has its own in its bake. */
export const provision: Step = ({ model, goal, plan, inputs, state }) => {
  if (isTemplate(plan.target) || !owesProvision(inputs, state)) return [];
  const path = ["provision", countDone(inputs, state)];
  if (!goal.runsAfter) return [{ notice: { path, message: `waits for an update in which the ${model.noun} runs.` } }];
  return [
    {
      notice: goal.rebuildFor ? undefined : { path, message: `runs in the ${model.noun}, with the steps after it.` },
      run: (guest) => withGuestShell(guest, (shell) => runProvision(guest, shell)),
    },
  ];
};

export const afterStart: Step = ({ goal, state }) =>
  goal.runsAfter && state.owed.includes("afterStart") ? [{ run: runAfterStart }] : [];
