import { isDeepStrictEqual } from "node:util";
import { type Config, type Path, isCidr, statedIn } from "../../fields";
import type { Context, Inspection, Ledger, Stored } from "../../lifecycle";
import { ownerOf } from "../shared/volumes";
import { type GuestFields, type GuestInputs, NODE, VMID, bakes, isProtected, isTemplate } from "./fields";
import type { GuestModel } from "./model";
import { readGuest } from "./read";
import { stateIn } from "./state";
import { HAND_OVER, describeUses, givenUp, ownVolumes, usesInProgram } from "./volume-users";

const PASSED_THROUGH = ["pciDevices", "usbDevices", "devices"];
const EXCLUSIVE = ["macAddress", "volume"];
const ADDRESSES = ["ipv4", "ipv6"];

/** Whether a successor has something that two guests cannot have at once, so that the old one must go first. */
export function collides(
  { fields }: GuestModel,
  { inputs, isUnknown }: Inspection<GuestFields>,
  ledger: Readonly<Ledger>,
): boolean {
  // A template holds no address, and must outlast the bake of its successor.
  if (isTemplate(ledger.live) && (bakes(inputs) || inputs.onSourceChange === "rebuild") && inputs.template !== false)
    return String(inputs.vmId) === ledger.id;
  const holdsUnique = statedIn(fields, inputs).some(({ spot: { path }, value }) => {
    const name = String(path.at(-1));
    return (
      PASSED_THROUGH.includes(String(path[0])) ||
      EXCLUSIVE.includes(name) ||
      (ADDRESSES.includes(name) && isCidr(String(value)))
    );
  });
  const mayHoldUnique = "mountPoints" in fields ? ["networks", "mountPoints"] : ["cloudInit.ipConfig"];
  return (
    stateIn(ledger).owed.includes("baseline") ||
    String(inputs.vmId) === ledger.id ||
    holdsUnique ||
    ["vmId", ...mayHoldUnique].some(isUnknown)
  );
}

/** The field, if any, by which a successor is made from the guest that it replaces. */
export function sourceInItself(model: GuestModel, successor: GuestInputs, old: Config): Path | undefined {
  const { vmId, name, node } = successor.clone ?? {};
  const isNamed = name !== undefined && name === old[model.nameKey] && (node ?? old[NODE]) === old[NODE];
  if (vmId === undefined ? isNamed : String(vmId) === old[VMID]) return ["clone"];
  return statedIn(model.fields, successor).find(
    ({ spot, value }) => spot.path.at(-1) === "importFrom" && ownerOf(String(value)) === old[VMID],
  )?.spot.path;
}

/** The first is stopped for the copy, which would otherwise miss its last writes, and gone before the second takes its address. */
export const RENUMBER =
  'To renumber it and keep its data, run "pulumi up" after each of three steps. 1: Put this resource back as it was but with ' +
  "started: false, and add a second with the new vmId, clone: { vmId: first.vmId } and started: false. " +
  "2: Remove the first, and write its number into clone. 3: Start the second.";

/** "data:100/vm-100-disk-0.raw (8G) and its snapshots" */
export function describeErasure(model: GuestModel, config: Config): string | undefined {
  const disks = ownVolumes(model, config).map(({ volume, size }) => (size ? `${volume} (${size})` : volume));
  return disks.length === 0 ? undefined : `${disks.join(", ")}${config.parent ? " and its snapshots" : ""}`;
}

/** Runs before the engine deletes anything: it names what the replacement erases, and refuses to erase more. */
export async function reviewReplacement(
  context: Context,
  model: GuestModel,
  { inputs, refuse, warn }: Inspection<GuestFields>,
  old: Stored,
): Promise<void> {
  const { id, live: stored } = old.ledger;
  if (stateIn(old.ledger).owed.includes("baseline")) return;
  // A guest that cannot be read is the delete's to explain.
  const live = await readGuest(context, model, structuredClone(old.ledger), [old.inputs]).catch(() => stored);
  if (!live) return;
  const label = `${model.noun} ${id}`;
  const volumes = ownVolumes(model, live);

  const source = old.goesFirst ? sourceInItself(model, inputs, live) : undefined;
  if (source)
    refuse(
      source,
      `needs ${label}, which this replacement would delete first, as the two cannot exist at once. ${RENUMBER}`,
    );
  const uses = usesInProgram(
    context,
    volumes.map(({ volume }) => volume),
    undefined,
    { erasedLast: !old.goesFirst || source !== undefined },
  );
  if (uses.length > 0) refuse([], `Replacing ${label} would erase ${describeUses(uses)}. ${RENUMBER} ${HAND_OVER}`);
  // A template that is made again under its id is there to be copied anew.
  const returns = isTemplate(live) && String(inputs.vmId) === id;
  if (old.goesFirst && !returns) for (const { volume } of volumes) givenUp(context).set(volume, "as it is replaced");

  const known = ownVolumes(model, stored);
  const unseen = volumes.filter((volume) => !known.some((other) => isDeepStrictEqual(other, volume)));
  if (unseen.length > 0) {
    const names = unseen.map(({ volume }) => volume).join(", ");
    refuse(
      [],
      `Replacing ${label} would erase ${names}, which has changed since the last refresh. Run "pulumi up --refresh" to see it first.`,
    );
  }

  const erasure = describeErasure(model, live);
  const when = old.goesFirst
    ? "before its successor is made"
    : "once its successor is ready (before that under deleteBeforeReplace)";
  const isRenumbered = inputs.vmId !== undefined && String(inputs.vmId) !== id && !isTemplate(live);
  const advice = isRenumbered && !sourceInItself(model, inputs, live) && uses.length === 0 ? ` ${RENUMBER}` : "";
  if (erasure) warn([], `This replaces ${label}. It is destroyed ${when}, which ERASES ${erasure}.${advice}`);
  if (isProtected(live) && old.inputs.protection !== false)
    warn(
      [],
      `This replaces ${label}, which is protected, so deleting it will fail. First declare protection: false alone, and run "pulumi up".`,
    );
}
