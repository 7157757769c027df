import type { Job } from "../../../lifecycle";
import { type Params, url } from "../../../pve";
import { type GuestFields, memoryOf } from "../fields";
import type { Guest } from "../guest";
import { statedAs } from "../stated";
import { placeClone } from "./clone-place";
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
  const node = await chooseNode(context, inputs, {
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

async function cloneCall(guest: Guest, job: Job<GuestFields>): Promise<Call> {
  const { context, pve, model, inputs } = guest;
  const { clone = {} } = inputs;
  const source = await findSource(pve, model, clone);
  if ("message" in source) throw new Error(`${source.path.join(".")} ${source.message}`);

  const place = await placeClone(context, model, inputs, source, memoryOf(job.plan().target));
  if ("problem" in place) throw new Error(`No node can take the guest: ${place.problem}.`);
  const { node, landsOn, full, storage, format, loads, homes } = place;
  guest.remember({ node: landsOn === node ? undefined : node, homes });
  return {
    node: source.node,
    landsOn,
    path: url`/nodes/${source.node}/${model.api}/${source.vmid}/clone`,
    idParam: "newid",
    params: { full, snapname: clone.snapshot, storage, format, target: landsOn === source.node ? undefined : landsOn },
    label: `cloning ${source.name ?? source.vmid}`,
    storages: loads,
    sourceId: source.vmid,
  };
}
