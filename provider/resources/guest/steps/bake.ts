import { parseDuration } from "../../../fields";
import { isRunning } from "../../shared/guest-status";
import { STARTED, bakes, isTemplate, waitFields } from "../fields";
import type { GuestFields } from "../fields";
import type { Guest } from "../guest";
import type { NodeGuest } from "../listing";
import { powerOn, shutDown } from "../power";
import { withGuestShell } from "../shell";
import type { Situation, Step } from "../step";
import { awaitCloudInit, owesProvision, runProvision } from "./provision";
import { type AwaitReady, awaitGuest } from "./wait";

export const isBaking = ({ plan, live, inputs }: Pick<Situation, "plan" | "live" | "inputs">): boolean =>
  isTemplate(plan.target) && !isTemplate(live) && bakes(inputs);

/** Boots a guest that is to become a template, waits for it, provisions and seals it, and shuts it down. */
export const bake =
  <F extends GuestFields>(awaitReady?: AwaitReady<F>): Step<F> =>
  (now) => {
    if (!isBaking(now)) return [];
    const run = async (guest: Guest): Promise<void> => {
      if (!guest.state.baked || owesProvision(guest.inputs, guest.state))
        await prepare(guest, awaitReady as AwaitReady<GuestFields>);
      await shutDown(guest);
      await guest.reread();
    };
    const sealing = now.inputs.seal === false ? "" : ", which clears its machine id and SSH host keys,";
    const message = `bakes the ${now.model.noun}${sealing} and shuts it down.`;
    return [{ harm: "stop", notice: { path: ["template"], message }, unknownOutputs: ["revision"], run }];
  };

async function prepare(guest: Guest, awaitReady?: AwaitReady<GuestFields>): Promise<void> {
  const { seal, waitFor, provision = [] } = guest.inputs;
  const seals = seal !== false && !waitFor?.poweredOff;
  guest.remember({ baked: false });
  await powerOn(guest);
  await awaitGuest(guest, awaitReady);
  if (seals || provision.length > 0) {
    await withGuestShell(guest, async (shell) => {
      await (provision.length > 0 ? runProvision(guest, shell) : awaitCloudInit(guest, shell));
      if (!seals) return;
      shell.status(`sealing ${guest.label}`);
      await shell.ask("seal");
    });
  }
  if (waitFor?.poweredOff) await awaitPowerOff(guest);
  guest.remember({ baked: true });
}

async function awaitPowerOff(guest: Guest): Promise<void> {
  const { timeout = waitFields.timeout.options.absent ?? "" } = guest.inputs.waitFor ?? {};
  await guest.pve.poll(
    async () => !isRunning(await guest.pve.get<NodeGuest>(`${guest.path}/status/current`)) || undefined,
    {
      what: `${guest.label} to switch itself off`,
      timeoutMs: parseDuration(timeout),
      hint: () => "Look at its console, or raise waitFor.timeout.",
    },
  );
  guest.note({ [STARTED]: "0" });
}
