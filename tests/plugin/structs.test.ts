import { ReadResponse } from "@pulumi/pulumi/proto/provider_pb";
import fc from "fast-check";
import { fromStruct, toStruct } from "../../provider/plugin/structs";

/** The protobuf library as it comes. */
let library;
jest.isolateModules(() => {
  library = {
    Struct: jest.requireActual("google-protobuf/google/protobuf/struct_pb").Struct,
    ReadResponse: jest.requireActual("@pulumi/pulumi/proto/provider_pb").ReadResponse,
  };
});

const written = (object) => new ReadResponse().setId("1").setProperties(toStruct(object)).serializeBinary();
const readByLibrary = (bytes) => library.ReadResponse.deserializeBinary(bytes).getProperties().toJavaScript();

test("any JSON is written and read as the protobuf library does it", () => {
  const objects = fc
    .dictionary(fc.string(), fc.jsonValue({ stringUnit: "grapheme" }))
    .map((object) => JSON.stringify(object))
    // The library loses this key.
    .filter((text) => !text.includes("__proto__"))
    .map((text) => JSON.parse(text));
  const property = fc.property(objects, (object) => {
    expect(readByLibrary(written(object))).toEqual(object);
    const bytes = new library.ReadResponse().setProperties(library.Struct.fromJavaScript(object)).serializeBinary();
    expect(fromStruct(ReadResponse.deserializeBinary(bytes).getProperties())).toEqual(object);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("what JSON cannot hold is left out or null", () => {
  expect(readByLibrary(written({ a: undefined, b: [undefined, NaN] }))).toStrictEqual({ b: [null, null] });
});
