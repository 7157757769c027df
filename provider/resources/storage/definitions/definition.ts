import { isDeepStrictEqual } from "node:util";
import {
  type Config,
  type Fields,
  type ValueType,
  field,
  flagAs,
  identifier,
  list,
  oneOf,
  restricted,
  toConfig,
  isGarbled,
} from "../../../fields";
import {
  type Known,
  type PlainDefinition,
  type PlainKind,
  type Review,
  type Write,
  resource,
} from "../../../lifecycle";
import { type Pve, url } from "../../../pve";
import { nodeName, storageId } from "../../common";
import { validateRetention } from "./fields";
import { KIND_OF_TYPE } from "./types";

export interface StorageDefinition<F extends Fields> extends Pick<
  PlainDefinition<F>,
  "description" | "example" | "importId" | "fields"
> {
  content: { allowed: readonly string[]; absent: string[] };
  /** Adapts PVE's reply to the fields. */
  present?(live: Config): Config;
  review?(review: Review<F>): void;
  /** Sees the answer to a create or an update. */
  written?(reply: { config?: Config }, write: Write<F>): void;
  beforeDelete?(pve: Pve, name: string, known: Known<F> & { live: Config }): Promise<void>;
}

/** PVE gives these in another order at each request, which must show neither in outputs nor in an import. */
function setOf<T extends string>(item: ValueType<T>): ValueType<T[]> {
  const items = list(item, { separator: ",", unordered: true });
  return { ...items, decode: (raw) => items.decode(raw).sort() };
}

/** All definitions share one file, one lock and one digest. */
const CONFIGURATION = "storage.cfg";

function commonFields({ allowed, absent }: StorageDefinition<Fields>["content"]) {
  const isUsable = (types: string[]): boolean => types.length === 1 || (types.length > 1 && !types.includes("none"));
  const expected = `one or more of ${allowed.join(", ")}${allowed.includes("none") ? ' ("none" stands alone)' : ""}`;
  return {
    name: identifier("storage", "The storage's id.", storageId),
    content: field(
      "content",
      restricted(setOf(oneOf(...allowed)), isUsable, expected),
      "What it may hold. `images` are VM disks and `rootdir` container volumes.",
      { absent },
    ),
    nodes: field("nodes", setOf(nodeName), "The nodes that use it. All of them, if omitted."),
    enabled: field(
      "disable",
      flagAs("0", "1"),
      "Whether the nodes use it. PVE does not connect to a storage that is disabled.",
      { absent: true },
    ),
  };
}

/** A section of storage.cfg. Deleting one makes PVE forget the storage; its volumes stay where they are. */
export function storageDefinition<F extends Fields>(
  type: keyof typeof KIND_OF_TYPE,
  typed: StorageDefinition<F>,
): PlainKind {
  const definition = typed as unknown as StorageDefinition<Fields>;
  const { description, example, importId } = definition;
  const { name, ...common } = commonFields(definition.content);
  const fields: Fields & { name: typeof name } = { name, ...definition.fields, ...common };

  async function read(pve: Pve, id: string): Promise<Config | undefined> {
    const reply = await pve.getIfExists<{ type: string }>(url`/storage/${id}`);
    if (!reply) return undefined;
    if (reply.type === type) return definition.present?.(toConfig(reply)) ?? toConfig(reply);
    const kind = KIND_OF_TYPE[reply.type as typeof type] as string | undefined;
    throw new Error(
      `The storage "${id}" is of type ${reply.type}, not ${type}. Use another name${kind ? `, or import it as a storage.${kind}` : ""}.`,
    );
  }

  return resource(`storage:${KIND_OF_TYPE[type]}`, {
    description: `${description} Deleting this resource removes the definition and leaves the data.`,
    example,
    importId,
    fields,
    validate: (inspection) => validateRetention(inspection),
    api: (pve) => ({
      read: ({ name }) => read(pve, name),
      list: async () =>
        (await pve.get<{ storage: string }[]>("/storage", { type })).map(({ storage }) => ({
          name: storage,
          builtIn: storage === "local",
        })),
      review(review) {
        if (review.inputs.name === "local" && review.isStated("nodes")) {
          review.refuse("nodes", 'cannot restrict "local", which PVE keeps on every node. Leave it out.');
        }
        definition.review?.(review);
      },
      create: ({ name }, write) =>
        pve.exclusive(CONFIGURATION, async () => {
          // A create would connect with the text as it was sent, but a node later does with the bytes that were stored.
          const isLate = !write.set.disable && Object.values(write.set).some((value) => isGarbled(String(value)));
          const reply = await pve.post<object>("/storage", {
            storage: name,
            type,
            ...write.set,
            ...(isLate && { disable: true }),
          });
          definition.written?.(reply, write);
          if (isLate) await pve.put(url`/storage/${name}`, { delete: "disable" }, { repeatable: true });
        }),
      update: ({ name }, write) =>
        pve.exclusive(CONFIGURATION, async () => {
          // A change to another storage is no reason to fail.
          const { digest: fresh, ...now } = (await read(pve, name)) ?? {};
          const isUnchanged = Object.entries(now).every(([key, raw]) =>
            isDeepStrictEqual(items(raw), items(write.before[key])),
          );
          const digest = isUnchanged ? fresh : write.before.digest;
          const reply = await pve.put<object>(url`/storage/${name}`, { ...write.params, digest });
          definition.written?.(reply, write);
        }),
      async delete({ name }, known) {
        if (name === "local") return pve.warn('PVE cannot do without the storage "local", so it stays as it is.');
        await definition.beforeDelete?.(pve, name, known);
        await pve.exclusive(CONFIGURATION, () => pve.delete(url`/storage/${name}`));
      },
    }),
  });
}

/** PVE reorders its lists from one read to the next. */
const items = (raw?: string): string[] | undefined => raw?.split(",").sort();
