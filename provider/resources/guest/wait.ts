import { isIP } from "node:net";
import { parseDuration } from "../../fields";
import type { Context, Ledger } from "../../lifecycle";
import { isForbidden } from "../../pve";
import { INTERFACES, addressesOf, isInNetwork, ownInterfaces, withAddresses } from "./addresses";
import { type GuestInputs, NODE, STARTED, waitFields } from "./fields";
import { guestPath } from "./read";
import type { GuestSession } from "./session";
import type { GuestType } from "./type";

/** Whether `waitFor` asks for anything. */
export const awaitsSomething = ({ waitFor }: GuestInputs): boolean =>
  Object.entries(waitFor ?? {}).some(([name, value]) => name !== "timeout" && value !== false);

export async function awaitGuest(guest: GuestSession): Promise<void> {
  const { pve, type } = guest;
  const { ipv4, ipv6, cidr, timeout = waitFields.timeout.options.absent ?? "" } = guest.job.inputs.waitFor ?? {};
  const deadline = pve.clock.now() + parseDuration(timeout);
  const remainingMs = (): number => Math.max(deadline - pve.clock.now(), 0);
  await type.awaitReady?.(guest, remainingMs);

  const wishes = [
    { wanted: ipv4, what: "an IPv4 address", fits: (address: string) => isIP(address) === 4 },
    { wanted: ipv6, what: "an IPv6 address", fits: (address: string) => isIP(address) === 6 },
    { wanted: cidr, what: `an address in ${cidr}`, fits: (address: string) => isInNetwork(address, cidr ?? "") },
  ].filter(({ wanted }) => wanted);
  let seen: string[] | undefined;
  const probe = async (): Promise<true | undefined> => {
    const reported = await type.interfaces(pve, guest.path, guest.live);
    const interfaces = reported && ownInterfaces(reported, type.cards(guest.live));
    if (interfaces) guest.note({ [INTERFACES]: JSON.stringify(interfaces) });
    seen = interfaces && addressesOf(interfaces);
    return wishes.every(({ fits }) => seen?.some(fits)) || undefined;
  };
  await pve.poll(probe, {
    what: `${guest.label} to report ${wishes.map(({ what }) => what).join(" and ")}`,
    timeoutMs: remainingMs(),
    hint: () =>
      seen
        ? `It reports ${seen.join(", ") || "no address"}. Check its network, or raise waitFor.timeout.`
        : "It reports nothing. Check that it boots and, in a VM, that qemu-guest-agent is installed; or raise waitFor.timeout.",
  });
}

/** Asks a running guest for its addresses, once. If it cannot tell, the last ones stand. */
export async function reportAddresses(
  { pve }: Context,
  type: GuestType,
  ledger: Ledger,
  inputs: GuestInputs,
): Promise<void> {
  const { live } = ledger;
  if (live[STARTED] !== "1") return;
  const reported = await type
    .interfaces(pve, guestPath(type, live[NODE] ?? "", ledger.id), live)
    .catch((error: unknown) => {
      // Addresses are a courtesy to a login that has no right to the agent.
      if (isForbidden(error)) return undefined;
      throw error;
    });
  if (!reported) return;
  const cards = type.cards(live);
  ledger.live = withAddresses(
    { ...live, [INTERFACES]: JSON.stringify(ownInterfaces(reported, cards)) },
    cards,
    inputs.waitFor?.cidr,
  );
}
