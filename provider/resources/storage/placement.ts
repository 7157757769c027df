import type { Context, PathLike } from "../../lifecycle";
import type { Pve } from "../../pve";
import { isOnline, listNodes } from "../shared/nodes";
import { KIND_OF_TYPE } from "./definitions/types";

/** A row of `GET /storage`. */
export interface StorageEntry {
  storage: string;
  type: string;
  content: string;
  nodes?: string;
  disable?: number;
  shared?: number;
  path?: string;
  format?: string;
  "content-dirs"?: string;
  "snapshot-as-volume-chain"?: number;
}

export interface Place {
  node: string;
  storage: StorageEntry;
}

export interface Wish {
  node?: string;
  storage?: string;
  content: string;
}

/** A mistake in one input. The message follows the input's path. */
export class InputProblem extends Error {
  constructor(
    readonly path: PathLike,
    message: string,
  ) {
    super(message);
  }
}

export const listStorages = (pve: Pve): Promise<StorageEntry[]> => pve.getShared<StorageEntry[]>("/storage");
export const holds = ({ content }: StorageEntry, type: string): boolean => content.split(",").includes(type);
export const isOn = ({ nodes }: StorageEntry, node?: string): boolean =>
  !node || !nodes || nodes.split(",").includes(node);

/** Whether this preview would create or change the storage, so that PVE cannot speak for it yet. */
export function isPlanned(context: Context, storage?: string): boolean {
  const definitions = Object.values(KIND_OF_TYPE).flatMap((kind) => context.planned(`storage:${kind}`));
  return definitions.some(({ name }) => storage === undefined || name === storage);
}

function chooseStorage(all: StorageEntry[], { node, storage: name, content }: Wish): StorageEntry {
  const suitable = all.filter((storage) => holds(storage, content) && !storage.disable && isOn(storage, node));
  const [chosen, rival] = suitable.filter(({ storage }) => name === undefined || storage === name);
  if (chosen && !rival) return chosen;

  const named = all.find(({ storage }) => storage === name);
  const choices = suitable
    .map(({ storage }) => storage)
    .sort()
    .join(", ");
  const remedy = choices
    ? `Use one of: ${choices}.`
    : `Add "${content}" to the content of a storage, and give the login Datastore.Audit on it.`;
  if (name === undefined)
    throw new InputProblem(
      "storage",
      `is required, as ${chosen ? "several storages hold" : "no storage holds"} "${content}" content. ${remedy}`,
    );
  const cause = !named
    ? "does not exist, or the login may not see it"
    : named.disable
      ? "is disabled"
      : isOn(named, node)
        ? `does not hold "${content}" content (only ${named.content.split(",").sort().join(", ")})`
        : `is not available on ${node}`;
  throw new InputProblem("storage", `is "${name}", which ${cause}. ${remedy}`);
}

/** Fills in the node and the storage where only one will do. */
export async function choosePlace(pve: Pve, wish: Wish): Promise<Place> {
  const [nodes, storages] = await Promise.all([listNodes(pve), listStorages(pve)]);
  if (wish.node && !nodes.some(({ node }) => node === wish.node)) {
    throw new InputProblem(
      "node",
      `is "${wish.node}", which the cluster lacks. Use one of: ${nodes.map(({ node }) => node).join(", ")}.`,
    );
  }
  const storage = chooseStorage(storages, wish);
  if (wish.node) return { node: wish.node, storage };

  const users = nodes.filter(({ node }) => isOn(storage, node));
  const chosen = storage.shared || users.length === 1 ? (users.find(isOnline) ?? users[0]) : undefined;
  if (chosen) return { node: chosen.node, storage };
  const choices = users.map(({ node }) => node).join(", ");
  throw new InputProblem(
    "node",
    `is required, as each node has its own "${storage.storage}". Use one of: ${choices}; or use a shared storage.`,
  );
}

/** Every storage that holds one of the content types, on each online node; a shared one only once. */
export async function allPlaces(pve: Pve, types: readonly string[], only: Partial<Wish> = {}): Promise<Place[]> {
  const [nodes, storages] = await Promise.all([listNodes(pve), listStorages(pve)]);
  const asked = nodes.filter(({ node, status }) => (only.node ? node === only.node : isOnline({ status })));
  if (only.node && asked.length === 0)
    throw new Error(`The cluster has no node "${only.node}". getNodes lists those that it has.`);
  if (only.storage && !storages.some(({ storage }) => storage === only.storage)) {
    throw new Error(
      `There is no storage "${only.storage}" that the login may see. getStorages lists those that there are.`,
    );
  }
  return storages
    .filter(
      (entry) =>
        !entry.disable && (only.storage ?? entry.storage) === entry.storage && types.some((type) => holds(entry, type)),
    )
    .sort((a, b) => a.storage.localeCompare(b.storage, "en"))
    .flatMap((storage) => {
      const users = asked.filter(({ node }) => isOn(storage, node));
      return users.slice(0, storage.shared ? 1 : undefined).map(({ node }) => ({ node, storage }));
    });
}
