import { toConfig } from "../../fields";
import { type Context, type Job, owe } from "../../lifecycle";
import { type Params, UnknownOutcomeError, isVmIdTaken, url } from "../../pve";
import { type GuestFields, NODE, POOL, STARTED, VMID } from "./fields";
import { dropNote, noteCreating, temporaryName } from "./leftovers";
import { BASELINE, START } from "./memo";
import { localVolumes, ownerOf, storagesOf, storagesOn } from "./nodes";
import { takenMessage } from "./origin";
import { chooseNode, memoryOf } from "./placement";
import { doubt, follow } from "./read";
import { reconcile } from "./reconcile";
import { GuestSession } from "./session";
import { findSource } from "./sources";
import { statedAs } from "./stated";
import type { GuestType } from "./type";

/** How many ids are tried, as rivals take them or replies get lost. */
const ATTEMPTS = 25;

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
    doubt(ledger);
    if (await job.reread()) return true;
    ledger.id = "";
    return false;
  };

  for (let attempt = 1; ; attempt++) {
    const vmid = inputs.vmId ?? (await pve.allocateVmId());
    await noteCreating(context, { vmid, names: [name, temporaryName] });
    const params = { ...call.params, [call.idParam]: vmid, [type.nameKey]: temporaryName, pool: inputs.pool };
    try {
      await pve.task("POST", call.path, params, { label: call.label, stopOnAbort: true });
      claim(vmid);
      return follow(ledger);
    } catch (error) {
      if (isVmIdTaken(error)) {
        if (inputs.vmId !== undefined) throw new Error(`vmId ${takenMessage(type, vmid)}`, { cause: error });
        if (attempt === ATTEMPTS)
          throw new Error(`Others took ${ATTEMPTS} ids in a row. Give the provider a vmIdRange of its own.`, {
            cause: error,
          });
        continue;
      }
      // Until we have looked, it may exist. State then holds the id with the temporary name, by which a later run can tell.
      claim(vmid);
      if (pve.signal.aborted) throw error;
      const lost = error instanceof UnknownOutcomeError;
      if (lost) await awaitOutcome(guest, call);
      const exists = await isThere().catch((lookFailed: unknown) => {
        if (lost) throw lookFailed;
        ledger.id = "";
      });
      if (exists && lost) return;
      if (!lost || attempt === ATTEMPTS) throw error;
    }
  }
}

async function awaitOutcome({ pve, vmid, label }: GuestSession, { node, sourceId }: Call): Promise<void> {
  pve.status(`the reply was lost; checking whether ${label} was made`);
  await pve.waitForIdle(node, {
    vmid: sourceId ?? vmid,
    types: ["qmclone", "vzclone", "qmcreate", "vzcreate", "qmrestore", "vzrestore"],
  });
}
