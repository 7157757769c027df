import { isIP } from "node:net";
import { parseDuration } from "../../../fields";
import { INTERFACES, addressesOf, isInNetwork, ownInterfaces } from "../addresses";
import { type GuestFields, awaitsSomething, waitFields } from "../fields";
import type { Guest } from "../guest";
import { pollRunning } from "../poll-running";
import type { Step } from "../step";

/** Waits for the conditions of `waitFor` that only one type of guest has. */
export type AwaitReady<F extends GuestFields> = (guest: Guest<F>, remainingMs: () => number) => Promise<void>;

/** Waits for what `waitFor` asks, after a start or a change to `waitFor` itself. */
export const wait =
  <F extends GuestFields>(awaitReady?: AwaitReady<F>): Step<F> =>
  ({ goal, state, inputs }) =>
    goal.runsAfter && state.owed.includes("wait") && awaitsSomething(inputs)
      ? [{ run: (guest) => awaitGuest(guest, awaitReady as AwaitReady<GuestFields> | undefined) }]
      : [];

export async function awaitGuest(guest: Guest, awaitReady?: AwaitReady<GuestFields>): Promise<void> {
  const { pve, model } = guest;
  const { ipv4, ipv6, cidr, timeout = waitFields.timeout.options.absent ?? "" } = guest.inputs.waitFor ?? {};
  const deadline = pve.clock.now() + parseDuration(timeout);
  const remainingMs = (): number => Math.max(deadline - pve.clock.now(), 0);
  await awaitReady?.(guest, remainingMs);

  const wishes = [
    { wanted: ipv4, what: "an IPv4 address", fits: (address: string) => isIP(address) === 4 },
    { wanted: ipv6, what: "an IPv6 address", fits: (address: string) => isIP(address) === 6 },
    { wanted: cidr, what: `an address in ${cidr}`, fits: (address: string) => isInNetwork(address, cidr ?? "") },
  ].filter(({ wanted }) => wanted);
  let seen: string[] | undefined;
  if (wishes.length === 0 && guest.inputs.waitFor?.poweredOff) return;
  const probe = async (): Promise<true | undefined> => {
    const reported = await model.interfaces(pve, guest.path, guest.live);
    const interfaces = reported && ownInterfaces(reported, model.cards(guest.live));
    if (interfaces) guest.note({ [INTERFACES]: JSON.stringify(interfaces) });
    seen = interfaces && addressesOf(interfaces);
    return wishes.every(({ fits }) => seen?.some(fits)) || undefined;
  };
  await pollRunning(guest, probe, {
    what: `${guest.label} to report ${wishes.map(({ what }) => what).join(" and ")}`,
    timeoutMs: remainingMs(),
    hint: () =>
      seen
        ? `It reports ${seen.join(", ") || "no address"}. Check its network, or raise waitFor.timeout.`
        : "It reports nothing. Check that it boots and, in a VM, that qemu-guest-agent is installed; or raise waitFor.timeout.",
  });
  guest.settle("wait");
}
