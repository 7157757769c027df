import { type Path, isOption } from "../../../fields";
import type { Context, Review } from "../../../lifecycle";
import { type GuestFields, NODE, POOL } from "../fields";
import { askNodes, isOnline, listNodes } from "../../shared/nodes";
import { lacksPool, plannedStorages } from "../../shared/planned";
import { storagesOn } from "../../shared/storages";
import type { GuestModel } from "../model";
import { declaredStorage } from "../moves/cargo";
import type { Goal } from "../step";
import { checkBridges } from "./bridges";
import { choices } from "./choices";

type GuestReview = Review<GuestFields>;

interface NamedStorage {
  path: Path;
  name: string;
  /** It is only a default, which no disk may come to use. */
  isSpare?: boolean;
}

const placesEachDisk = (model: GuestModel, { plan, inputs, complete }: GuestReview): boolean =>
  complete && model.mobility.disks(plan.target).every((disk) => disk.isGenerated || declaredStorage(inputs, disk));

/** Finds the nodes, pools, storages and bridges that a plan names and the cluster lacks. */
export async function checkReferences(
  context: Context,
  model: GuestModel,
  review: GuestReview,
  goal: Goal,
): Promise<void> {
  const { plan, inputs, creating } = review;
  const named = (part: string): { path: Path; name: string }[] =>
    plan.changes
      .flatMap(({ edits }) => edits)
      .flatMap(({ spot, to }) => (isOption(spot) && spot.part === part && to ? [{ path: spot.path, name: to }] : []));
  const sourceStorages = (["clone", "restore"] as const).flatMap((source) => {
    const name = creating ? inputs[source]?.storage : undefined;
    return name
      ? [{ path: [source, "storage"], name, isSpare: source === "clone" && placesEachDisk(model, review) }]
      : [];
  });
  const storages: NamedStorage[] = [...named("storage"), ...sourceStorages];
  // If a disk needs it, the search for its route refuses.
  if ((goal.migration || creating) && inputs.migration?.storage)
    storages.push({ path: ["migration", "storage"], name: inputs.migration.storage, isSpare: true });
  if (context.preview) await checkPool(context, review);
  if (!creating && !goal.migration && storages.length + named("bridge").length + named("mtu").length === 0) return;

  const nodes = await candidateNodes(context, review, goal);
  if (nodes.length === 0) return;
  await checkStorages(context, review, nodes, storages, model.api === "qemu" ? "images" : "rootdir");
  if (context.preview) await checkBridges(context, model, review, goal, nodes);
}

/** The nodes on which the guest may end up. */
async function candidateNodes(
  { pve }: Context,
  { plan, inputs, creating, refuse }: GuestReview,
  { migration }: Goal,
): Promise<string[]> {
  if (!creating && !migration) return [plan.target[NODE] ?? ""];
  const all = await listNodes(pve);
  const names = all.map(({ node }) => node);
  const wanted = inputs.node ? [inputs.node] : (inputs.allowedNodes ?? names);
  const path = inputs.node ? "node" : "allowedNodes";
  for (const node of wanted.filter((name) => !names.includes(name))) {
    refuse(path, `names "${node}", which is no node of the cluster. ${choices(node, names)}`);
  }
  const known = all.filter(({ node }) => wanted.includes(node));
  const online = known.filter(isOnline).map(({ node }) => node);
  if (known.length > 0 && online.length === 0)
    refuse(
      path,
      `names no node that is online. Bring ${known.map(({ node }) => node).join(" or ")} back, or choose another.`,
    );
  return online;
}

async function checkPool(context: Context, { plan, refuse }: GuestReview): Promise<void> {
  const poolid = plan.changes.find(({ key }) => key === POOL)?.after;
  if (poolid !== undefined && (await lacksPool(context, poolid))) {
    refuse(
      "pool",
      `"${poolid}" does not exist. Declare it as a proxmox.Pool, and use that resource's name output here.`,
    );
  }
}

async function checkStorages(
  context: Context,
  { refuse, warn }: GuestReview,
  nodes: string[],
  named: NamedStorage[],
  content: string,
): Promise<void> {
  const unplanned = named.filter(({ name }) => !plannedStorages(context).some((storage) => storage.name === name));
  if (unplanned.length === 0) return;
  const names = unplanned.map(({ name }) => name);
  const lists = await askNodes(context.pve, (pve, node) => storagesOn(pve, node, names), nodes);
  const all = [...lists.values()].flatMap((list) => [...list.values()]);
  const suitable = [
    ...new Set(all.filter((entry) => entry.content.split(",").includes(content)).map(({ storage }) => storage)),
  ];
  for (const { path, name } of context.preview ? unplanned : []) {
    const entries = all.filter(({ storage }) => storage === name);
    if (entries.length > 0 && entries.every(({ active }) => active === 0))
      refuse(path, `is "${name}", which is not active on ${nodes.join(", ")}. Run "pvesm status" there to see why.`);
  }
  for (const { path, name, isSpare } of unplanned.filter((reference) => !suitable.includes(reference.name))) {
    const exists = all.some(({ storage }) => storage === name);
    const problem = exists
      ? `does not hold the content type "${content}"`
      : `is no storage that this login may use on ${nodes.join(", ")}`;
    // A clone's cloud-init drive goes to `clone.storage` if the node has it.
    const isNeeded = !isSpare || (exists && path[0] === "clone");
    (isNeeded ? refuse : warn)(path, `is "${name}", which ${problem}. ${choices(name, suitable)}`);
  }
}
