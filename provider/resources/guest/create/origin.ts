import type { Config } from "../../../fields";
import { type Context, IF_RENAMED, type Inspection, type Origin, fateOf, needsDeleteFirst } from "../../../lifecycle";
import { isForbidden } from "../../../pve";
import type { GuestFields, GuestInputs } from "../fields";
import { checkInterrupted, configOfOther, ifInterrupted, ifReplaced } from "./interrupted";
import { canLinkClone, typesWithLinkedClones } from "../../shared/storage-types";
import { localVolumes, storagesOn } from "../../shared/storages";
import { storagesOf } from "../../shared/volumes";
import { listGuests } from "../listing";
import { type Source, findSource, runningSourceWarning } from "./source";
import type { GuestModel } from "../model";
import { declaredStorage } from "../moves/cargo";

/** What PVE does not hand down to a clone. */
const NOT_CLONED = /^(template|lock|digest|parent|snap(time|state)|vmstate|running.*|unused\d+)$/;

const DECLARED_IDS = Symbol("the URN of the new guest that declares each id");

interface Naming {
  defaultName?: string;
  replaced?: string;
}

/** What a new guest starts from. It also finds what is wrong with its id and its source. */
export async function originOf(
  context: Context,
  model: GuestModel,
  inspection: Inspection<GuestFields>,
  naming: Naming,
): Promise<Origin> {
  const { inputs, isStated, isUnknown, refuse } = inspection;
  const name = inputs.name ?? naming.defaultName;
  await checkInterrupted(
    context,
    model,
    inspection,
    inputs.vmId === undefined && naming.replaced === undefined ? name : undefined,
  );
  await announceTriggered(context, model, inspection);
  if (inputs.vmId !== undefined && !(context.preview && String(inputs.vmId) === naming.replaced)) {
    await checkIdIsFree(context, model, inspection, inputs.vmId, name);
  }

  const named = (config: Config): Config =>
    naming.defaultName ? { ...config, [model.nameKey]: naming.defaultName } : config;
  const unseen = { config: named({}), complete: false };
  if (!isStated("clone")) return isStated("restore") ? unseen : { config: named(model.origin(inputs)), complete: true };
  const { clone } = inputs;
  if (!clone || isUnknown("clone") || (clone.vmId ?? clone.name) === undefined) return unseen;

  const isPlanned = context
    .planned(model.token)
    .some(({ vmId, name }) => (clone.vmId === undefined ? name === clone.name : vmId === clone.vmId));
  if (isPlanned) return unseen;
  const source = await findSource(context.pve, model, clone);
  if ("message" in source) {
    const awaitsSnapshot = context.planned("index:Snapshot").some(({ name }) => name === clone.snapshot);
    if (!awaitsSnapshot) refuse(source.path, source.message);
    return unseen;
  }
  if (source.running && !clone.snapshot) inspection.warn("clone", runningSourceWarning(model, source));
  if (clone.linked) await checkLinked(context, model, inspection, source);
  const copied = Object.fromEntries(
    Object.entries(source.config).filter(([key]) => !NOT_CLONED.test(key) && key !== model.nameKey),
  );
  const config = model.origin(inputs, copied);
  return { config: named(model.view?.(config) ?? config), complete: true };
}

/** Under `replacementTrigger` only its old inputs tell which guest is replaced. */
async function announceTriggered(
  { pve, run, urn, preview }: Context,
  model: GuestModel,
  { warn }: Inspection<GuestFields>,
): Promise<void> {
  const former = run.triggeredFrom(urn);
  if (!former || !preview) return;
  const { vmId, name: oldName } = former as GuestInputs;
  const { guests } = await listGuests(pve, model.api, { name: oldName });
  const fitting = guests.filter(({ vmid, name }) => (vmId === undefined ? name === oldName : vmid === vmId));
  for (const { vmid, node } of fitting) {
    const erasure = ifReplaced(model, await configOfOther(pve, model, { vmid, node, type: model.api }));
    if (erasure) warn([], `This is a replacement, and ${model.noun} ${vmid} fits its old inputs.${erasure}`);
  }
}

async function checkLinked(
  { pve }: Context,
  model: GuestModel,
  { inputs, refuse, warn }: Inspection<GuestFields>,
  source: Source,
): Promise<void> {
  if (!source.template)
    return refuse(
      "clone.linked",
      `needs a template, and ${model.noun} ${source.vmid} is none. Make it one, or take a full clone.`,
    );
  const volumes = model.mobility
    .disks(model.view?.(source.config) ?? source.config)
    .filter((disk) => !disk.isGenerated);
  const storages = await storagesOn(pve, source.node);
  for (const name of storagesOf(volumes.map(({ volume }) => volume))) {
    const storage = storages.get(name);
    if (!storage || canLinkClone(storage, model.api)) continue;
    const types = typesWithLinkedClones(model.api).join(", ");
    refuse(
      "clone.linked",
      `is not possible on ${name} (${storage.type}). Take a full clone, or keep the template on ${types}.`,
    );
  }
  const reachable =
    inputs.node === undefined ? (inputs.allowedNodes?.includes(source.node) ?? true) : inputs.node === source.node;
  const locals = reachable ? [] : await localVolumes(pve, source.node, model.volumes(source.config));
  if (locals.length === 0) return;
  // A linked clone on LVM-thin does not depend on its template. Elsewhere, a move to another storage sets it free.
  const local = volumes.find(({ volume, storage, path }) => {
    const home = declaredStorage(inputs, { path }) ?? inputs.migration?.storage ?? storage;
    return locals.includes(volume) && storages.get(storage)?.type !== "lvmthin" && home === storage;
  })?.volume;
  if (!local)
    warn(
      "clone.linked",
      `saves nothing here: the clone is made on ${source.node}, and copied whole to ${inputs.node ?? "one of allowedNodes"}.`,
    );
  else
    refuse(
      "clone.linked",
      `cannot leave ${source.node}, as the template's ${local} is local to it. Take a full clone, or use shared storage.`,
    );
}

export const takenMessage = (model: GuestModel, vmId: number, holder = "another guest"): string =>
  `${vmId} is taken by ${holder}, and a create never adopts what it finds. ${IF_RENAMED} Otherwise choose another id or omit it. ` +
  `To manage that guest, run "pulumi import proxmox:${model.token} <name> ${vmId}"; if this is a replacement, set deleteBeforeReplace: true.`;

async function checkIdIsFree(
  context: Context,
  model: GuestModel,
  inspection: Inspection<GuestFields>,
  vmId: number,
  name?: string,
): Promise<void> {
  const { pve, preview } = context;
  pve.reserveVmId(vmId);
  const declaredBy = pve.perCluster(DECLARED_IDS, () => new Map<number, string | undefined>());
  if (!declaredBy.has(vmId)) declaredBy.set(vmId, context.urn);
  if (declaredBy.get(vmId) !== context.urn) {
    return inspection.refuse(
      "vmId",
      `${vmId} is declared by another guest of this program too. Give each its own, or omit it.`,
    );
  }
  // The create itself finds an id that is taken, and as early.
  if (!preview) return;
  let holder = (await pve.guests()).find((guest) => guest.vmid === vmId);
  try {
    holder ??= await pve.locate(vmId);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return inspection.refuse("vmId", takenMessage(model, vmId, "a guest that this login cannot see"));
  }
  if (!holder) return;
  const config = await configOfOther(pve, model, holder);
  const holderName = config ? config[model.nameKey] : holder.name;
  const taken = takenMessage(model, vmId, `${holderName ? `"${holderName}"` : "a guest"} on ${holder.node}`);
  const fate = await fateOf(context, String(vmId));
  const erasure = ifReplaced(model, config);
  if (fate === "replaced") inspection.warn([], needsDeleteFirst(`the vmId ${vmId}`) + erasure);
  else if (fate === "unknown" && name !== undefined && holderName === name) inspection.warn("vmId", taken + erasure);
  else inspection.refuse("vmId", taken + ifInterrupted(model, config, name));
}
