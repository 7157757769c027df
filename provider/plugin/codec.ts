// Declares protobuf messages in TypeScript, so that one declaration gives a message's type and its bytes.
import { type IField, Root, type Type } from "protobufjs/light";
import { decodeStruct, encodeStruct } from "./struct";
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

const root = new Root();

/** Fields that are not declared are passed over. A `struct` must be a field of the outermost message. */
export function message<const F extends Record<string, Field>>(name: string, fields: F): Message<Decoded<F>> {
  const entries = Object.entries(fields);
  const described = entries.map(([field, [id, kind, rule]]): [string, IField] => [
    field,
    { id, rule, type: kind === "struct" ? "bytes" : typeof kind === "string" ? kind : kind.name },
  ]);
  const type = root.addJSON({ [name]: { fields: Object.fromEntries(described) } }).get(name) as Type;
  return {
    name,
    encode(value: Record<string, unknown>) {
      const sent = { ...value };
      for (const [field, [, kind]] of entries)
        if (kind === "struct" && sent[field]) sent[field] = encodeStruct(sent[field]);
      return type.encode(sent).finish() as Buffer;
    },
    decode(bytes) {
      const read = type.decode(bytes) as unknown as Record<string, unknown>;
      const valueOf = (kind: Kind, value: unknown): unknown =>
        kind === "struct" ? decodeStruct(value as Uint8Array) : kind === "int64" ? Number(value) : value;
      return Object.fromEntries(
        entries.map(([field, [, kind]]) => [
          field,
          kind === "struct" && !Object.hasOwn(read, field) ? undefined : (valueOf(kind, read[field]) ?? undefined),
        ]),
      ) as Decoded<F>;
    },
  };
}

/** What may be given to a message's `encode`. */
export type Sent<M> = M extends Message<infer T> ? Partial<T> : never;
