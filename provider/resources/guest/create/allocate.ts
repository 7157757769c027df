import { toConfig } from "../../../fields";
import { TaskError, UnknownOutcomeError, isBusy, isVmIdTaken, lookThenRetry, parseUpid } from "../../../pve";
import { NODE, POOL, STARTED, VMID } from "../fields";
import type { Guest } from "../guest";
import { guestsAtFirstSight } from "../listing";
import { eraseAfterCreate } from "../orphaned-volumes";
import type { Call } from "./call";
import { configOfOther, ifInterrupted } from "./interrupted";
import { noteCreating } from "./notes";
import { takenMessage } from "./origin";

/** How many ids are tried, as rivals take them. */
const IDS = 25;
/** How often a declared id is tried whose lock timed out. The task that held it may be gone by now. */
const LOCK_TRIES = 5;
/** Joining the pool is a create's last step. A container outlives its failure; of a VM only the disks do. */
const POOL_LOCK = /cfs-lock 'file-user_cfg'/;
const CREATE_TASKS = ["qmclone", "vzclone", "qmcreate", "vzcreate", "qmrestore", "vzrestore"];
const CLEAN_UP_MS = 5000;

/** PVE reserves no id, so the loser of a race takes another. It never cleans up by id: the holder may be anybody. */
export async function createWithFreeId(guest: Guest, call: Call): Promise<void> {
  const { pve, inputs } = guest;
  // A request for it could only fail. Were it cancelled, state would hold the id, and Pulumi delete what --replace replaces.
  if (inputs.vmId !== undefined && (await isKnownTaken(guest, inputs.vmId))) throw await taken(guest, inputs.vmId);
  for (let attempt = 1; ; attempt++) {
    const vmid = inputs.vmId ?? (await pve.allocateVmId());
    try {
      return await new Creation(guest, call, vmid).run();
    } catch (cause) {
      if (!isVmIdTaken(cause)) throw cause;
      if (inputs.vmId === undefined) {
        if (attempt === IDS)
          throw new Error(`Others took ${IDS} ids in a row. Give the provider a vmIdRange of its own.`, { cause });
      } else if (!/got timeout/.test(String(cause)) || (await pve.locate(vmid, { fresh: true }))) {
        throw await taken(guest, vmid, cause);
      } else if (attempt === LOCK_TRIES) {
        throw cause;
      }
      pve.status(`the id ${vmid} was in use; trying again`);
    }
  }
}

async function isKnownTaken({ pve, context, model }: Guest, vmid: number): Promise<boolean> {
  if (context.run.isDeleting(model.token, String(vmid))) return false;
  const wasListed = (await guestsAtFirstSight(pve)).some((entry) => entry.vmid === vmid);
  return wasListed && (await pve.locate(vmid, { fresh: true })) !== undefined;
}

const taken = async (guest: Guest, vmid: number, cause?: unknown): Promise<Error> =>
  new Error(`vmId ${takenMessage(guest.model, vmid)}${await adviceOnNamesake(guest, vmid)}`, { cause });

async function adviceOnNamesake({ pve, model, state }: Guest, vmid: number): Promise<string> {
  const holder = (await pve.guests()).find((entry) => entry.vmid === vmid);
  const config = holder && (await configOfOther(pve, model, holder));
  return ifInterrupted(model, config, state.name);
}

/** The create under one id. A request without a reply may still wait in PVE's queue, and of two only one can succeed. */
class Creation {
  private taskType?: string;

  constructor(
    private readonly guest: Guest,
    private readonly call: Call,
    private readonly vmid: number,
  ) {}

  async run(): Promise<void> {
    const { guest, call, vmid } = this;
    const { temporaryName = "" } = guest.state;
    noteCreating(guest, vmid);
    const params = {
      ...call.params,
      [call.idParam]: vmid,
      [guest.model.nameKey]: temporaryName,
      pool: guest.inputs.pool,
    };
    const onStart = (upid: string): void => {
      this.taskType = parseUpid(upid)?.type;
      // By PVE's own clock, against which its later tasks are held.
      guest.remember({ knownSince: parseInt(upid.split(":")[4] ?? "", 16) });
    };
    const send = async (): Promise<void> => {
      this.taskType = undefined;
      await guest.pve.task("POST", call.path, params, { label: call.label, stopOnAbort: true, onStart });
      this.claim();
    };
    await lookThenRetry(send, (error) => this.look(error));
  }

  private async look(error: unknown): Promise<"done" | "retry"> {
    // Until we have looked, it may exist. State then holds the id with the temporary name, by which a later run can tell.
    this.claim();
    if (isVmIdTaken(error)) return this.afterTaken(error);
    if (error instanceof UnknownOutcomeError) return this.afterLostReply(error);
    if (this.taskType !== undefined) return this.afterFailedTask(error);
    if (!this.guest.pve.signal.aborted) await this.isThere().catch(() => this.release());
    throw error;
  }

  /** The holder may be ours: an earlier request that seemed lost, or this one sent twice by a proxy. */
  private async afterTaken(error: unknown): Promise<"done"> {
    const { pve } = this.guest;
    if (await this.isThere().catch(() => void (pve.signal.aborted || this.release()))) return "done";
    pve.signal.throwIfAborted();
    throw error;
  }

  private async afterLostReply(error: unknown): Promise<"done" | "retry"> {
    const { guest, call, vmid } = this;
    if (guest.pve.signal.aborted) throw error;
    guest.pve.status(`the reply was lost; checking whether ${guest.label} was made`);
    await guest.pve.waitForIdle(call.node, { vmid: call.sourceId ?? vmid, types: CREATE_TASKS });
    return (await this.isThere()) ? "done" : "retry";
  }

  private async afterFailedTask(error: unknown): Promise<"done" | "retry"> {
    const { guest, call, taskType = "" } = this;
    const lacksOnlyPool = /^(qm|vz)create$/.test(taskType) && POOL_LOCK.test(String(error));
    const broken = !lacksOnlyPool || guest.model.api === "qemu";
    guest.remember({ broken });
    if (taskType === "qmrestore") await markRestored(guest);
    if (guest.pve.signal.aborted) throw error;
    if (!(error instanceof TaskError)) {
      await this.isThere().catch(() => undefined);
      throw error;
    }
    // The task's own error says more than a failed look.
    if (await this.isThere().catch(() => Promise.reject(error))) {
      if (broken) throw error;
      return "done";
    }
    if (lacksOnlyPool) await eraseAfterCreate(guest.pve, call.node, error.upid);
    if (!isBusy(error)) throw error;
    guest.pve.status(`${call.label} was cut short; trying again`);
    return "retry";
  }

  private claim(): void {
    const { guest, call, vmid } = this;
    guest.ledger.id = String(vmid);
    guest.ledger.live = toConfig({
      [VMID]: vmid,
      [NODE]: call.landsOn,
      [POOL]: guest.inputs.pool,
      [STARTED]: false,
      [guest.model.nameKey]: guest.state.temporaryName,
    });
    guest.owe("baseline");
  }

  private release(): void {
    this.guest.ledger.id = "";
    this.guest.remember({ broken: false });
  }

  private async isThere(): Promise<boolean> {
    if (await this.guest.existsAsOurs()) return true;
    this.release();
    return false;
  }
}

/** A VM's failed restore keeps the id that PVE claimed for us, with a config that may be empty. The name marks it ours. */
async function markRestored(guest: Guest): Promise<void> {
  const { pve, path, state, label } = guest.forCleanUp(CLEAN_UP_MS);
  await pve.put(`${path}/config`, { name: state.temporaryName }, { repeatable: true }).catch(() => {
    pve.warn(`The failed restore may have left ${label} behind. Look for it in PVE.`);
  });
}
