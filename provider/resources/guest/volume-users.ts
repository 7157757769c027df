import { type Config, isOption, statedIn } from "../../fields";
import { type Context, type Review, nameIn } from "../../lifecycle";
import { attachmentsOf, volumeIn } from "../shared/attachments";
import { ownerOf } from "../shared/volumes";
import { unusedSlots, withSize } from "./drives";
import { GUEST_TOKENS, type GuestFields, type GuestInputs, NODE, VMID } from "./fields";
import { type NodeGuest, guestPath } from "./listing";
import type { GuestModel } from "./model";
import { currentOf } from "./pending";
import type { DoomedVolume } from "./state";
import { isRunning } from "../shared/guest-status";

/* Nothing is erased that is still in use. Whatever erases a guest's volume asks here first. */

export const HAND_OVER =
  'To hand a disk to another VM, give that one a disk with importFrom in a free slot, in place of volume, and run "pulumi up" ' +
  'before the first gives it up. Or take volume out, run "pulumi up", and reassign the disk in PVE ("qm disk move --target-vmid", ' +
  '"pct move-volume --target-vmid"). Data that must outlive its guest belongs in a storage.Volume.';

/** The existing volumes that a program attaches. */
export const declaredVolumes = ({ fields }: Pick<GuestModel, "fields">, inputs: GuestInputs): string[] =>
  statedIn(fields, inputs).flatMap(({ spot, value }) =>
    isOption(spot) && spot.path.at(-1) === "volume" ? String(value) : [],
  );

/** The volumes that a program's disks are still to be copied from. Once a disk exists, its source may go. */
export const awaitedSources = ({ fields }: Pick<GuestModel, "fields">, inputs: GuestInputs, live: Config): string[] =>
  statedIn(fields, inputs).flatMap(({ spot, value }) =>
    spot.path.at(-1) === "importFrom" && live[spot.key ?? ""] === undefined ? String(value) : [],
  );

export const asSource = (volume: string): string => `source ${volume}`;

/** What a destroy erases: the volumes that the guest owns, unused and pending ones too. */
export function ownVolumes(model: Pick<GuestModel, "volumes">, config: Config): DoomedVolume[] {
  const configs = [config, currentOf(config)];
  const volumes = [...configs.flatMap((each) => model.volumes(each)), ...Object.values(unusedSlots(config))];
  const driveOf = (volume: string): string =>
    configs.flatMap((each) => Object.values(each)).find((raw) => volumeIn(raw) === volume) ?? "";
  return [...new Set(volumes)]
    .sort()
    .filter((volume) => ownerOf(volume) === config[VMID] && !/cloudinit(\.\w+)?$/.test(volume))
    .map((volume) => withSize(volume, driveOf(volume)));
}

/** A volume, and who else uses it: `the resource "db"`, or `guest 200 (scsi1)`. */
export interface Use {
  readonly volume: string;
  readonly user: string;
}

/** What is erased only after every create and update, `erasedLast`, has been copied by then. */
export function usesInProgram(
  { run }: Context,
  volumes: readonly string[],
  exceptUrn?: string,
  { erasedLast = false } = {},
): Use[] {
  return volumes.flatMap((volume) =>
    [...new Set([...run.usersOf(volume), ...(erasedLast ? [] : run.usersOf(asSource(volume)))])]
      .filter((urn) => urn !== exceptUrn)
      .map((urn) => ({ volume, user: `the resource "${nameIn(urn)}"` })),
  );
}

/** It reads every guest that could, once in a run. Those that the run is deleting do not count. */
export async function usesByGuests({ pve, run }: Context, owner: Config, volumes: readonly string[]): Promise<Use[]> {
  const found = await attachmentsOf(pve, owner[NODE] ?? "", volumes, {
    onlineOnly: true,
    remembers: true,
    except: ({ vmid, type }) => String(vmid) === owner[VMID] || run.isDeleting(GUEST_TOKENS[type], String(vmid)),
  });
  return found.map(({ volume, guest, slot }) => ({ volume, user: `guest ${guest.vmid} (${slot})` }));
}

export function describeUses(uses: readonly Use[]): string {
  const usersOf = (wanted: string): string[] => uses.filter(({ volume }) => volume === wanted).map(({ user }) => user);
  return [...new Set(uses.map(({ volume }) => volume))]
    .map((volume) => `${volume}, which ${usersOf(volume).join(" and ")} ${usersOf(volume).length > 1 ? "use" : "uses"}`)
    .join(", and ");
}

const GIVEN_UP = Symbol("the volumes that this run erases");

/** Lets a guest that is reviewed later know that its volume is about to be erased, and why. */
export const givenUp = ({ pve }: Context): Map<string, string> =>
  pve.perCluster(GIVEN_UP, () => new Map<string, string>());

/** Announces that an update erases volumes of a guest's own. Gives who else uses them, which forbids it. */
export async function giveUp(context: Context, owner: Config, volumes: readonly string[], why: string): Promise<Use[]> {
  if (volumes.length === 0) return [];
  for (const volume of volumes) givenUp(context).set(volume, why);
  return [...(await usesByGuests(context, owner, volumes)), ...usesInProgram(context, volumes, context.urn)];
}

const TAKEN_ALONG = Symbol("the local volumes that migrate in this run");

/** The same for a volume that is about to leave its node. */
export const takenAlong = ({ pve }: Context): Set<string> => pve.perCluster(TAKEN_ALONG, () => new Set<string>());

/** A volume that a guest is about to attach stays its owner's, and goes when that does. */
export async function checkBorrowedVolumes(
  context: Context,
  model: Pick<GuestModel, "fields">,
  { plan, inputs, creating, before, refuse, warn }: Review<GuestFields>,
): Promise<void> {
  const { pve, run, preview } = context;
  const own = plan.target[VMID] ?? String(inputs.vmId);
  const doomOf = (volume: string): string =>
    `${volume}, which guest ${ownerOf(volume)} erases in this run, ${givenUp(context).get(volume)}. ${HAND_OVER}`;
  for (const volume of awaitedSources(model, inputs, creating ? {} : before))
    if (givenUp(context).has(volume)) refuse([], `importFrom is ${doomOf(volume)}`);
  for (const { spot, to: volume = "" } of plan.changes.flatMap(({ edits }) => edits)) {
    const id = spot.path.at(-1) === "volume" ? ownerOf(volume) : undefined;
    if (id === undefined || id === own) continue;
    if (givenUp(context).has(volume)) {
      refuse(spot.path, `is ${doomOf(volume)}`);
      continue;
    }
    if (takenAlong(context).has(volume)) {
      refuse(spot.path, `is ${volume}, which guest ${id} takes to another node in this run. ${HAND_OVER}`);
      continue;
    }
    const owner = preview ? (await pve.guests()).find(({ vmid }) => String(vmid) === id) : undefined;
    if (!owner) continue;
    const belongs = `is ${volume}, which belongs to guest ${id} and would be erased with it`;
    // The engine shows a provider no delete in a preview. A running guest that has the disk, and that the program has
    // not registered, is either leaving the program or none of its own: the disk cannot be taken over from it.
    const stays = run.holdersOf({ token: GUEST_TOKENS[owner.type] }, id).length > 0;
    const path = guestPath(owner.type, owner.node, id);
    const isInUse =
      !stays &&
      isRunning(await pve.get<NodeGuest>(`${path}/status/current`)) &&
      (await attachmentsOf(pve, owner.node, [volume], { except: ({ vmid }) => vmid !== owner.vmid })).length > 0;
    if (isInUse && !/(^|,)shared=1/.test(plan.target[spot.key ?? ""] ?? "")) {
      const toShare = "To share it between the two, list that guest in dependsOn, or declare shared: true.";
      refuse(spot.path, `${belongs}, and that guest is using it. ${HAND_OVER} ${toShare}`);
    } else {
      warn(spot.path, `${belongs}. Destroying that guest is refused while this one has it. ${HAND_OVER}`);
    }
  }
}
