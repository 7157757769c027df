import type { Clock, Operation } from "./api";
import { isForbidden } from "./classify";
import { Joint } from "./joint";
import type { Request } from "./request";
import { encodeParams } from "./url";

const MAX_AGE_MS = 10_000;

/**
 * `stable` outlives writes, `shared` does not, and `fresh` is sent after it was asked for.
 * Who wants one guest's row of a list names the guest, and that read outlives writes to other guests.
 */
export type Freshness = "stable" | "shared" | "fresh" | { guest: number };

/** The guests that a write to a guest's own route can change. Undefined for any other write. */
function guestsChangedBy({ path, params }: Request): number[] | undefined {
  const vmid = /^\/nodes\/[^/]+\/(?:qemu|lxc)\/(\d+)(?:\/|$)/.exec(path)?.[1];
  return vmid ? [vmid, params?.newid, params?.["target-vmid"]].filter(Boolean).map(Number) : undefined;
}

interface Read {
  joint: Joint<unknown>;
  /** Unset while it waits for the one before it. */
  sent?: { at: number; afterWrites: number };
  failed?: boolean;
  impatient: Request["impatient"];
}

/**
 * Reads that operations share. Of each there is at most one under way and one waiting, which serves everyone who
 * came too late for the first. So a burst of writes costs a few reads, not one for each caller.
 */
export class SharedReads {
  private readonly latest = new Map<string, Read>();
  private writes = 0;
  /** Numbers of writes: the last that may have changed any guest, and the last to each. */
  private lastToAny = 0;
  private readonly lastToGuest = new Map<number, number>();

  constructor(
    private readonly clock: Clock,
    private readonly fetch: (request: Request, operation: Operation) => Promise<unknown>,
    /** Goes up when all that was read before is not to be believed. */
    private readonly generation: () => number,
  ) {}

  noteWrite(request?: Request): void {
    this.writes++;
    const guests = request && guestsChangedBy(request);
    if (!guests) this.lastToAny = this.writes;
    for (const vmid of guests ?? []) this.lastToGuest.set(vmid, this.writes);
  }

  get(request: Request, freshness: Freshness, operation: Operation): Promise<unknown> {
    const key = `${this.generation()} ${request.path}?${encodeParams(request.params)}`;
    // One that does not wait for a node must not join one that does, nor the other way round.
    const latest = this.latest.get(key);
    const known = latest?.joint.settled || latest?.impatient === request.impatient ? latest : undefined;
    const read = known && this.serves(known, freshness) ? known : this.start(request, known);
    this.latest.set(key, read);
    return read.joint.join(operation);
  }

  private serves({ joint, sent, failed }: Read, freshness: Freshness): boolean {
    if (failed || joint.abandoned) return false;
    if (!sent) return true;
    if (freshness === "fresh" || this.clock.now() - sent.at > MAX_AGE_MS) return false;
    if (freshness === "stable") return true;
    if (freshness === "shared") return sent.afterWrites === this.writes;
    return sent.afterWrites >= Math.max(this.lastToAny, this.lastToGuest.get(freshness.guest) ?? 0);
  }

  private start(request: Request, previous?: Read): Read {
    let before = previous?.joint.running ? previous.joint : undefined;
    const read: Read = {
      impatient: request.impatient,
      joint: new Joint(async (operation) => {
        await before?.join(operation).catch(() => undefined);
        before = undefined;
        read.sent = { at: this.clock.now(), afterWrites: this.writes };
        try {
          return await this.fetch(request, operation);
        } catch (error) {
          // A 403 is an answer like any other, and would be the same for every caller.
          read.failed = !isForbidden(error);
          throw error;
        }
      }),
    };
    return read;
  }
}
