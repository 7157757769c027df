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
  'To hand a disk to another guest, copy it with importFrom, or reassign it in PVE ("qm disk move --target-vmid", ' +
  '"pct move-volume --target-vmid") and refresh. Data that must outlive its guest belongs in a storage.Volume.';

/** The existing volumes that a program attaches. */
export const declaredVolumes = ({ fields }: Pick<GuestModel, "fields">, inputs: GuestInputs): string[] =>
  statedIn(fields, inputs).flatMap(({ spot, value }) =>
    isOption(spot) && spot.path.at(-1) === "volume" ? String(value) : [],
  );

/** What a destroy erases: the volumes that the guest owns, unused and pending ones too. */
export function ownVolumes(model: Pick<GuestModel, "volumes">, config: Config): DoomedVolume[] {
  const configs = [config, currentOf(config)];
  const volumes = [...configs.flatMap((each) => model.volumes(each)), ...Object.values(unusedSlots(config))];
  const driveOf = (volume: string): string =>
    configs.flatMap((each) => Object.values(each)).find((raw) => volumeIn(raw) === volume) ?? "";
  return [...new Set(volumes)]
    .filter((volume) => ownerOf(volume) === config[VMID] && !/cloudinit(\.\w+)?$/.test(volume))
    .map((volume) => withSize(volume, driveOf(volume)));
}

/** A volume, and who else uses it: `the resource "db"`, or `guest 200 (scsi1)`. */
export interface Use {
  readonly volume: string;
  readonly user: string;
}

export function usesInProgram({ run }: Context, volumes: readonly string[], exceptUrn?: string): Use[] {
  return volumes.flatMap((volume) =>
    run
      .usersOf(volume)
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

export const describeUses = (uses: readonly Use[]): string =>
  uses.map(({ volume, user }) => `${volume}, which ${user} uses`).join(", and ");

const GIVEN_UP = Symbol("the volumes that this run erases");

/** Lets a guest that is reviewed later know that its volume is about to be erased. */
export const givenUp = ({ pve }: Context): Set<string> => pve.perCluster(GIVEN_UP, () => new Set<string>());

const TAKEN_ALONG = Symbol("the local volumes that migrate in this run");

/** The same for a volume that is about to leave its node. */
export const takenAlong = ({ pve }: Context): Set<string> => pve.perCluster(TAKEN_ALONG, () => new Set<string>());

/** A volume that a guest is about to attach stays its owner's, and goes when that does. */
export async function checkBorrowedVolumes(
  context: Context,
  { plan, inputs, refuse, warn }: Review<GuestFields>,
): Promise<void> {
  const { pve, run, preview } = context;
  const own = plan.target[VMID] ?? String(inputs.vmId);
  for (const { spot, to: volume = "" } of plan.changes.flatMap(({ edits }) => edits)) {
    const id = spot.path.at(-1) === "volume" ? ownerOf(volume) : undefined;
    if (id === undefined || id === own) continue;
    if (givenUp(context).has(volume)) {
      refuse(
        spot.path,
        `is ${volume}, which guest ${id} erases in this run, as its onDiskRemoval is "destroy". ${HAND_OVER}`,
      );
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
