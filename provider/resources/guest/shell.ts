import { type Shell, withShell } from "../inside/shell";
import type { Guest } from "./guest";

export function withGuestShell<T>(guest: Guest, work: (shell: Shell) => Promise<T>): Promise<T> {
  const { context, model, node, vmid, live } = guest;
  return withShell(context, { type: model.api, node, vmid, osType: live.ostype }, work);
}
