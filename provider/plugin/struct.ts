// `google.protobuf.Struct` to and from JSON values, with no message objects in between: a VM's state has hundreds of values.
import { Reader, Writer } from "protobufjs/light";
import type { WireObject } from "./values";

const tag = (field: number, wireType: number): number => (field << 3) | wireType;
const [VARINT, FIXED64, DELIMITED] = [0, 1, 2];

/** A Struct's entries and a list's items. */
const ITEM = tag(1, DELIMITED);
const ENTRY = { key: tag(1, DELIMITED), value: tag(2, DELIMITED) };
const VALUE = {
  null: tag(1, VARINT),
  number: tag(2, FIXED64),
  string: tag(3, DELIMITED),
  bool: tag(4, VARINT),
  struct: tag(5, DELIMITED),
  list: tag(6, DELIMITED),
};

export const encodeStruct = (object: object): Uint8Array => writeStruct(Writer.create(), object).finish();

function writeStruct(writer: Writer, object: object): Writer {
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined) continue;
    writer.uint32(ITEM).fork().uint32(ENTRY.key).string(key);
    writeValue(writer.uint32(ENTRY.value).fork(), value).ldelim().ldelim();
  }
  return writer;
}

/** As in JSON, NaN is null. */
function writeValue(writer: Writer, value: unknown): Writer {
  if (typeof value === "string") return writer.uint32(VALUE.string).string(value);
  if (typeof value === "boolean") return writer.uint32(VALUE.bool).bool(value);
  if (typeof value === "number" && Number.isFinite(value)) return writer.uint32(VALUE.number).double(value);
  if (typeof value !== "object" || value === null) return writer.uint32(VALUE.null).int32(0);
  if (!Array.isArray(value)) return writeStruct(writer.uint32(VALUE.struct).fork(), value).ldelim();
  writer.uint32(VALUE.list).fork();
  for (const item of value) writeValue(writer.uint32(ITEM).fork(), item).ldelim();
  return writer.ldelim();
}

export const decodeStruct = (bytes: Uint8Array): WireObject => readStruct(Reader.create(bytes), bytes.length);

/** Where the delimited field ends whose length comes next. */
const endOf = (reader: Reader): number => reader.uint32() + reader.pos;

function readItems<T>(reader: Reader, end: number, read: (reader: Reader, end: number) => T): T[] {
  const items: T[] = [];
  while (reader.pos < end) {
    const found = reader.uint32();
    if (found === ITEM) items.push(read(reader, endOf(reader)));
    else reader.skipType(found & 7);
  }
  return items;
}

/**
 * The engine sends keys in a random order, and a saved plan needs the same answer each time, so they are sorted.
 * Made from entries, it keeps a key such as `__proto__`.
 */
const readStruct = (reader: Reader, end: number): WireObject =>
  Object.fromEntries(readItems(reader, end, readEntry).sort(([a], [b]) => (a < b ? -1 : 1)));

function readEntry(reader: Reader, end: number): [string, unknown] {
  const entry: [string, unknown] = ["", null];
  while (reader.pos < end) {
    const found = reader.uint32();
    if (found === ENTRY.key) entry[0] = reader.string();
    else if (found === ENTRY.value) entry[1] = readValue(reader, endOf(reader));
    else reader.skipType(found & 7);
  }
  return entry;
}

function readValue(reader: Reader, end: number): unknown {
  let value: unknown = null;
  while (reader.pos < end) {
    const found = reader.uint32();
    if (found === VALUE.string) value = reader.string();
    else if (found === VALUE.bool) value = reader.bool();
    else if (found === VALUE.number) value = reader.double();
    else if (found === VALUE.struct) value = readStruct(reader, endOf(reader));
    else if (found === VALUE.list) value = readItems(reader, endOf(reader), readValue);
    else reader.skipType(found & 7);
  }
  return value;
}
