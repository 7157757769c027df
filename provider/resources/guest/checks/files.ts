import { type Path, type Spot, isWithin, statedIn, suggest } from "../../../fields";
import type { Context, Review } from "../../../lifecycle";
import { ApiError, type Pve } from "../../../pve";
import { askNodes } from "../../shared/nodes";
import { plannedContents, plannedStorages } from "../../shared/planned";
import { storagesOfCluster, storagesOn } from "../../shared/storages";
import { ownerOf, storageOf } from "../../shared/volumes";
import { findVolume, listContent } from "../../storage/content";
import type { GuestFields } from "../fields";
import type { GuestModel } from "../model";
import type { Goal } from "../step";
import { possibleNodes, reportAtStart } from "./place";

type GuestReview = Review<GuestFields>;

const NAMES_A_VOLUME = ["file", "volume", "importFrom", "archive", "osTemplate", "hookScript"];
const NAMED_CHOICES = 10;

/** Finds the images, archives and volumes that a change needs, and that no node for the guest has. */
export async function checkFiles(context: Context, model: GuestModel, review: GuestReview, goal: Goal): Promise<void> {
  for (const { spot, value } of statedIn(model.fields, review.inputs)) {
    if (typeof value !== "string" || !isNeeded(spot, review)) continue;
    // PVE looks for a container's volume only when it mounts it.
    const report = model.api === "lxc" && spot.path.at(-1) === "volume" ? reportAtStart(review, goal) : review.refuse;
    await checkPresent(context, { ...review, refuse: report }, goal, spot.path, value);
  }
}

export async function checkPresent(
  context: Context,
  review: GuestReview,
  goal: Goal,
  path: Path,
  volume: string,
): Promise<void> {
  if (!storageOf(volume)) return;
  const nodes = (await possibleNodes(context.pve, review, goal)).map(({ node }) => node);
  const answers = await askNodes(context.pve, (pve, node) => whyMissing({ ...context, pve }, node, volume), nodes);
  const [reason] = answers.values();
  if (reason !== undefined && ![...answers.values()].includes(undefined))
    review.refuse(path, `is "${volume}", which is not on ${[...answers.keys()].join(" or ")}. ${reason}`);
}

function isNeeded({ path, traits }: Spot, { creating, plan }: GuestReview): boolean {
  if (!NAMES_A_VOLUME.includes(String(path.at(-1)))) return false;
  if (!traits.source) return plan.changes.some(({ edits }) => edits.some(({ spot }) => isWithin(spot.path, path)));
  return path.at(-1) === "importFrom"
    ? plan.changes.some(({ added }) => added && isWithin(path, added.path))
    : creating;
}

/** Undefined if it is there, will be, or cannot be looked for. */
async function whyMissing(context: Context, node: string, volume: string): Promise<string | undefined> {
  const { pve } = context;
  const storage = storageOf(volume) ?? "";
  // An OVA's disks are not listed.
  const volid = volume.replace(/(\.ova)\/.*/, "$1");
  if (plannedStorages(context).some(({ name }) => name === storage)) return undefined;
  const storages = await storagesOn(pve, node, [storage]);
  const entry = storages.get(storage);
  if (!entry && (await storagesOfCluster(pve)).has(storage)) return `That node does not have the storage "${storage}".`;
  // Another guest's disk may be used without any privilege on its storage.
  if (!entry) return ownerOf(volume) ? undefined : `This login sees no storage "${storage}" there.`;
  const fitting = plannedContents(context).filter(
    (file) =>
      (file.storage ?? storage) === storage &&
      (file.volumeId ?? volid) === volid &&
      "content" in file === !ownerOf(volid),
  );
  if (fitting.some((file) => entry.shared || (file.node ?? node) === node)) return undefined;
  if (fitting[0])
    return `This program puts it on ${String(fitting[0].node)}, and ${storage} is not shared. Put both on one node.`;
  try {
    if (await findVolume(pve, { node, storage, volid }, {})) return undefined;
    return await adviceOn(pve, node, storage, volid);
  } catch (error) {
    if (!(error instanceof ApiError) || error.status >= 595) throw error;
    return /unable to parse/.test(error.reason) ? `A ${entry.type} storage has no such names.` : undefined;
  }
}

async function adviceOn(pve: Pve, node: string, storage: string, volid: string): Promise<string> {
  const folder = /^[^:]+:[a-z]+\//.exec(volid)?.[0] ?? volid;
  const rows = await listContent(pve, { node, storage: { storage } });
  const present = rows.map((row) => row.volid).filter((other) => other.startsWith(folder));
  const meant = suggest(volid, present);
  if (meant) return `Did you mean "${meant}"?`;
  const choices = present.length > 0 ? `, or use one of: ${present.sort().slice(0, NAMED_CHOICES).join(", ")}` : "";
  const maker = ownerOf(volid) ? "storage.Volume" : "storage.Download or a storage.File";
  return `Make it with a ${maker} and use that resource's volumeId output${choices}.`;
}
