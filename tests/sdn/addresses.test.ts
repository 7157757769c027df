import { Stack, declare, useStack } from "../support/stack";

const context = useStack();
const IPS = "/cluster/sdn/vnets/web/ips";
const mac = (index) => `BC:24:11:00:00:${String(index).padStart(2, "0")}`;
const address = (index, more = {}) => declare("sdn:Address", { vnet: "web", macAddress: mac(index), ...more });
const held = async () =>
  (await context().sim.api.get("/cluster/sdn/ipams/pve/status")).filter((entry) => entry.mac).map(({ ip }) => ip);

beforeEach(async () => {
  const { api } = context().sim;
  const subnet = (more) => api.post("/cluster/sdn/vnets/web/subnets", { type: "subnet", ...more });
  await api.post("/cluster/sdn/zones", { zone: "lab", type: "simple", ipam: "pve", dhcp: "dnsmasq" });
  await api.post("/cluster/sdn/vnets", { vnet: "web", zone: "lab" });
  await subnet({ subnet: "fd00::/64", gateway: "fd00::1" });
  await subnet({ subnet: "203.0.113.0/24", "dhcp-range": "start-address=203.0.113.10,end-address=203.0.113.17" });
  await api.put("/cluster/sdn");
});

test("two stacks that allocate at once share no address, and a full range says so", async () => {
  const { stack, sim } = context();
  const four = (from) => Object.fromEntries([0, 1, 2, 3].map((index) => [`a${index}`, address(from + index)]));
  await Promise.all([stack.apply(four(10)), new Stack(sim).apply(four(20))]);
  expect(new Set(await held()).size).toBe(8);
  await expect(new Stack(sim).apply({ late: address(30) })).rejects.toThrow("No address is free in 203.0.113.0/24");
});

test("subnet chooses IPv6, and declaring the address that it got changes nothing", async () => {
  const { stack } = context();
  await stack.up({ six: address(1, { subnet: "fd00::/64" }), four: address(1) });
  expect(stack.outputs("six")).toMatchObject({ cidr: "fd00::2/64", gateway: "fd00::1" });
  const program = {
    six: address(1, { subnet: "fd00::/64", ip: "FD00:0::2" }),
    four: address(1, { ip: "203.0.113.10" }),
  };
  expect((await stack.up(program)).steps).toEqual({});
});

test.each(["lost-before", "lost-after"] as const)("a reply that is %s reserves one address", async (kind) => {
  const { stack, sim } = context();
  sim.faults.inject({ kind, match: /^POST .*ips$/ });
  await stack.up({ one: address(1) });
  expect(await held()).toEqual(["203.0.113.10"]);
});

test("an address that someone else holds is neither taken, adopted nor released", async () => {
  const { stack, sim } = context();
  const entry = { zone: "lab", ip: "203.0.113.10" };
  await stack.apply({ one: address(1) });
  await expect(new Stack(sim).apply({ again: address(1) })).rejects.toThrow('import: "web/203.0.113.10"');
  await expect(new Stack(sim).apply({ other: address(2, { ip: entry.ip }) })).rejects.toThrow(`in use by ${mac(1)}`);

  await sim.api.delete(IPS, entry);
  await sim.api.post(IPS, { ...entry, mac: mac(9) });
  expect((await stack.fork().refresh()).steps).toMatchObject({ one: { op: "delete" } });
  await stack.destroy();
  expect(await held()).toEqual([entry.ip]);
});

test("a zone whose addresses PVE does not list is refused, and is no proof that an address is gone", async () => {
  const { stack, sim } = context();
  await stack.apply({ one: address(1) });
  await sim.api.put("/cluster/sdn/zones/lab", { delete: "dhcp" });
  await sim.api.put("/cluster/sdn");
  expect(await stack.refresh()).toMatchObject({
    steps: {},
    warnings: [expect.stringContaining("taken to be as it was")],
  });
  await expect(new Stack(sim).apply({ two: address(2) })).rejects.toThrow('only while it has ipam: "pve" and dhcp');
  await stack.destroy();
  await sim.api.delete("/cluster/sdn/vnets/web/subnets/lab-203.0.113.0-24");

  const planned = {
    plain: declare("sdn:SimpleZone"),
    v: declare("sdn:Vnet", { name: "db", zone: "plain" }, { dependsOn: ["plain"] }),
  };
  const inIt = declare("sdn:Address", { vnet: "db", macAddress: mac(3) }, { dependsOn: ["v"] });
  await expect(new Stack(sim).preview({ ...planned, inIt })).rejects.toThrow("vnet is in a zone that will not do");
});
