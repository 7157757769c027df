import { guestAsOwner } from "../../provider/resources/guest";
import { hash } from "../../provider/resources/guest/create/notes";
import { ApiError } from "../../provider/pve";
import { virtualMachine } from "../../provider/resources/vm";
import { contextOf, ledgerOf, urnOf } from "../driver/support";
import { fakePve } from "./support";

const PATH = "/nodes/pve1/qemu/100/config";
const ours = { name: "web", smbios1: "uuid=a", vmgenid: "g-1" };
const theirs = { name: "theirs", smbios1: "uuid=b" };
const STRANGER = { stranger: expect.stringMatching(/^The id 100 has gone to another guest/) };

function at(config, { destroyed = false, vmid = 100 } = {}) {
  const routes = {
    [PATH]: config,
    "/nodes": [{ node: "pve1" }],
    "/nodes/pve1/tasks": destroyed ? [{ type: "qmdestroy", starttime: 2000, status: "OK" }] : [],
    "/access/permissions": {},
  };
  return contextOf({ pve: fakePve(routes, { guests: async () => [{ vmid, node: "pve1", type: "qemu" }] }) });
}

const evidenceOf = async (config) => (await guestAsOwner(at(config), { vmId: 100 }, undefined))["evidence"];

test("the guest is recorded with the time, which later looks keep", async () => {
  const first = { ...JSON.parse(await evidenceOf(ours)) };
  expect(first).toEqual({ name: hash("web"), uuid: hash("a"), generation: hash("g-1"), macs: [], since: 1000 });
  const later = await guestAsOwner(
    at({ ...ours, name: "site" }),
    { vmId: 100 },
    JSON.stringify({ ...first, since: 5 }),
  );
  expect(JSON.parse(later["evidence"])).toEqual({ ...first, name: hash("site"), since: 5 });
});

const box = { hostname: "web", net0: "hwaddr=BC:24:11:00:00:01" };

test.each([
  ["the same guest, restored after a destroy", ours, { ...ours, vmgenid: "g-2" }, true, false],
  ["the same guest under another name, by its generation id", ours, { ...ours, name: "site" }, true, false],
  ["a renamed container", box, { ...box, hostname: "site" }, false, false],
  ["a container with a new MAC", box, { hostname: "web" }, false, false],
  ["another guest", ours, theirs, false, true],
  ["another VM with the same declared UUID", ours, { ...ours, name: "theirs", vmgenid: "g-2" }, true, true],
  ["another container with the same declared MAC", box, { ...box, hostname: "theirs" }, true, true],
  ["a guest that cannot be told from another", box, { hostname: "theirs" }, false, true],
])("%s", async (_, before, after, destroyed, isStranger) => {
  const found = await guestAsOwner(at(after, { destroyed }), { vmId: 100 }, await evidenceOf(before));
  expect(found).toEqual(isStranger ? STRANGER : { evidence: expect.any(String) });
});

test.each([
  [ours, { evidence: expect.any(String) }],
  [theirs, STRANGER],
])("a new object goes by the program's own resource for the guest: %j", async (config, expected) => {
  const context = at(config);
  context.run.noteCheck(urnOf("web"), virtualMachine, {}, {});
  context.run.noteSaved(urnOf("web"), virtualMachine, ledgerOf("100", { live: ours }));
  expect(await guestAsOwner(context, { vmId: 100 }, undefined)).toEqual(expected);
});

const refusing =
  (status, reason = "no") =>
  () => {
    throw new ApiError({ request: { method: "GET", path: PATH }, status, reason });
  };

test.each([
  ["the object belongs to no guest", at(theirs), {}],
  ["no guest has the id", at(theirs, { vmid: 200 }), { vmId: 100 }],
  [
    "the guest has just gone",
    at(refusing(500, "Configuration file 'nodes/pve1/qemu-server/100.conf' does not exist")),
    { vmId: 100 },
  ],
  ["the login may not look", at(refusing(403)), { vmId: 100 }],
  ["the guest's node is down", at(refusing(595)), { vmId: 100 }],
])("what is known stays where %s", async (_, context, values) => {
  expect(await guestAsOwner(context, values, "known")).toEqual({ evidence: "known" });
});

test("any other failure is an error", () =>
  expect(guestAsOwner(at(refusing(500)), { vmId: 100 }, "known")).rejects.toThrow("(500)"));
