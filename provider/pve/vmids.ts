import { randomInt } from "node:crypto";
import type { Pve } from "./api";
import { ApiError, isRecord, PveError, unexpectedReply } from "./errors";
import { isFree, type GuestList } from "./guests";
import { volumeOwners } from "./volume-owners";

export const LOWEST_VMID = 100;
export const HIGHEST_VMID = 999_999_999;
/** Where PVE stops looking, unless the datacenter's `next-id` says otherwise. */
const DEFAULT_UPPER = 1_000_000;
/** How far a process that has met a rival may move away from it. */
const SCATTER = 2000;

interface Range {
  min: number;
  max: number;
}

/**
 * Hands out the lowest free ids, as PVE would. Two processes that do so at once want the same ones, so after the
 * first lost race this one goes on from a random place, where they are unlikely to meet again.
 */
export class VmIds {
  private readonly unavailable = new Set<number>();
  private offset = 0;

  constructor(private readonly configured: Partial<Range> = {}) {}

  reserve(vmid: number): void {
    this.unavailable.add(vmid);
  }

  noteLostRace(vmid: number): void {
    if (this.unavailable.has(vmid) && this.offset === 0) this.offset = randomInt(SCATTER / 20, SCATTER);
  }

  async allocate(pve: Pve, list: () => Promise<GuestList>): Promise<number> {
    const [range, seesAll, guests, owners] = await Promise.all([
      this.range(pve),
      seesEveryGuest(pve),
      list(),
      volumeOwners(pve),
    ]);
    // Hidden guests tend to come in runs, which a growing stride gets past in a few requests.
    for (let skip = 0; ; skip = Math.min(skip * 2 + 1, SCATTER)) {
      const vmid = this.take(range, guests, owners, this.offset + Math.max(skip - 1, 0));
      if ((seesAll && this.offset === 0) || (await isFree(pve, vmid))) return vmid;
    }
  }

  /** The first id from an offset on, around the range, that is not listed, not spoken for, and owns no volume. */
  private take({ min, max }: Range, guests: GuestList, owners: ReadonlySet<number>, offset: number): number {
    const size = max - min + 1;
    for (let step = 0; step < size; step++) {
      const vmid = min + ((offset + step) % size);
      if (guests.byId.has(vmid) || owners.has(vmid) || this.unavailable.has(vmid)) continue;
      this.unavailable.add(vmid);
      return vmid;
    }
    throw new PveError(`No VMID from ${min} to ${max} is free. Widen the provider's vmIdRange, or declare a vmId.`);
  }

  private async range(pve: Pve): Promise<Range> {
    const { min, max } = this.configured;
    if (min !== undefined || max !== undefined) return { min: min ?? LOWEST_VMID, max: max ?? HIGHEST_VMID };

    const [lowestFree, options] = await Promise.all([
      pve.getStable("/cluster/nextid"),
      ifAllowed(pve, "/cluster/options"),
    ]);
    if (!(Number(lowestFree) >= LOWEST_VMID)) throw unexpectedReply("/cluster/nextid", "a VMID");
    const bounds = isRecord(options) ? options["next-id"] : undefined;
    const upper = Number(isRecord(bounds) ? bounds.upper : undefined) || DEFAULT_UPPER;
    return { min: Number(lowestFree), max: upper > Number(lowestFree) ? upper - 1 : HIGHEST_VMID };
  }
}

/** If so, the list of guests says which ids are free, and none needs a request of its own. */
async function seesEveryGuest(pve: Pve): Promise<boolean> {
  if (pve.principal === "root@pam") return true;
  const permissions = await ifAllowed(pve, "/access/permissions", { path: "/vms" });
  const onGuests = isRecord(permissions) ? permissions["/vms"] : undefined;
  // The value says whether the privilege propagates.
  return isRecord(onGuests) && Boolean(onGuests["VM.Audit"]);
}

async function ifAllowed(pve: Pve, path: string, params?: Record<string, string>): Promise<unknown> {
  try {
    return await pve.getStable(path, params);
  } catch (error) {
    if (error instanceof ApiError && [403, 501].includes(error.status)) return undefined;
    throw error;
  }
}
