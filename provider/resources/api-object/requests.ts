import { isTree } from "../../fields";
import { ApiError, type Params, type Pve, parseUpid, url } from "../../pve";
import type { Edits, Text } from "./properties";

export interface Located {
  path: string;
  name: string;
}

/** A collection's path has been checked to hold nothing that needs escaping. */
const itemPath = ({ path, name }: Located): string => path + url`/${name}`;

const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

/** A write may answer with nothing, with an object, or with a task to wait for. */
async function finish(pve: Pve, label: string, write: Promise<unknown>): Promise<void> {
  const reply = await write;
  if (typeof reply === "string" && parseUpid(reply)) await pve.waitForTask(reply, { label });
}

/** The keys that hold the name in the collection's list. None if the object is not listed. */
export async function keysNaming(pve: Pve, { path, name }: Located): Promise<string[]> {
  const rows = await pve.get(path);
  if (!Array.isArray(rows))
    throw new Error(`${path} is no collection: PVE does not answer it with a list. Check path.`);
  const naming = rows.filter(isTree).flatMap((row) => Object.keys(row).filter((key) => String(row[key]) === name));
  return [...new Set(naming)];
}

/** PVE's reply, or undefined with proof that the object is gone. */
export async function readItem(pve: Pve, item: Located): Promise<object | undefined> {
  const reply = await pve.getIfExists(itemPath(item)).catch(async (error: unknown) => {
    if (hasStatus(error, 501))
      throw new Error(`This PVE has no route GET ${item.path}/{name}. Check path against its API viewer.`);
    // Each route has its own words for "no such object", and we cannot know those of a newer one.
    if (hasStatus(error, 400, 404, 500) && (await keysNaming(pve, item)).length === 0) return undefined;
    throw error;
  });
  if (reply === undefined || isTree(reply)) return reply;
  throw new Error(
    `PVE does not answer ${itemPath(item)} with one object's properties, so an ApiObject cannot manage it.`,
  );
}

/** Some collections take a new object at its own path. */
export async function createItem(pve: Pve, item: Located, idKey: string, set: Params): Promise<void> {
  const write = pve.post(item.path, { [idKey]: item.name, ...set }).catch((error: unknown) => {
    if (hasStatus(error, 501)) return pve.post(itemPath(item), set);
    throw error;
  });
  await finish(pve, `creating ${item.name}`, write);
}

/**
 * Some routes demand certain properties in every update, and some have no `delete` but take an empty value. PVE says so
 * before it changes anything, and the request is then sent again in the form that it asks for.
 */
export async function updateItem(
  pve: Pve,
  item: Located,
  { set, unset }: Edits,
  current: (name: string) => Text | undefined,
): Promise<void> {
  const send = (params: Params) =>
    finish(pve, `changing ${item.name}`, pve.put(itemPath(item), params, { repeatable: true }));
  const params = { ...set, delete: unset.join(",") || undefined };
  await send(params).catch((error: unknown) => {
    if (!hasStatus(error, 400)) throw error;
    const complaints = Object.entries(error.errors);
    const demanded = complaints.flatMap(([name, complaint]) =>
      complaint.includes("property is missing") && current(name) !== undefined ? [[name, current(name)] as const] : [],
    );
    const lacksDelete = error.errors.delete?.includes("not defined in schema");
    if (demanded.length === 0 && !lacksDelete) throw error;
    const emptied = lacksDelete ? { ...Object.fromEntries(unset.map((name) => [name, ""])), delete: undefined } : {};
    return send({ ...params, ...Object.fromEntries(demanded), ...emptied });
  });
}

export const deleteItem = (pve: Pve, item: Located): Promise<void> =>
  finish(pve, `deleting ${item.name}`, pve.delete(itemPath(item)));
