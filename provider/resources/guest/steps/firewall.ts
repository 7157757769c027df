import { flag, toConfig } from "../../../fields";
import type { Pve } from "../../../pve";
import type { Guest } from "../guest";
import type { Step } from "../step";
import { isBaking } from "./bake";

/** PVE loads the rules every ten seconds, and its API does not tell when it has. */
const RELOAD_MS = 12_000;

async function isOn(pve: Pve, owner: string): Promise<boolean> {
  return flag.decode(toConfig(await pve.getShared<object>(`${owner}/firewall/options`)).enable ?? "0");
}

async function checkIsOn({ pve, label }: Guest, owner: string, whose: string, remedy: string): Promise<void> {
  if (await isOn(pve, owner)) return;
  throw new Error(`${label} was not started, as it has requireFirewall and ${whose} firewall is off. ${remedy}`);
}

/** Keeps a guest from its start until its firewall is in force. One that ran before the update runs after it. */
export const requireFirewall: Step = (now) => {
  const { goal, inputs, state } = now;
  if (!inputs.requireFirewall || goal.ranBefore) return [];
  const isNew = state.temporaryName !== undefined;
  const run = async (guest: Guest): Promise<void> => {
    const { pve, path, label } = guest;
    if (isNew) await pve.put(`${path}/firewall/options`, { enable: true }, { repeatable: true });
    if (!goal.runsAfter && !isBaking(now)) return;
    const options = "Switch it on with firewall.Options";
    await checkIsOn(guest, "/cluster", "the cluster's", `${options}, and list that in this guest's dependsOn.`);
    if (!isNew) return checkIsOn(guest, path, "its own", `${options}, with started: false for that one "pulumi up".`);
    pve.status(`waiting for PVE to load the firewall of ${label}`);
    await pve.clock.sleep(RELOAD_MS, pve.signal);
  };
  return [{ run }];
};
