import { defineState, failure, rereadRawFile } from "../core";
import { Storage, type StorageOptions } from "./storage";
import type { TypeName } from "./types";

/** The cluster's storage definitions. They hold no volumes: removing one leaves its data where it is. */
export class Storages {
  private readonly byId = new Map<string, Storage>();

  all(): Storage[] {
    return [...this.byId.values()];
  }

  copyForView(): Storages {
    const copy = new Storages();
    for (const { id, type, options } of this.all()) copy.put(new Storage(id, type, { ...options }));
    return copy;
  }

  /** The storage, if the node can use it now. */
  active(id: string, node: string): Storage {
    const storage = this.enabled(id, node);
    if (storage.offline) throw failure(`storage '${id}' is not online`);
    return storage;
  }

  find(id: string): Storage | undefined {
    return this.byId.get(id);
  }

  get(id: string): Storage {
    const storage = this.find(id);
    if (!storage) throw failure(`storage '${id}' does not exist`);
    return storage;
  }

  /** The storage, if the node may use it. */
  enabled(id: string, node: string): Storage {
    const storage = this.get(id);
    if (storage.options.disable) throw failure(`storage '${id}' is disabled`);
    if (!storage.isOn(node)) throw failure(`storage '${id}' is not available on node '${node}'`);
    return storage;
  }

  /** Defines a storage without any check. Required options that are left out are derived from its id. */
  add(id: string, type: TypeName, options: StorageOptions = {}): Storage {
    const storage = new Storage(id, type, { ...options });
    for (const name of storage.traits.required) storage.options[name] ??= name === "path" ? `/mnt/pve/${id}` : id;
    if (type === "rbd" && Object.keys(options).every((name) => name === "content")) storage.options.pool = id;
    return this.put(storage);
  }

  put(storage: Storage): Storage {
    this.byId.set(storage.id, storage);
    rereadRawFile(this.all().map(({ options }) => options));
    return storage;
  }

  /** As in PVE, `local` comes back at once with its built-in settings. */
  remove(id: string): void {
    this.byId.delete(id);
    if (id !== "local") return;
    const content = "rootdir,vztmpl,iso,images,backup,snippets";
    this.add(id, "dir", { priority: 0, path: "/var/lib/vz", content, "prune-backups": "keep-all=1" });
  }
}

export const storagesOf = defineState(() => {
  const storages = new Storages();
  storages.add("local", "dir", { path: "/var/lib/vz", content: "iso,vztmpl,backup,snippets,import" });
  for (const id of ["data", "data2"]) storages.add(id, "dir", { path: `/mnt/data/${id}`, content: "images,rootdir" });
  return storages;
});
