import type { PollOptions } from "../../pve";
import { type GuestStatus, isRunning } from "../shared/guest-status";
import type { Guest } from "./guest";

/** Longer than a reboot keeps a guest stopped. */
const BETWEEN_LOOKS_MS = 15_000;

/** Polls for something that only a running guest can do. It gives up once the guest was found stopped twice in a row. */
export function pollRunning<T>(
  { pve, path, label }: Pick<Guest, "pve" | "path" | "label">,
  probe: () => Promise<T | undefined>,
  options: PollOptions,
): Promise<T> {
  let last = { at: pve.clock.now(), isStopped: false };
  return pve.poll(async () => {
    const value = await probe();
    if (value !== undefined || pve.clock.now() - last.at < BETWEEN_LOOKS_MS) return value;
    const isStopped = !isRunning(await pve.get<GuestStatus>(`${path}/status/current`));
    if (isStopped && last.isStopped)
      throw new Error(
        `${label} has stopped during the wait for ${options.what}. See its console and its node's tasks.`,
      );
    last = { at: pve.clock.now(), isStopped };
    return undefined;
  }, options);
}
