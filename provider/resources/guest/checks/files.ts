import { type Spot, isWithin, statedIn, suggest } from "../../../fields";
import type { Context, Review } from "../../../lifecycle";
import { ApiError, type Pve } from "../../../pve";
import { askNodes } from "../../shared/nodes";
import { storagesOn } from "../../shared/storages";
import { ownerOf, storageOf } from "../../shared/volumes";
import { findVolume, listContent } from "../../storage/content";
import type { GuestFields } from "../fields";
import type { GuestModel } from "../model";
import type { Goal } from "../step";
import { possibleNodes, startsAnew, willRun } from "./place";

type GuestReview = Review<GuestFields>;

const NAMES_A_VOLUME = ["file", "volume", "importFrom", "archive", "osTemplate", "hookScript"];
const NAMED_CHOICES = 10;

/** Finds the images, archives, snippets and volumes that a change needs, and that no node for the guest has. */
export async function checkFiles(context: Context, model: GuestModel, review: GuestReview, goal: Goal): Promise<void> {
  const needed = statedIn(model.fields, review.inputs).flatMap(({ spot, value }) =>
    typeof value === "string" && storageOf(value) && isNeeded(spot, review, goal) ? [{ spot, volume: value }] : [],
  );
  if (needed.length === 0) return;
  const nodes = (await possibleNodes(context.pve, review, goal)).map(({ node }) => node);
  for (const { spot, volume } of needed) {
    const answers = await askNodes(context.pve, (pve, node) => whyMissing({ ...context, pve }, node, volume), nodes);
    const [reason] = answers.values();
    if (reason === undefined || [...answers.values()].includes(undefined)) continue;
    review.refuse(spot.path, `is "${volume}", which is not on ${[...answers.keys()].join(" or ")}. ${reason}`);
  }
}

function isNeeded({ path, traits }: Spot, review: GuestReview, goal: Goal): boolean {
  const { creating, plan } = review;
  const isEdited = plan.changes.some(({ edits }) => edits.some(({ spot }) => isWithin(spot.path, path)));
  // PVE reads a snippet only when it writes the cloud-init drive.
  if (path.at(-2) === "snippets") return startsAnew(review, goal) || (isEdited && willRun(review, goal));
  if (!NAMES_A_VOLUME.includes(String(path.at(-1)))) return false;
  if (!traits.source) return isEdited;
  return path.at(-1) === "importFrom"
    ? plan.changes.some(({ added }) => added && isWithin(path, added.path))
    : creating;
}

/** Undefined if it is there, will be, or cannot be looked for. */
async function whyMissing({ pve, planned }: Context, node: string, volume: string): Promise<string | undefined> {
  const storage = storageOf(volume) ?? "";
  // An OVA's disks are not listed.
  const volid = volume.replace(/(\.ova)\/.*/, "$1");
  const coming = planned("storage:");
  if (coming.some(({ name, volumeId }) => name === storage && volumeId === undefined)) return undefined;
  const storages = await storagesOn(pve, node, [storage]);
  const entry = storages.get(storage);
  // Another guest's disk may be used without any privilege on its storage.
  if (!entry) return ownerOf(volume) ? undefined : `This login sees no storage "${storage}" there.`;
  const fitting = coming.filter(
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
