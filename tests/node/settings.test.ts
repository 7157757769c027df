import { settingsOf } from "../../simulator/node";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";

const sim = useSimulator();
const one = (type, inputs) => ({ it: declare(`node:${type}`, { node: "pve1", ...inputs }) });

test("hosts entries leave comments and other people's lines alone, then and on delete", async () => {
  const settings = settingsOf(sim().cluster, "pve1");
  const original = "# Kept\n192.0.2.10\tpve1.lab.test  pve1\n\n::1 ip6-localhost\n";
  settings.hosts = original;
  const stack = new Stack(sim());
  await stack.up(one("Hosts", { entries: { "192.0.2.20": ["nas"] } }));
  settings.hosts += "192.0.2.30 theirs\n";
  await stack.destroy();
  expect(settings.hosts).toBe(`${original}192.0.2.30 theirs\n`);
});

test("deleting DNS settings puts back what was declared, and keeps what changed by hand", async () => {
  const stack = new Stack(sim());
  await stack.up(one("Dns", { servers: ["192.0.2.53"] }));
  await sim().api.put("/nodes/pve1/dns", { search: "by.hand", dns1: "192.0.2.53" });
  await stack.destroy();
  expect(await sim().api.get("/nodes/pve1/dns")).toEqual({ search: "by.hand", dns1: "127.0.0.1" });
});

test.each([
  ["Hosts", { entries: { "192.0.2.10": ["other"] } }, "would leave no address for the name pve1"],
  ["Hosts", { entries: { nas: ["192.0.2.20"] } }, "IP addresses"],
  ["Hosts", { entries: { "192.0.2.20": ["nas\n192.0.2.66 bank"] } }, "a host name"],
  ["Dns", { servers: ["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"] }, "at most three"],
  ["Time", { timeZone: "europe/vienna" }, "a time zone such as"],
  ["Options", { wakeOnLan: { interface: "vmbr0" } }, "needs a macAddress"],
  ["AptRepository", { handle: "free", enabled: true }, "It has: enterprise,"],
  ["AptRepository", { file: "/etc/apt/nope.list", index: 0, enabled: true }, "The entries are:"],
])("the preview refuses %s %j", async (type, inputs, complaint) => {
  await expect(new Stack(sim()).preview(one(type, inputs))).rejects.toThrow(complaint);
});

test("getPciDevices filters by vendor and class, and gives what a mapping needs", async () => {
  const find = async (args) => (await new Stack(sim()).invoke("getPciDevices", { node: "pve1", ...args })).devices;
  expect(await find({})).toHaveLength(3);
  expect(await find({ deviceId: "10de" })).toEqual([]);
  expect(await find({ classCode: "06" })).toMatchObject([{ address: "0000:00:00.0" }]);
  expect(await find({ deviceId: "0x8086:0x3E92" })).toMatchObject([
    { address: "0000:00:02.0", deviceId: "8086:3e92", subsystemId: "8086:0001", iommuGroup: 1, mediated: true },
  ]);
});
