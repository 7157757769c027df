import type { Job } from "../../../lifecycle";
import { type Params, url } from "../../../pve";
import { localVolumes, storagesOn } from "../../shared/storages";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { type GuestFields, memoryOf } from "../fields";
import type { Guest } from "../guest";
import { statedAs } from "../stated";
import { chooseNode } from "./placement";
import { findSource } from "./source";

/** The one call that makes a guest, less its id. */
export interface Call {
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

export const callOf = (guest: Guest, job: Job<GuestFields>): Promise<Call> =>
  job.inputs.clone ? cloneCall(guest, job) : createCall(guest, job);

async function createCall({ context, model }: Guest, job: Job<GuestFields>): Promise<Call> {
  const { inputs } = job;
  const { target } = job.plan();
  const node = await chooseNode(context.pve, inputs, {
    storages: statedAs(model, { ...inputs, migration: undefined }, "storage"),
    volumes: [...model.volumes(target), ...statedAs(model, inputs, "importFrom", "archive", "osTemplate")],
    memoryBytes: memoryOf(target),
  });
  const { params, storages } = await model.createParams(context, job, node);
  const [template] = statedAs(model, inputs, "osTemplate");
  const creating = `creating the ${model.noun}${template ? ` from ${template}` : ""}`;
  const label = inputs.restore ? `restoring ${inputs.restore.archive}` : creating;
  return { node, landsOn: node, path: url`/nodes/${node}/${model.api}`, idParam: "vmid", params, label, storages };
}

/** PVE clones to another node only between shared storages. Otherwise the clone is made beside its source, and migrated. */
async function cloneCall(guest: Guest, job: Job<GuestFields>): Promise<Call> {
  const { pve, model, inputs } = guest;
  const clone: NonNullable<typeof inputs.clone> & { format?: string } = inputs.clone ?? {};
  const source = await findSource(pve, model, clone);
  if ("message" in source) throw new Error(`${source.path.join(".")} ${source.message}`);

  const volumes = model.volumes(model.view?.(source.config) ?? source.config);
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
  if (landsOn !== node) guest.remember({ node, storage: elsewhere });
  return {
    node: source.node,
    landsOn,
    path: url`/nodes/${source.node}/${model.api}/${source.vmid}/clone`,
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
