import { addNic, networkOf } from "../../simulator/network";
import { tokenWith } from "../access/logins";
import { declare, ref, useStack } from "../support/stack";
import { bridge, justBefore, stageBridge } from "./support";

const context = useStack();
const node = "pve1";
const network = () => networkOf(context().sim.cluster, node);
const mtus = (...names) => names.map((name) => Number(network().applied.get(name).mtu));

describe("lowering an MTU", () => {
  const stacked = (mtu, bond = {}) => ({
    bond0: declare("network:Bond", { node, members: ["eno2"], mtu, ...bond }),
    storage: declare("network:Vlan", { node, parent: ref("bond0", "name"), tag: 30, mtu }),
    vmbr2: bridge({ ports: [ref("bond0", "name")], mtu, ipv4: "198.51.100.10/24" }),
    vmbr3: bridge({ ports: [ref("storage", "name")], mtu }),
  });

  test.each([1500, 4000])("to %d takes along what rests on it and its cards, as the preview says", async (mtu) => {
    const { stack, sim } = context();
    await sim.api.put("/nodes/pve1/network/eno2", { type: "eth", mtu: 9000 });
    await sim.api.put("/nodes/pve1/network");
    await stack.apply(stacked(9000));
    network().reloads = 0;
    const { preview } = await stack.up(stacked(mtu));
    expect(preview.warnings).toContainEqual(expect.stringMatching(/^bond0: mtu also lowers the MTU of eno2, .*vmbr3/));
    expect(mtus("eno2", "bond0", "storage", "vmbr2", "vmbr3")).toEqual(Array(5).fill(mtu));
    expect([network().applied.get("vmbr2").cidr, network().reloads]).toEqual(["198.51.100.10/24", 1]);
  });

  test("works for Open vSwitch, where a bridge limits its members", async () => {
    const { stack, sim } = context();
    addNic(sim.cluster, "eno3");
    const member = (mtu) => ({ node, bridge: ref("vmbr3", "name"), mtu });
    const program = (mtu) => ({
      vmbr3: declare("network:OvsBridge", { node, mtu }),
      bond1: declare("network:OvsBond", { ...member(mtu), members: ["eno2", "eno3"] }),
      storage: declare("network:OvsPort", member(mtu)),
    });
    await stack.apply(program(9000));
    await stack.up(program(1500));
    expect(mtus("vmbr3", "bond1", "storage")).toEqual([1500, 1500, 1500]);
  });

  test("changes nothing if it cannot be finished", async () => {
    const { stack } = context();
    await stack.apply(stacked(9000));
    network().applied.get("vmbr3").method = "dhcp";
    await expect(stack.apply(stacked(1500))).rejects.toThrow("would take vmbr3 off DHCP");
    expect([network().staged, ...mtus("bond0", "vmbr2")]).toEqual([undefined, 9000, 9000]);
  });
});

test("a link that ifreload fails on fails alone, and is mended by taking it out", async () => {
  const { stack } = context();
  network().reloadFault = { log: "vmbr2 : error: vmbr2: Address already in use", links: ["vmbr2"] };
  const { message } = await stack.apply({ vmbr2: bridge(), vmbr3: bridge(), vmbr4: bridge() }).catch((error) => error);
  expect(message.match(/^vmbr\d(?=: )/gm)).toEqual(["vmbr2"]);
  network().reloadFault = undefined;
  expect(Object.keys((await stack.up({ vmbr3: bridge(), vmbr4: bridge() })).steps)).toEqual(["vmbr2"]);
});

describe("a login from which PVE hides the bridges", () => {
  beforeEach(async () => {
    const { stack, sim } = context();
    stack.config = { apiToken: await tokenWith(sim, { "/": ["Sys.Audit", "Sys.Modify"] }) };
  });

  test("is warned of a change to the API's bridge, and cannot delete it", async () => {
    const { stack } = context();
    const imported = (inputs) => ({ vmbr0: bridge(inputs, { import: "pve1/vmbr0" }) });
    expect((await stack.preview(imported({ vlanAware: true }))).warnings).toEqual([
      expect.stringContaining("vmbr0 carries the API"),
    ]);
    expect((await stack.preview({ vmbr2: bridge() })).warnings).toEqual([expect.stringContaining("SDN.Audit")]);
    await stack.apply(imported({}));
    await expect(stack.destroy()).rejects.toThrow("would cut the node off");
  });

  test("makes, changes and deletes bridges, and leaves nothing staged", async () => {
    const { stack } = context();
    const program = (ipv4) => ({
      vmbr2: bridge({ ipv4 }),
      vmbr3: declare("network:OvsBridge", { node, ports: ["eno2"] }),
    });
    await stack.up(program("198.51.100.10/24"));
    await stack.up(program("198.51.100.11/24"));
    await stack.destroy();
    expect([network().staged, [...network().applied.keys()].sort()]).toEqual([
      undefined,
      ["eno1", "eno2", "vmbr0", "vmbr1"],
    ]);
  });

  test("does not apply someone else's new bridge", async () => {
    const { stack, sim } = context();
    justBefore(sim, /^POST .*network$/, () => stageBridge(sim, node, "vmbr9"));
    await expect(stack.apply({ vmbr2: bridge() })).rejects.toThrow("Someone else edited vmbr9");
  });
});
