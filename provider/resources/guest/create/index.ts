/* Making a guest: what it starts from, where it goes, and the one call that creates it. Its steps then finish it. */
import type { Context, Job } from "../../../lifecycle";
import { ownerOf } from "../../shared/volumes";
import { converge } from "../converge";
import { destroyGuest } from "../destroy";
import type { GuestFields } from "../fields";
import { Guest } from "../guest";
import { listGuests } from "../listing";
import type { GuestModel } from "../model";
import { declaredVolumes } from "../volume-users";
import { createWithFreeId } from "./allocate";
import { callOf } from "./call";
import { temporaryName } from "./interrupted";
import { dropNote, noteCreating } from "./notes";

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
    dropNote(context);
  }
}

/** Under `--replace`, the guest that a new one replaces shows only as a namesake that no other resource manages. */
export async function mayReplace(
  { pve, run, urn }: Context,
  model: GuestModel,
  job: Job<GuestFields>,
): Promise<boolean> {
  const { inputs, defaultName, ledger } = job;
  // Such a volume was there before the guest, and would be erased with it.
  if (declaredVolumes(model, inputs).some((volume) => ownerOf(volume) === ledger.id)) return false;
  if (run.outlivesTrigger(urn)) return true;
  const own = inputs.name ?? defaultName;
  return (await listGuests(pve, model.api, { name: own })).guests.some(
    ({ name, vmid }) => name === own && String(vmid) !== ledger.id && run.holdersOf(model, String(vmid)).length === 0,
  );
}

/** Destroys a guest that was never handed over, so that neither its shutdown nor its protection matters. */
export async function discardGuest(context: Context, model: GuestModel, job: Job<GuestFields>): Promise<void> {
  const inputs = { ...job.inputs, stopOnDestroy: true, protection: false };
  const guest = new Guest(context, model, { inputs, ledger: job.ledger, reread: (read) => job.reread(read) });
  noteCreating(guest, guest.vmid);
  await destroyGuest(guest);
  dropNote(context);
}
