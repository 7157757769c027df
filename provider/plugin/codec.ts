// Declares protobuf messages in TypeScript, so that one declaration gives a message's type and its bytes.
import { type IField, Root, type Type } from "protobufjs/light";
import type { WireObject } from "./values";

interface Scalars {
  string: string;
  bool: boolean;
  double: number;
  /** Also for enums. */
  int32: number;
  int64: number;
  bytes: Uint8Array;
  /** `google.protobuf.Struct`, as the JSON that it stands for. */
  struct: WireObject;
}

type Kind = keyof Scalars | Message<object>;
type Field = readonly [number: number, kind: Kind, rule?: "repeated"];
type One<K> = K extends keyof Scalars ? Scalars[K] : K extends Message<infer T> ? T : never;
type Absent<K> = K extends "struct" | Message<object> ? undefined : never;
type Decoded<F extends Record<string, Field>> = {
  [Name in keyof F]: F[Name][2] extends "repeated" ? One<F[Name][1]>[] : One<F[Name][1]> | Absent<F[Name][1]>;
};

export interface Message<T extends object> {
  readonly name: string;
  encode(this: void, value: Partial<T>): Buffer;
  decode(this: void, bytes: Buffer): T;
}

/** A map is a list of entries on the wire. Read as one, it keeps a key such as `__proto__`. */
interface Struct {
  fields: { key: string; value?: Value | null }[];
}

interface Value {
  null?: number;
  number?: number;
  string?: string;
  bool?: boolean;
  struct?: Struct;
  list?: { values: Value[] };
}

const root = Root.fromJSON({
  nested: {
    struct: { fields: { fields: { id: 1, type: "Entry", rule: "repeated" } } },
    Entry: { fields: { key: { id: 1, type: "string" }, value: { id: 2, type: "Value" } } },
    List: { fields: { values: { id: 1, type: "Value", rule: "repeated" } } },
    Value: {
      oneofs: { kind: { oneof: ["null", "number", "string", "bool", "struct", "list"] } },
      fields: {
        null: { id: 1, type: "int32" },
        number: { id: 2, type: "double" },
        string: { id: 3, type: "string" },
        bool: { id: 4, type: "bool" },
        struct: { id: 5, type: "struct" },
        list: { id: 6, type: "List" },
      },
    },
  },
});

const fromStruct = ({ fields }: Struct): WireObject =>
  Object.fromEntries(fields.map(({ key, value }) => [key, value ? fromValue(value) : null]));

function fromValue(value: Value): unknown {
  if (Object.hasOwn(value, "string")) return value.string;
  if (value.struct) return fromStruct(value.struct);
  if (Object.hasOwn(value, "number")) return value.number;
  if (Object.hasOwn(value, "bool")) return value.bool;
  return value.list ? value.list.values.map(fromValue) : null;
}

function toStruct(object: object): Struct {
  const fields: Struct["fields"] = [];
  for (const [key, value] of Object.entries(object)) {
    if (value !== undefined) fields.push({ key, value: toValue(value) });
  }
  return { fields };
}

/** As in JSON, NaN is null. */
function toValue(value: unknown): Value {
  if (typeof value === "string") return { string: value };
  if (typeof value === "boolean") return { bool: value };
  if (typeof value === "number" && Number.isFinite(value)) return { number: value };
  if (Array.isArray(value)) return { list: { values: value.map(toValue) } };
  return typeof value === "object" && value !== null ? { struct: toStruct(value) } : { null: 0 };
}

/** Fields that are not declared are passed over. A `struct` must be a field of the outermost message. */
export function message<const F extends Record<string, Field>>(name: string, fields: F): Message<Decoded<F>> {
  const entries = Object.entries(fields);
  const described = entries.map(([field, [id, kind, rule]]): [string, IField] => [
    field,
    { id, rule, type: typeof kind === "string" ? kind : kind.name },
  ]);
  const type = root.addJSON({ [name]: { fields: Object.fromEntries(described) } }).get(name) as Type;
  return {
    name,
    encode(value: Record<string, unknown>) {
      const sent = { ...value };
      for (const [field, [, kind]] of entries)
        if (kind === "struct" && sent[field]) sent[field] = toStruct(sent[field]);
      return type.encode(sent).finish() as Buffer;
    },
    decode(bytes) {
      const read = type.decode(bytes) as unknown as Record<string, unknown>;
      const valueOf = (kind: Kind, value: unknown): unknown =>
        kind === "struct" ? value && fromStruct(value as Struct) : kind === "int64" ? Number(value) : value;
      return Object.fromEntries(
        entries.map(([field, [, kind]]) => [field, valueOf(kind, read[field]) ?? undefined]),
      ) as Decoded<F>;
    },
  };
}

/** What may be given to a message's `encode`. */
export type Sent<M> = M extends Message<infer T> ? Partial<T> : never;
