// Pulumi's own stubs are on the other end of each call, so every field number of ours is checked against theirs.
import { credentials, Server, ServerCredentials } from "@grpc/grpc-js";
import { EngineService } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { ResourceProviderClient } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as pb from "@pulumi/pulumi/proto/provider_pb";
import { Status } from "@pulumi/pulumi/proto/status_pb";
import fc from "fast-check";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import { once } from "node:events";
import { promisify } from "node:util";
import { EngineHost } from "../../provider/plugin/host";
import { ReadResponse } from "../../provider/plugin/messages";
import { PartialFailure } from "../../provider/plugin/protocol";
import { providerServer } from "../../provider/plugin/server";
import { UNKNOWN } from "../../provider/plugin/values";

const struct = (object) => Struct.fromJavaScript(object);
const listen = async (server) =>
  `127.0.0.1:${await promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure())}`;

const provider = {};
const engine = new Server();
const logged = [];
let server, client, host, onLog;
const call = (method, request) => promisify(client[method].bind(client))(request);
const answer = (method, result?) => (provider[method] = jest.fn(async () => result));

beforeAll(async () => {
  engine.addService(EngineService, {
    log: ({ request }, reply) => (logged.push(request.toObject()), onLog?.(), reply(null, new Empty())),
  });
  host = new EngineHost(await listen(engine));
  server = providerServer("1.2.3", provider, host);
  client = new ResourceProviderClient(await listen(server), credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
  });
});
afterAll(() => {
  client.close();
  [server, engine].forEach((each) => each.forceShutdown());
});

test("any JSON is written and read as Pulumi's stubs do it", () => {
  const objects = fc
    .dictionary(fc.string(), fc.jsonValue({ stringUnit: "grapheme" }))
    .map((object) => JSON.stringify(object))
    // The stubs lose this key.
    .filter((text) => !text.includes("__proto__"))
    .map((text) => JSON.parse(text));
  const property = fc.property(objects, (properties) => {
    const ours = new Uint8Array(ReadResponse.encode({ properties }));
    expect(pb.ReadResponse.deserializeBinary(ours).getProperties().toJavaScript()).toEqual(properties);
    const theirs = new pb.ReadResponse().setProperties(struct(properties)).serializeBinary();
    expect(ReadResponse.decode(Buffer.from(theirs)).properties).toEqual(properties);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("what JSON cannot hold is left out or null, and a key is only a key", () => {
  const again = (properties) => ReadResponse.decode(ReadResponse.encode({ properties })).properties;
  expect(again({ a: undefined, b: [undefined, NaN, 0, false, ""] })).toEqual({ b: [null, null, 0, false, ""] });
  expect(JSON.stringify(again(JSON.parse('{"__proto__":{"a":1}}')))).toBe('{"__proto__":{"a":1}}');
});

test("a read gets its time-out", async () => {
  answer("read", { id: "100", state: { a: 1 }, inputs: { b: 2 } });
  const request = new pb.ReadRequest().setId("100").setUrn("u").setTimeout(90);
  const response = await call("read", request.setProperties(struct({ c: 3 })).setInputs(struct({ d: 4 })));
  expect(provider.read).toHaveBeenCalledWith({
    urn: "u",
    id: "100",
    state: { c: 3 },
    oldInputs: { d: 4 },
    timeoutSeconds: 90,
  });
  expect([response.getId(), response.getProperties().toJavaScript(), response.getInputs().toJavaScript()]).toEqual([
    "100",
    { a: 1 },
    { b: 2 },
  ]);
});

test.each([
  ["PROPOSE", { disabled: false, enforced: false }],
  ["ENFORCE", { disabled: false, enforced: true }],
  ["DISABLE", { disabled: true, enforced: false }],
])("a check gets the auto-naming mode %s", async (mode, expected) => {
  answer("check", { inputs: {}, failures: [{ property: "name", reason: "is wrong" }] });
  const { AutonamingOptions } = pb.CheckRequest;
  const naming = new AutonamingOptions().setMode(AutonamingOptions.Mode[mode]).setProposedName("web");
  const response = await call("check", new pb.CheckRequest().setAutonaming(naming));
  expect(provider.check.mock.calls[0][0].autoNaming).toEqual({ ...expected, proposedName: "web" });
  expect(response.toObject().failuresList).toEqual([{ property: "", reason: "name is wrong" }]);
});

test("a diff names each path with its kind", async () => {
  const details = {
    "a.b": { kind: "add" },
    c: { kind: "update", replace: true },
    d: { kind: "delete", inputDiff: true },
  };
  answer("diff", { changed: true, deleteBeforeReplace: true, details });
  const response = await call("diff", new pb.DiffRequest().setIgnorechangesList(["x"]).setOldInputs(struct({ y: 1 })));
  expect(provider.diff.mock.calls[0][0]).toMatchObject({ ignoreChanges: ["x"], oldInputs: { y: 1 } });
  const { ADD, UPDATE_REPLACE, DELETE } = pb.PropertyDiff.Kind;
  expect(response.toObject()).toMatchObject({
    changes: pb.DiffResponse.DiffChanges.DIFF_SOME,
    diffsList: ["a", "c", "d"],
    replacesList: ["c"],
    deletebeforereplace: true,
    hasdetaileddiff: true,
    detaileddiffMap: [
      ["a.b", { kind: ADD, inputdiff: false }],
      ["c", { kind: UPDATE_REPLACE, inputdiff: false }],
      ["d", { kind: DELETE, inputdiff: true }],
    ],
  });
});

test("an update and a delete get their state, inputs and time-out", async () => {
  const common = { urn: "u", id: "1", state: { a: 1 }, oldInputs: { b: 2 }, timeoutSeconds: 5 };
  const fill = (request) => request.setUrn("u").setId("1").setTimeout(5).setOldInputs(struct(common.oldInputs));
  answer("update", { id: "1", state: { c: 3 } });
  const update = fill(new pb.UpdateRequest()).setOlds(struct(common.state)).setPreview(true).addIgnorechanges("x");
  expect((await call("update", update.setNews(struct({ d: 4 })))).getProperties().toJavaScript()).toEqual({ c: 3 });
  expect(provider.update).toHaveBeenCalledWith({ ...common, news: { d: 4 }, preview: true, ignoreChanges: ["x"] });
  answer("delete");
  await call("delete", fill(new pb.DeleteRequest()).setProperties(struct(common.state)));
  expect(provider.delete).toHaveBeenCalledWith(common);
});

test("a partial failure carries what exists", async () => {
  provider.create = () => Promise.reject(new PartialFailure("half", { id: "100", state: { a: 1 } }));
  const error = await call("create", new pb.CreateRequest()).catch((error) => error);
  const [detail] = Status.deserializeBinary(
    new Uint8Array(error.metadata.get("grpc-status-details-bin")[0]),
  ).getDetailsList();
  const failure = detail.unpack(pb.ErrorResourceInitFailed.deserializeBinary, "pulumirpc.ErrorResourceInitFailed");
  expect([failure.getId(), failure.getProperties().toJavaScript(), failure.getReasonsList()]).toEqual([
    "100",
    { a: 1 },
    ["half"],
  ]);
});

test("a list comes in pages, up to its limit", async () => {
  answer("list", [{ id: "1", name: "a" }, { id: "2" }, { id: "3" }, { id: "4" }]);
  const page = async (request) => {
    const items = [];
    await once(
      client.list(request).on("data", (item) => items.push(item.toObject())),
      "end",
    );
    return items.map(({ result, continuation, computed }) => result?.id ?? continuation ?? computed);
  };
  const request = new pb.ListRequest().setToken("t").setLimit(3).setPageSize(2);
  expect(await page(request.setQuery(struct({ pool: "p" })))).toEqual(["1", "2", { continuationToken: "2" }]);
  expect(provider.list).toHaveBeenCalledWith("t", { pool: "p" });
  expect(await page(request.setContinuationToken("2"))).toEqual(["3"]);
  expect(await page(new pb.ListRequest())).toEqual(["1", "2", "3", "4"]);
  expect(await page(new pb.ListRequest().setQuery(struct({ pool: UNKNOWN })))).toEqual([{}]);
  await expect(page(request.setContinuationToken("x"))).rejects.toThrow("continuation token");
});

test("lines reach the engine in order before the answer, and a flood of status lines ends in its latest", async () => {
  provider.delete = async ({ urn }) => {
    for (let step = 1; step <= 500; step++) host.log("status", urn, `step ${step}`);
    await new Promise((resolve) => (onLog = () => logged.at(-1).message === "step 500" && resolve(undefined)));
    host.log("warning", urn, "careful");
  };
  await call("delete", new pb.DeleteRequest().setUrn("u"));
  expect(logged.length).toBeLessThan(100);
  expect([logged[0], ...logged.slice(-2)]).toMatchObject([
    { urn: "u", message: "step 1", severity: 1, ephemeral: true },
    { urn: "u", message: "step 500" },
    { urn: "u", message: "careful", severity: 2, ephemeral: false },
  ]);
});
