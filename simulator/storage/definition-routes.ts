import { removeStorageAccess } from "../access/membership";
import {
  anyUser,
  checkDigest,
  type Cluster,
  digestOf,
  failure,
  list,
  needs,
  oneOf,
  prefixErrors,
  required,
  route,
  splitList,
  text,
  type Values,
} from "../core";
import { maySee } from "./access";
import { changedStorage, checkAddition, newStorage } from "./configure";
import { CHANGEABLE, CREATE_ONLY, storageId } from "./options";
import type { Storage } from "./storage";
import { storagesOf } from "./storages";
import { STORAGE_TYPES, type TypeName } from "./types";

const type = oneOf(Object.keys(STORAGE_TYPES));
const allow = needs("/storage", "Datastore.Allocate");

const digest = (cluster: Cluster): string =>
  digestOf(
    storagesOf(cluster)
      .all()
      .map(({ id, options }) => [id, options]),
  );

function present(cluster: Cluster, storage: Storage): object {
  const { id, type, options, content, traits } = storage;
  return {
    ...options,
    storage: id,
    type,
    content: content.join(","),
    ...(traits.alwaysShared && { shared: 1 }),
    digest: digest(cluster),
  };
}

/** An encryption key is returned once, by the write that sets it. */
function written({ id, type, secrets }: Storage, sent: Values): object {
  const key = sent["encryption-key"] ? { "encryption-key": secrets["encryption-key"] } : {};
  return { storage: id, type, ...(type === "pbs" && { config: key }) };
}

function editing<T>(cluster: Cluster, verb: string, work: () => T | Promise<T>): Promise<T> {
  return prefixErrors(`${verb} storage failed: `, () => cluster.locks.cfs("file-storage_cfg", work));
}

export const definitionRoutes = [
  route("GET /storage", { params: { type }, allow: anyUser }, ({ cluster, caller, params }) =>
    storagesOf(cluster)
      .all()
      .filter((storage) => maySee(caller, storage) && (params.type ?? storage.type) === storage.type)
      .map((storage) => present(cluster, storage)),
  ),

  route(
    "GET /storage/{storage}",
    { params: { storage: storageId }, allow: needs("/storage/{storage}", "Datastore.Allocate") },
    ({ cluster, params }) => present(cluster, storagesOf(cluster).get(params.storage)),
  ),

  route(
    "POST /storage",
    { params: { ...CREATE_ONLY, ...CHANGEABLE, storage: required(storageId), type: required(type) }, allow },
    ({ cluster, params }) => {
      const { storage: id, type, ...values } = params;
      const storage = newStorage(id, type as TypeName, values);
      return editing(cluster, "create", () => {
        checkAddition(storagesOf(cluster), storage);
        return written(storagesOf(cluster).put(storage), values);
      });
    },
  ),

  route(
    "PUT /storage/{storage}",
    { params: { ...CHANGEABLE, storage: storageId, delete: list(), digest: text({ maxLength: 64 }) }, allow },
    ({ cluster, params }) =>
      editing(cluster, "update", () => {
        const { storage: id, digest: sentDigest, delete: deleted, ...values } = params;
        const storages = storagesOf(cluster);
        checkDigest(sentDigest, digest(cluster));
        return written(storages.put(changedStorage(storages.get(id), values, splitList(deleted))), values);
      }),
  ),

  route("DELETE /storage/{storage}", { params: { storage: storageId }, allow }, ({ cluster, params }) =>
    editing(cluster, "delete", async () => {
      const storages = storagesOf(cluster);
      const { id } = storages.get(params.storage);
      if (storages.all().some(({ options }) => options.base?.toString().startsWith(`${id}:`))) {
        throw failure("can't remove storage - storage is used as base of another storage");
      }
      storages.remove(id);
      await removeStorageAccess(cluster, id);
    }),
  ),
];
