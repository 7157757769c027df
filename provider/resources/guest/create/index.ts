/* Making a guest: what it starts from, where it goes, and the one call that creates it. Its steps then finish it. */
import type { Context, Job } from "../../../lifecycle";
import { converge } from "../converge";
import type { GuestFields } from "../fields";
import { Guest } from "../guest";
import type { GuestModel } from "../model";
import { createWithFreeId } from "./allocate";
import { callOf } from "./call";
import { dropNote, temporaryName } from "./interrupted";

export async function createGuest(context: Context, model: GuestModel, job: Job<GuestFields>): Promise<void> {
  const { pve } = context;
  const { inputs } = job;
  const guest = new Guest(context, model, job);
  guest.remember({ name: inputs.name ?? job.defaultName, temporaryName: temporaryName(context) });
  const call = await callOf(guest, job);
  if (inputs.started === undefined) guest.owe("start");
  try {
    const make = (): Promise<void> => pve.throttled(call, () => createWithFreeId(guest, call));
    // PVE locks a container while it is cloned.
    await (model.api === "lxc" && call.sourceId ? pve.exclusive(`clone ${call.sourceId}`, make) : make());
    await guest.reread();
    await converge(guest, job);
  } finally {
    await dropNote(context);
  }
}
