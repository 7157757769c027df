import { connectionVariables } from "../../tools/project/project";
import type { TestSimulator } from "../support/simulator";

/** What a user would export to run the suite on this simulator. */
export function worldOf(sim: TestSimulator, limits = {}, signal = new AbortController().signal) {
  const all = { NODE: "pve1", STORAGE: "data", BRIDGE: "vmbr0", PREFIX: "live", VMIDS: "900-901", ...limits };
  const variables = Object.entries(all).map(([name, value]) => [`PROXMOX_LIVE_${name}`, value]);
  return { env: { ...connectionVariables(sim), ...Object.fromEntries(variables) }, clock: sim.clock, signal };
}

export const notPassed = ({ outcomes }) =>
  outcomes
    .filter(({ result }) => result !== "passed")
    .map(({ name, result, note, errors }) => [result, name, note, ...errors].join(" | "));
