import { metricServers } from "../../simulator/cluster";
import { storagesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, declare, secret } from "../support/stack";
import { metrics } from "./scenarios";

const sim = useSimulator();
let stack: Stack;
beforeEach(() => void (stack = new Stack(sim())));

const object = (inputs = {}) => ({ it: declare("ApiObject", { path: "/access/groups", idKey: "groupid", ...inputs }) });
const storage = (properties = {}) =>
  object({ path: "/storage", idKey: "storage", properties: { type: "dir", path: "/srv/it", ...properties } });

describe("the path", () => {
  test.each([
    ["/nodes/pve1/qemu", "100", "reaches guests"],
    ["/nodes/pve1/lxc/100/snapshot", "old", "reaches guests"],
    ["/nodes/pve1", "qemu", "is no collection"],
    ["/nodes/pve1/storage/local/content", "local:debian.iso", "reaches volumes"],
    ["/nodes/pve1/disks/zfs", "tank", "reaches disks"],
    ["/nodes/pve1/ceph/pool", "guests", "reaches disks"],
    ["/cluster/ha/resources", "vm:100", "starts and stops guests"],
    ["/cluster/replication", "100-0", "replicas of volumes"],
    ["/cluster/../nodes/pve1/qemu", "100", "must be a collection"],
    ["/nodes/pve1/%71emu", "100", "must be a collection"],
    ["/nodes/pve1//qemu", "100", "must be a collection"],
    ["/api2/json/storage", "it", "without /api2/json"],
    ["/storage?type=dir", "it", "must be a collection"],
    ["/storage\n", "it", "must be a collection"],
    ["//storage", "it", "must be a collection"],
    ["/storage", "..", "must be a name"],
  ])("%j with the name %j is refused, also in an import, and never requested", async (path, name, complaint) => {
    await expect(stack.apply(object({ path, name }))).rejects.toThrow(complaint);
    await expect(stack.import("ApiObject", "it", `${path}/${name}`)).rejects.toThrow("is not an id");
    expect(sim().providerRequests()).toEqual([]);
  });

  test.each([
    [{ path: "/cluster/nope" }, "has no route GET /cluster/nope/{name}"],
    [{ path: "/access", name: "users" }, "with one object's properties"],
  ])("%j fails before any write", async (inputs, complaint) => {
    await expect(stack.apply(object(inputs))).rejects.toThrow(complaint);
    expect(stack.writes()).toEqual([]);
  });

  test("warns where PVE only stages an edit", async () => {
    const { warnings } = await stack.preview(object({ path: "/cluster/sdn/zones", idKey: "zone" }));
    expect(warnings).toEqual([expect.stringContaining("only stages")]);
  });
});

test.each([
  [{ idKey: undefined }, "idKey is required"],
  [{ properties: { delete: "comment" } }, "apart from `delete`"],
  [{ properties: { groupid: "other" } }, "is the idKey"],
  [{ properties: { comment: { a: 1 } } }, "Write a property string as text"],
  [{ properties: { comment: "a" }, secretProperties: { comment: "b" } }, "is in secretProperties too"],
])("the preview refuses %j", async (inputs, complaint) => {
  await expect(stack.preview(object(inputs))).rejects.toThrow(complaint);
});

test("what PVE respells, drops or reorders is no diff, and a change by hand still is", async () => {
  const { warnings } = await stack.up(storage({ path: "/srv//it/", disable: false, content: "iso,backup" }));
  expect(warnings).toEqual([expect.stringContaining("shows properties.path otherwise than it was sent")]);
  storagesOf(sim().cluster).get("it").options.content = "backup,iso";
  await stack.expectSettled();
  await sim().api.put("/storage/it", { disable: true });
  expect((await stack.refresh()).steps).toEqual({ it: { op: "update", paths: ["properties.disable"] } });
});

test("a secret that PVE respells is in no warning and no plain state", async () => {
  const { warnings } = await stack.up(storage({ path: secret("/srv//canary/") }));
  expect(warnings).toHaveLength(1);
  expect(warnings[0] + stack.plainState()).not.toContain("canary");
});

test("an imported property returns to its baseline when it is no longer declared, and others are left alone", async () => {
  await sim().api.post("/storage", { storage: "it", type: "dir", path: "/srv/it", content: "iso" });
  const { inputs } = await stack.import("ApiObject", "it", "/storage/it");
  expect(inputs).toMatchObject({ idKey: "storage", properties: { type: "dir", content: "iso" } });
  await stack.up(storage({ content: "backup" }));
  await sim().api.put("/storage/it", { shared: true });
  await stack.up(storage());
  expect(await sim().api.get("/storage/it")).toMatchObject({ content: "iso", shared: 1 });
});

test("an import keeps what looks like a secret out of the program and out of plain state", async () => {
  const issuer = { "issuer-url": "https://login.example.com", "client-id": "pve", "client-key": "open sesame" };
  await sim().api.post("/access/domains", { realm: "sso", type: "openid", ...issuer });
  const { inputs } = await stack.import("ApiObject", "it", "/access/domains/sso");
  expect(inputs).toMatchObject({ idKey: "realm", properties: { "client-id": "pve" } });
  expect(JSON.stringify(inputs) + stack.plainState()).not.toContain("open sesame");
});

test("a property can become a secret, and a secret that is no longer declared is unset", async () => {
  const server = () => metricServers(sim().cluster).get("it");
  await stack.up({ it: metrics({ bucket: "private" }) });
  await stack.up({ it: metrics({}, { bucket: "private", token: "a-token" }) });
  expect(server()).toMatchObject({ bucket: "private", token: "a-token" });
  expect(stack.plainState()).not.toMatch(/private|a-token/);
  await stack.up({ it: metrics() });
  expect([server().bucket, server().token]).toEqual([undefined, undefined]);
});

test("a write that PVE refuses is not taken for done", async () => {
  await stack.up(storage());
  await expect(stack.apply(storage({ path: "/srv/other" }))).rejects.toThrow(/path/);
  await stack.refresh();
  expect(stack.outputs("it").properties.path).toBe("/srv/it");
});

test("a create whose reply is lost makes one object, with its secret", async () => {
  sim().faults.inject({ kind: "lost-after", match: /^POST \/cluster\/metrics\/server\/it/ });
  await stack.up({ it: metrics({}, { token: "a-token" }) });
  expect([...metricServers(sim().cluster).values()]).toMatchObject([{ token: "a-token" }]);
});

test("an unexplained refusal of a read is no proof that the object is gone", async () => {
  await stack.up(object());
  sim().faults.inject({ kind: "500", match: /^GET \/access\/groups\/it/, times: Infinity });
  await expect(stack.refresh()).rejects.toThrow("Input/output error");
});
