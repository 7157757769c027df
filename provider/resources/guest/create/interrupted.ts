import { randomBytes } from "node:crypto";
import { type Config, toConfig } from "../../../fields";
import { type Context, IF_RENAMED, type Inspection, nameIn } from "../../../lifecycle";
import { type GuestEntry, type Pve, PveError, isForbidden } from "../../../pve";
import { storageOf } from "../../shared/volumes";
import { deleteVolume } from "../../storage/content";
import { type GuestFields, NODE, VMID } from "../fields";
import { guestPath, guestsAtFirstSight, shellCommands } from "../listing";
import type { GuestModel } from "../model";
import { describeErasure } from "../replacement";
import { type FoundNote, forgetInterrupted, hash, notesOf } from "./notes";

/*
 * A killed run leaves no trace in state of the guest that it was making. Two traces of our own let the next run find
 * it: its temporary name, which holds a hash of the URN, and, once it has been renamed, a note on this machine.
 */

const namePrefix = ({ urn = "" }: Context): string => `pulumi-${hash(urn)}-`;

/** Unique, so that after a lost reply our guest can be told from a rival's with the same id. */
export const temporaryName = (context: Context): string => namePrefix(context) + randomBytes(4).toString("hex");

/** The files that we made for a guest. PVE does not delete them with it, and they may hold secrets. */
export const filesOf = (model: GuestModel, config: Config): string[] =>
  model.volumes(config).filter((volume) => volume.includes(`:iso/pulumi-cloudinit-${config[VMID]}-`));

/** The config of a guest that is not in state. Undefined if it is gone, or hidden from this login. */
export async function configOfOther(
  pve: Pve,
  model: GuestModel,
  { vmid, node, type }: GuestEntry,
): Promise<Config | undefined> {
  if (type !== model.api) return undefined;
  const reply = await pve.getIfExists<object>(`${guestPath(type, node, vmid)}/config`).catch((error: unknown) => {
    if (isForbidden(error)) return undefined;
    throw error;
  });
  return reply && toConfig({ ...reply, [VMID]: vmid, [NODE]: node });
}

export function removalOf(model: GuestModel, config: Config, noted: readonly string[] = []): string {
  const files = [...new Set([...filesOf(model, config), ...noted])].map((file) => `; pvesm free ${file}`).join("");
  return `remove it on ${config[NODE]} with "${shellCommands(model.api, Number(config[VMID]), "stop", "destroy")}${files}"`;
}

/** A run that was killed on another machine leaves a guest of the same name and id. */
export const ifInterrupted = (model: GuestModel, holder: Config | undefined, name: string | undefined): string =>
  holder && holder[model.nameKey] === name ? ` Only if an interrupted run left it, ${removalOf(model, holder)}.` : "";

/** Under `--replace` the engine does not say that a create is a replacement. A guest of the same name is the only sign. */
export function ifReplaced(model: GuestModel, config: Config | undefined): string {
  const erasure = config && describeErasure(model, config);
  return erasure ? ` If this replaces it, that ERASES ${erasure}.` : "";
}

/** Refuses a create while an interrupted one's guest is there, and warns of a namesake, which may be one. */
export async function checkInterrupted(
  context: Context,
  model: GuestModel,
  { refuse, warn }: Inspection<GuestFields>,
  name?: string,
): Promise<void> {
  const { pve, urn = "" } = context;
  const guests = (await guestsAtFirstSight(pve)).filter((guest) => guest.type === model.api);
  const notes = notesOf(context);
  const commands = (config: Config, note?: FoundNote): string =>
    `Take it over with "pulumi import proxmox:${model.token} ${nameIn(urn)} ${config[VMID]}", ` +
    `or ${removalOf(
      model,
      config,
      note?.files.map(({ volume }) => volume),
    )}.`;

  const prefix = namePrefix(context);
  const attached: string[] = [];
  for (const guest of guests) {
    const note = notes.find(({ vmid }) => vmid === guest.vmid);
    if (note ? note.isAlive : !guest.name?.startsWith(prefix)) continue;
    const config = await configOfOther(pve, model, guest);
    if (!config) continue;
    attached.push(...filesOf(model, config));
    const current = config[model.nameKey] ?? "";
    const isNoted = note && (note.nameHash === hash(current) || /^(clone|create)$/.test(config.lock ?? ""));
    if (!current.startsWith(prefix) && !isNoted) continue;
    const otherwise = note ? ` If it is in use, delete the file ${note.path} instead.` : "";
    const left = `An interrupted run left ${model.noun} ${guest.vmid} half made and outside the stack.`;
    return refuse([], `${left} ${commands(config, note)}${otherwise}`);
  }
  if (!context.preview) {
    const files = notes.flatMap((note) => (note.isAlive ? [] : note.files));
    for (const file of files.filter(({ volume }) => !attached.includes(volume))) await deleteLeftFile(pve, file);
    if (notes.length > 0) forgetInterrupted(context);
  }

  const namesake = guests.find((guest) => name !== undefined && guest.name === name);
  if (!namesake) return;
  const config = await configOfOther(pve.impatient(), model, namesake).catch(() => undefined);
  warn(
    [],
    `${model.noun} ${namesake.vmid} is named "${name}" too. That is fine if this replaces it, or if it is another stack's.${ifReplaced(model, config)} ${IF_RENAMED} ` +
      `Only if an interrupted run left it: ${commands(config ?? toConfig({ [VMID]: namesake.vmid, [NODE]: namesake.node }))}`,
  );
}

async function deleteLeftFile(pve: Pve, { node, volume }: FoundNote["files"][number]): Promise<void> {
  await deleteVolume(pve, { node, storage: storageOf(volume) ?? "", volid: volume }).catch((error: unknown) => {
    if (!(error instanceof PveError)) throw error;
    pve.warn(`An interrupted run left ${volume} behind. Delete it on ${node} with "pvesm free ${volume}".`);
  });
}
