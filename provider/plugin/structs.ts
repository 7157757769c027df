// The protobuf library builds several objects for each value of a Struct, which was over a third of a refresh's CPU
// time. Here a Struct is only a handle for plain JSON, which is read from the wire and written to it directly.
import type { BinaryReader, BinaryWriter } from "google-protobuf";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import type { WireObject } from "./values";

// The field numbers of google/protobuf/struct.proto.
const ITEM = 1;
const ENTRY = { key: 1, value: 2 };
const VALUE = { null: 1, number: 2, string: 3, boolean: 4, struct: 5, list: 6 };

const contents = new WeakMap<Struct, WireObject>();

export function fromStruct(struct: Struct | undefined): WireObject {
  const object = struct ? contents.get(struct) : {};
  if (!object)
    throw new Error('The plugin was built with two copies of google-protobuf. Run "npm ci", and build again.');
  return object;
}

export function toStruct(object: WireObject): Struct {
  const struct = new Struct();
  contents.set(struct, object);
  return struct;
}

Struct.deserializeBinaryFromReader = (struct, reader) => (contents.set(struct, readObject(reader)), struct);
Struct.serializeBinaryToWriter = (struct, writer) => writeObject(fromStruct(struct), writer);

function nested<T>(reader: BinaryReader, read: (reader: BinaryReader) => T): T {
  let result: T | undefined;
  reader.readMessage(undefined, () => (result = read(reader)));
  return result as T;
}

function readItems<T>(reader: BinaryReader, read: (reader: BinaryReader) => T): T[] {
  const items: T[] = [];
  while (reader.nextField()) items.push(nested(reader, read));
  return items;
}

function readObject(reader: BinaryReader): WireObject {
  return Object.fromEntries(readItems(reader, readEntry));
}

function readEntry(reader: BinaryReader): [string, unknown] {
  const entry: [string, unknown] = ["", null];
  while (reader.nextField()) {
    if (reader.getFieldNumber() === ENTRY.key) entry[0] = reader.readString();
    else entry[1] = nested(reader, readValue);
  }
  return entry;
}

function readValue(reader: BinaryReader): unknown {
  let value: unknown = null;
  while (reader.nextField()) {
    const field = reader.getFieldNumber();
    if (field === VALUE.number) value = reader.readDouble();
    else if (field === VALUE.string) value = reader.readString();
    else if (field === VALUE.boolean) value = reader.readBool();
    else if (field === VALUE.struct) value = nested(reader, readObject);
    else if (field === VALUE.list) value = nested(reader, () => readItems(reader, readValue));
    else reader.skipField();
  }
  return value;
}

function writeObject(object: WireObject, writer: BinaryWriter): void {
  for (const entry of Object.entries(object)) if (entry[1] !== undefined) writer.writeMessage(ITEM, entry, writeEntry);
}

function writeEntry([key, value]: [string, unknown], writer: BinaryWriter): void {
  writer.writeString(ENTRY.key, key);
  writer.writeMessage(ENTRY.value, [value], writeValue);
}

function writeList(items: unknown[], writer: BinaryWriter): void {
  for (const item of items) writer.writeMessage(ITEM, [item], writeValue);
}

/** The value comes in a list, because the writer passes over a message that is null. As in JSON, so is NaN. */
function writeValue([value]: unknown[], writer: BinaryWriter): void {
  if (typeof value === "string") writer.writeString(VALUE.string, value);
  else if (typeof value === "boolean") writer.writeBool(VALUE.boolean, value);
  else if (typeof value === "number" && Number.isFinite(value)) writer.writeDouble(VALUE.number, value);
  else if (Array.isArray(value)) writer.writeMessage(VALUE.list, value, writeList);
  else if (typeof value === "object" && value !== null) writer.writeMessage(VALUE.struct, value, writeObject);
  else writer.writeEnum(VALUE.null, 0);
}
