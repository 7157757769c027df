import { toConfig } from "../../fields";
import { type Context, type Job, owe } from "../../lifecycle";
import { type Params, TaskError, UnknownOutcomeError, isBusy, isVmIdTaken, parseUpid, url } from "../../pve";
import { type GuestFields, NODE, POOL, STARTED, VMID } from "./fields";
import { dropNote, noteCreating, temporaryName } from "./leftovers";
import { existsAsOurs } from "./locks";
import { BASELINE, BROKEN, START } from "./memo";
import { localVolumes, storagesOn } from "../shared/storages";
import { ownerOf, storagesOf } from "../shared/volumes";
import { takenMessage } from "./origin";
import { chooseNode, memoryOf } from "./placement";
import { follow } from "./read";
import { reconcile } from "./reconcile";
import { GuestSession } from "./session";
import { findSource } from "./sources";
import { statedAs } from "./stated";
import { eraseAfterCreate } from "./strays";
import type { GuestType } from "./type";

/** How many ids are tried, as rivals take them. */
const ATTEMPTS = 25;
/** How often a create is tried that came to nothing through a lost reply, a busy lock or a lack of quorum. */
const SETBACKS = 5;
/** Joining the pool is a create's last step. A container outlives its failure; of a VM only the disks do. */
const POOL_LOCK = /cfs-lock 'file-user_cfg'/;
const CLEAN_UP_MS = 5000;

/** The one call that brings a guest into being. */
interface Call {
  /** Where its task runs, and where the guest then is. */
  readonly node: string;
  readonly landsOn: string;
  readonly path: string;
  readonly idParam: "vmid" | "newid";
  readonly params: Params;
  readonly label: string;
  readonly storages: readonly string[];
  /** The source, whose id a clone's task carries. */
  readonly sourceId?: number;
}

export async function createGuest(context: Context, type: GuestType, job: Job<GuestFields>): Promise<void> {
  const { pve } = context;
  const { ledger, inputs } = job;
  Object.assign(ledger.memo, toConfig({ name: inputs.name ?? job.defaultName, temporaryName: temporaryName(context) }));
  const call = inputs.clone ? await cloneCall(context, type, job) : await createCall(context, type, job);
  const guest = new GuestSession(context, type, job);
  if (inputs.started === undefined) owe(ledger, START);
  try {
    const make = (): Promise<void> => pve.throttled(call, () => bringIntoBeing(guest, call));
    await (type.clonesOneAtATime && call.sourceId ? pve.exclusive(`clone ${call.sourceId}`, make) : make());
    await guest.reread();
    await reconcile(guest);
  } finally {
    await dropNote(context);
  }
}

async function createCall(context: Context, type: GuestType, job: Job<GuestFields>): Promise<Call> {
  const { inputs } = job;
  const { target } = job.plan();
  const node = await chooseNode(context.pve, inputs, {
    storages: statedAs(type, { ...inputs, migration: undefined }, "storage"),
    volumes: [...type.volumes(target), ...statedAs(type, inputs, "importFrom", "archive", "osTemplate")],
    memoryBytes: memoryOf(target),
  });
  const { params, storages } = await type.birth(context, job, node);
  const [template] = statedAs(type, inputs, "osTemplate");
  const creating = `creating the ${type.noun}${template ? ` from ${template}` : ""}`;
  const label = inputs.restore ? `restoring ${inputs.restore.archive}` : creating;
  return { node, landsOn: node, path: url`/nodes/${node}/${type.api}`, idParam: "vmid", params, label, storages };
}

/** PVE clones to another node only between shared storages. Otherwise the clone is made beside its source, and migrated. */
async function cloneCall({ pve }: Context, type: GuestType, job: Job<GuestFields>): Promise<Call> {
  const { inputs, ledger } = job;
  const clone: NonNullable<typeof inputs.clone> & { format?: string } = inputs.clone ?? {};
  const source = await findSource(pve, type, clone);
  if ("message" in source) throw new Error(`${source.path.join(".")} ${source.message}`);

  const volumes = type.volumes(type.view?.(source.config) ?? source.config);
  const disks = storagesOf(volumes.filter((volume) => ownerOf(volume) !== undefined));
  const atSource = await storagesOn(pve, source.node, clone.storage ? [clone.storage] : []);
  const isLocal = (await localVolumes(pve, source.node, volumes)).length > 0;
  const isShared = !isLocal && (clone.storage === undefined || Boolean(atSource.get(clone.storage)?.shared));
  const storage = clone.storage !== undefined && atSource.has(clone.storage) ? clone.storage : undefined;
  const elsewhere = storage === undefined ? clone.storage : undefined;
  const node = await chooseNode(pve, inputs, {
    storages: [inputs.migration?.storage ?? clone.storage ?? disks].flat(),
    volumes: [],
    memoryBytes: memoryOf(job.plan().target),
    only: isLocal && clone.linked ? source.node : undefined,
    preferred: isShared || elsewhere ? undefined : source.node,
  });
  const landsOn = isShared ? node : source.node;
  if (landsOn !== node) Object.assign(ledger.memo, toConfig({ node, storage: elsewhere }));
  return {
    node: source.node,
    landsOn,
    path: url`/nodes/${source.node}/${type.api}/${source.vmid}/clone`,
    idParam: "newid",
    params: {
      full: !clone.linked,
      snapname: clone.snapshot,
      storage: landsOn === node ? clone.storage : storage,
      format: clone.format,
      target: landsOn === source.node ? undefined : landsOn,
    },
    label: `cloning ${source.name ?? source.vmid}`,
    storages: storage ? [storage] : disks,
    sourceId: source.vmid,
  };
}

/** Never cleans up by id: after a failure, whatever holds it may be somebody else's. */
async function bringIntoBeing(guest: GuestSession, call: Call): Promise<void> {
  const { pve, job, type, context } = guest;
  const { ledger, inputs } = job;
  const { name = "", temporaryName = "" } = ledger.memo;
  const claim = (vmid: number): void => {
    ledger.id = String(vmid);
    ledger.live = toConfig({
      [VMID]: vmid,
      [NODE]: call.landsOn,
      [POOL]: inputs.pool,
      [STARTED]: false,
      [type.nameKey]: temporaryName,
    });
    owe(ledger, BASELINE);
  };
  const isThere = async (): Promise<boolean> => {
    if (await existsAsOurs(guest)) return true;
    ledger.id = "";
    delete ledger.memo[BROKEN];
    return false;
  };

  // A request without a reply may still wait in PVE's queue. Under the same id, only one of the two can succeed.
  let lostId: number | undefined;
  for (let attempt = 1, setbacks = 0; ; attempt++) {
    const vmid: number = inputs.vmId ?? lostId ?? (await pve.allocateVmId());
    await noteCreating(context, { vmid, names: [name, temporaryName] });
    const params = { ...call.params, [call.idParam]: vmid, [type.nameKey]: temporaryName, pool: inputs.pool };
    let taskType: string | undefined;
    const onStart = (upid: string): void => void (taskType = parseUpid(upid)?.type);
    try {
      await pve.task("POST", call.path, params, { label: call.label, stopOnAbort: true, onStart });
      claim(vmid);
      return follow(ledger);
    } catch (error) {
      if (isVmIdTaken(error)) {
        if (vmid === lostId) {
          claim(vmid);
          if (await isThere()) return;
          lostId = undefined;
        }
        await checkAnotherTry(guest, vmid, attempt, error);
        continue;
      }
      // Until we have looked, it may exist. State then holds the id with the temporary name, by which a later run can tell.
      claim(vmid);
      const lacksOnlyPool = /^(qm|vz)create$/.test(taskType ?? "") && POOL_LOCK.test(String(error));
      if (taskType !== undefined && !(error instanceof UnknownOutcomeError)) {
        if (!lacksOnlyPool || type.api === "qemu") ledger.memo[BROKEN] = "1";
        if (taskType === "qmrestore") await markRestored(guest);
      }
      if (pve.signal.aborted) throw error;
      if (error instanceof UnknownOutcomeError) {
        await awaitOutcome(guest, call);
        if (await isThere()) return;
        lostId = vmid;
      } else if (error instanceof TaskError) {
        // The task's own error says more than a failed look.
        if (await isThere().catch(() => Promise.reject(error))) {
          if (ledger.memo[BROKEN] === undefined) return;
          throw error;
        }
        if (lacksOnlyPool) await eraseAfterCreate(pve, call.node, error.upid);
        if (!isBusy(error)) throw error;
        pve.status(`${call.label} was cut short; trying again`);
      } else {
        await isThere().catch(() => (ledger.id = ""));
        throw error;
      }
      if (++setbacks === SETBACKS) throw error;
    }
  }
}

/** Throws unless an id that seems taken leaves a way on. Its lock may have been held by a task that is gone by now. */
async function checkAnotherTry({ pve, job, type }: GuestSession, vmid: number, attempt: number, cause: unknown) {
  if (job.inputs.vmId === undefined) {
    if (attempt === ATTEMPTS)
      throw new Error(`Others took ${ATTEMPTS} ids in a row. Give the provider a vmIdRange of its own.`, { cause });
  } else if (!/got timeout/.test(String(cause)) || (await pve.locate(vmid, { fresh: true }))) {
    throw new Error(`vmId ${takenMessage(type, vmid)}`, { cause });
  } else if (attempt >= SETBACKS) {
    throw cause;
  }
  pve.status(`the id ${vmid} was in use; trying again`);
}

/** A VM's failed restore keeps the id that PVE claimed for us, with a config that may be empty. The name marks it ours. */
async function markRestored({ pve, path, job }: GuestSession): Promise<void> {
  const cleanUp = pve.withSignal(AbortSignal.timeout(CLEAN_UP_MS));
  await cleanUp.put(`${path}/config`, { name: job.ledger.memo.temporaryName }, { repeatable: true }).catch(() => {
    pve.warn(`The failed restore may have left VM ${job.ledger.id} behind. Look for it in PVE.`);
  });
}

async function awaitOutcome({ pve, vmid, label }: GuestSession, { node, sourceId }: Call): Promise<void> {
  pve.status(`the reply was lost; checking whether ${label} was made`);
  await pve.waitForIdle(node, {
    vmid: sourceId ?? vmid,
    types: ["qmclone", "vzclone", "qmcreate", "vzcreate", "qmrestore", "vzrestore"],
  });
}
