import { type Path, isDevice, rootOf, spotsIn } from "../../../fields";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { detachments, doomedVolumes, erasureOf, withSize, unusedSlots } from "../drives";
import { VMID, isProtected } from "../fields";
import type { Guest } from "../guest";
import type { DoomedVolume } from "../state";
import type { Action, Situation, Step } from "../step";
import { HAND_OVER, describeUses } from "../volume-users";

const unknownOutputs = ["unusedDisks"];

/** Says what becomes of each disk that leaves the guest, and erases those that the program gives up. It comes last. */
export const eraseDisks: Step = (now) => {
  const doomed = doomedVolumes(now);
  const spared = detachments(now).filter(({ volume }) => !doomed.some((other) => other.volume === volume));
  const erasures = [...doomed.map((volume) => erasure(now, volume)), ...mayErase(now)];
  return [
    ...refuseIfProtected(now, erasures.length > 0),
    ...spared.map(({ path, volume, isOwn }) => {
      const fate = isOwn
        ? 'is kept, and listed in unusedDisks. Only onDiskRemoval: "destroy" erases a removed disk.'
        : `is not this ${now.model.noun}'s own, and stays where it is.`;
      return { notice: { path, message: `is detached; ${volume} ${fate}` }, unknownOutputs };
    }),
    ...erasures,
  ];
};

/** Protection that this update turns on does not stop a detach in the same write, but it does stop the erasing after it. */
function refuseIfProtected(now: Situation, erases: boolean): Action[] {
  const message = `cannot be detached while the ${now.model.noun} is protected. Declare protection: false.`;
  const isInTheWay = isProtected(now.plan.target) && (isProtected(now.live) || erases);
  return isInTheWay ? detachments(now).map(({ path }) => ({ refusal: { path, message } })) : [];
}

function erasure({ model, facts, live }: Situation, doomed: DoomedVolume & { path?: Path }): Action {
  const { volume, namedAs, size, path = ["onDiskRemoval"] } = doomed;
  const holders = (facts.snapshots ?? []).filter(({ config }) => model.volumes(config).includes(volume));
  if (holders.length > 0) {
    const names = holders.map(({ name }) => `"${name}"`).join(", ");
    const remedy = 'Delete the snapshot first, or keep the disk with onDiskRemoval: "detach".';
    return { refusal: { path, message: `cannot erase ${volume}, which the snapshot ${names} holds. ${remedy}` } };
  }
  const uses = (facts.uses ?? []).filter((use) => use.volume === volume);
  if (uses.length > 0) {
    const remedy = `Keep the disk with onDiskRemoval: "detach". ${HAND_OVER}`;
    return { refusal: { path, message: `would erase ${describeUses(uses)}. ${remedy}` } };
  }
  const message = doomed.path
    ? `is ERASED with all its data (${namedAs}), as onDiskRemoval is "destroy".`
    : `ERASES ${namedAs}, which an earlier run removed, once it is detached.`;
  // One whose removal is pending is erased by a later update.
  const [slot] = Object.entries(unusedSlots(live)).find(([, unused]) => unused === volume) ?? [];
  return {
    harm: erasureOf(doomed),
    notice: { path, message: size ? `${message} Its size is ${size}.` : message },
    unknownOutputs,
    run: slot === undefined ? undefined : (guest) => erase(guest, slot, doomed),
  };
}

async function erase(guest: Guest, slot: string, { volume }: DoomedVolume): Promise<void> {
  await guest.write({}, [slot], { allocatesOn: storagesOf([volume]) });
}

/** The disks that an input which is not known yet could give up. */
function mayErase(now: Situation): Action[] {
  const { model, live, inputs, unknown, isUnknown, state } = now;
  const isOpen = isUnknown("onDiskRemoval");
  if (inputs.onDiskRemoval !== "destroy" && !isOpen) return [];
  const certain = doomedVolumes(now).map(({ volume }) => volume);
  const leaving = detachments(now).filter(({ isOwn, isRemoval }) => isOwn && isRemoval);
  const atRisk = (isUnknown("remove") ? spotsIn(rootOf(model.fields), live) : unknown)
    .filter(isDevice)
    .flatMap((spot) => {
      const drive = live[spot.key] ?? "";
      const volume = spot.node.options.dataOf?.(drive);
      return volume && ownerOf(volume) === live[VMID] ? [{ ...withSize(volume, drive), path: spot.path }] : [];
    });
  const owed = state.toErase.map((volume) => ({ ...volume, path: ["onDiskRemoval"] }));
  return [...atRisk, ...leaving, ...(isOpen ? owed : [])]
    .filter(({ volume }) => !certain.includes(volume))
    .map(({ path, namedAs }) => ({
      notice: {
        path,
        message: `may be ERASED with all its data (${namedAs}), depending on inputs that are not known yet.`,
      },
      unknownOutputs,
    }));
}
