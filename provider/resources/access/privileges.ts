import { closest, distance } from "fastest-levenshtein";
import type { Pve } from "../../pve";

const MONITOR_SUCCESSORS =
  "Use VM.GuestAgent.Audit to read a guest's addresses; VM.GuestAgent.FileRead, VM.GuestAgent.FileWrite, " +
  "VM.GuestAgent.FileSystemMgmt or VM.GuestAgent.Unrestricted for the agent's other commands; and Sys.Audit for QEMU's monitor.";

/** Every privilege that this release of PVE has. */
export const knownPrivileges = async (pve: Pve): Promise<string[]> =>
  Object.keys(await pve.getStable<object>("/access/roles/Administrator"));

/** The privileges that the login has on a path. */
export async function heldPrivileges(pve: Pve, path: string): Promise<string[]> {
  const byPath = await pve.getShared<Record<string, object>>("/access/permissions", { path });
  return Object.values(byPath).flatMap((held) => Object.keys(held));
}

/** "Did you mean …?", if one of the names is close. */
export function suggestion(wrong: string, names: readonly string[]): string | undefined {
  const nearest = names.find((name) => name.toLowerCase() === wrong.toLowerCase()) ?? closest(wrong, names);
  return nearest && distance(wrong.toLowerCase(), nearest.toLowerCase()) <= 3 ? `Did you mean ${nearest}?` : undefined;
}

/** Why PVE would refuse a privilege, and what to write instead. */
export function privilegeProblem(privilege: string, known: readonly string[]): string | undefined {
  if (known.includes(privilege)) return undefined;
  if (privilege === "VM.Monitor") return `is VM.Monitor, which PVE 9 no longer has. ${MONITOR_SUCCESSORS}`;
  if (known.includes("VM.Monitor") && /^VM\.(GuestAgent\.|Replicate$)/.test(privilege)) {
    const instead = privilege === "VM.Replicate" ? "Leave it out" : "Use VM.Monitor";
    return `is ${privilege}, which came with PVE 9. ${instead} on PVE 8.`;
  }
  const advice = suggestion(privilege, known) ?? "`pveum role list` shows them all, under Administrator.";
  return `is ${privilege}, which is no privilege of this PVE. ${advice}`;
}
