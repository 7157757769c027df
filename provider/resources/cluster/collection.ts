import type { Parameters } from "../../lifecycle";
import { type Pve, url } from "../../pve";

interface Named {
  name: string;
}

export const itemPath = (collection: string, name: string): string => collection + url`/${name}`;

/**
 * The usual five calls on a collection of named objects. No digest is sent: it covers the whole file, so parallel
 * writes would defeat one another, and a write that replaces only whole, declared keys loses nobody's edit.
 */
export const collectionApi = (pve: Pve, collection: string, idKey: string) => ({
  read: ({ name }: Named) => pve.getIfExists<object>(itemPath(collection, name)),
  create: ({ name }: Named, { set }: Pick<Parameters, "set">) => pve.post(collection, { [idKey]: name, ...set }),
  update: ({ name }: Named, { params }: Pick<Parameters, "params">) =>
    pve.put(itemPath(collection, name), params, { repeatable: true }),
  delete: ({ name }: Named) => pve.delete(itemPath(collection, name)),
  list: async () => (await pve.get<Record<string, string>[]>(collection)).map((row) => ({ name: String(row[idKey]) })),
});
