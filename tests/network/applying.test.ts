import { networkOf } from "../../simulator/network";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";
import { bridge, justBefore, manyVlans, stageBridge } from "./support";

const sim = useSimulator({ nodes: 3 });
const network = (node = "pve1") => networkOf(sim().cluster, node);
let stack: Stack;
beforeEach(() => {
  stack = new Stack(sim());
});

describe("reloads", () => {
  test("thirteen VLANs and thirteen bridges on each of three nodes share a handful, on destroy too", async () => {
    const nodes = ["pve1", "pve2", "pve3"];
    await stack.apply(manyVlans(nodes));
    for (const node of nodes) {
      expect([...network(node).active].filter((name) => /^(vmbr\d\d|bond0\.)/.test(name))).toHaveLength(26);
      expect(network(node).reloads).toBeLessThanOrEqual(6);
      network(node).reloads = 0;
    }
    await stack.destroy();
    for (const node of nodes) {
      expect([...network(node).active].sort()).toEqual(["eno1", "eno2", "vmbr0", "vmbr1"]);
      expect(network(node).reloads).toBeLessThanOrEqual(6);
    }
  });

  test("with apply: false there is none, and the edits stay staged", async () => {
    await stack.up({ vmbr2: bridge({ apply: false }), vmbr3: bridge({ apply: false }) });
    expect([network().reloads, network().applied.has("vmbr2"), network().staged.has("vmbr3")]).toEqual([
      0,
      false,
      true,
    ]);
    await stack.destroy();
    expect([network().reloads, network().staged.has("vmbr3")]).toEqual([0, false]);
  });

  test("an edit that PVE refuses fails alone", async () => {
    const program = { vmbr2: bridge({ ports: ["nope0"] }), vmbr3: bridge() };
    await expect(stack.apply(program)).rejects.toThrow(/^vmbr2: .*unable to find bridge port 'nope0'/);
    expect(Object.keys(stack.state)).toEqual(["vmbr3"]);
    expect([network().active.has("vmbr3"), network().staged]).toEqual([true, undefined]);
  });

  test("a port moves from one bridge to another in one run, whichever edit comes first", async () => {
    await stack.apply({ vmbr2: bridge(), vmbr3: bridge({ ports: ["eno2"] }) });
    await stack.up({ vmbr2: bridge({ ports: ["eno2"] }), vmbr3: bridge({ ports: [] }) });
    expect(["vmbr2", "vmbr3"].map((name) => network().applied.get(name).bridge_ports)).toEqual(["eno2", ""]);
  });

  test.each([/^POST .*network$/, /^PUT .*network$/])("a lost reply to %s still ends applied", async (match) => {
    for (const [name, kind] of [
      ["vmbr2", "lost-before"],
      ["vmbr3", "lost-after"],
    ] as const) {
      const fault = sim().faults.inject({ kind, match });
      await new Stack(sim()).up({ [name]: bridge() });
      expect([fault.struck, network().active.has(name), network().staged]).toEqual([1, true, undefined]);
    }
  });

  test("a cancelled run leaves nothing staged", async () => {
    stack.onStatus = (_, run) => justBefore(sim(), /^POST .*network$/, () => run.provider.cancel());
    await expect(stack.apply(manyVlans(["pve1"]))).rejects.toThrow();
    await sim().cluster.tasks.idle();
    expect(network().staged).toBeUndefined();
    expect(Object.keys(stack.state)).toHaveLength(network().applied.size - 4);
  });
});

describe("someone else's staged edits", () => {
  test("are shown in the preview, stop the run, and stay staged", async () => {
    await sim().api.post("/nodes/pve1/network", { iface: "vmbr9", type: "bridge" });
    const shown = /pve1 has staged network changes[^]*\+iface vmbr9 inet manual[^]*Apply or revert/;
    expect((await stack.preview({ vmbr2: bridge() })).warnings).toEqual([expect.stringMatching(shown)]);
    await expect(stack.apply({ vmbr2: bridge() })).rejects.toThrow(shown);
    expect(stack.writes()).toEqual([]);
  });

  test("that arrive among ours are neither applied nor discarded", async () => {
    justBefore(sim(), /^POST .*network$/, () => stageBridge(sim(), "pve1", "vmbr9"));
    await expect(stack.apply({ vmbr2: bridge() })).rejects.toThrow("Someone else edited vmbr9 on pve1");
    expect([network().reloads, network().staged.has("vmbr9")]).toEqual([0, true]);
    await sim().api.put("/nodes/pve1/network");
    await stack.up();
  });

  test("that delete our bridge are no proof that it is gone", async () => {
    await stack.apply({ vmbr2: bridge() });
    await sim().api.delete("/nodes/pve1/network/vmbr2");
    await expect(stack.refresh()).rejects.toThrow("vmbr2 still exists on pve1, but its deletion is among the staged");
    await expect(stack.destroy()).rejects.toThrow("still exists");
    expect(Object.keys(stack.state)).toEqual(["vmbr2"]);
  });
});

describe.each([true, false])("a failed reload whose task ends with OK: %s", (endsOk) => {
  const log = "vmbr2 : error: vmbr2: Address already in use";

  test("is reported with its log, and the next up applies again", async () => {
    network().reloadFault = { log, endsOk };
    await expect(stack.apply({ vmbr2: bridge() })).rejects.toThrow(log);
    network().reloadFault = undefined;
    await stack.refresh();
    expect((await stack.up()).steps).toMatchObject({ vmbr2: { op: "update" } });
    expect([network().active.has("vmbr2"), network().reloads]).toEqual([true, 2]);
  });

  test("fails a destroy too", async () => {
    await stack.apply({ vmbr2: bridge() });
    network().reloadFault = { log, endsOk };
    await expect(stack.destroy()).rejects.toThrow(log);
  });
});

describe("addresses", () => {
  const imported = (inputs) => ({ vmbr0: bridge(inputs, { import: "pve1/vmbr0" }) });

  test("an update keeps those that it does not mention", async () => {
    await stack.apply({ vmbr2: bridge() });
    const addresses = { cidr: "198.51.100.10/24", cidr6: "fd00::10/64", gateway6: "fd00::1" };
    await sim().api.put("/nodes/pve1/network/vmbr2", { type: "bridge", ...addresses });
    await sim().api.put("/nodes/pve1/network");
    await stack.up({ vmbr2: bridge({ comment: "only this" }) });
    expect(network().applied.get("vmbr2")).toMatchObject({ ...addresses, method: "static", method6: "static" });
  });

  test("an interface on DHCP is not updated, as PVE would turn that off", async () => {
    network().applied.get("vmbr1").method = "dhcp";
    const program = { vmbr1: bridge({ mtu: 1400 }, { import: "pve1/vmbr1" }) };
    await expect(stack.preview(program)).rejects.toThrow('ipv4 comes from "dhcp" now');
  });

  test("a second address, which PVE's rewrite of the file would lose, stops the run", async () => {
    network().unparsedAddresses.set("vmbr0", "192.0.2.99/24");
    await expect(stack.apply({ vmbr2: bridge() })).rejects.toThrow("PVE would drop 192.0.2.99");
    expect([network().reloads, network().staged, stack.state]).toEqual([0, undefined, {}]);
  });

  test("a change to the interface that carries the API warns in the preview, and no other does", async () => {
    const warnings = async (program) => (await stack.preview(program)).warnings;
    expect(await warnings(imported({ vlanAware: true }))).toEqual([
      expect.stringContaining("vmbr0 carries the API of pve1 (192.0.2.10)"),
    ]);
    expect(await warnings({ bond0: declare("network:Bond", { node: "pve1", members: ["eno1"] }) })).toEqual([
      expect.stringContaining("eno1 carries the API"),
    ]);
    expect(await warnings({ ...imported({ comment: "Uplink" }), vmbr2: bridge({ ports: ["eno2"] }) })).toEqual([]);
  });

  test("the interface that carries the API is not deleted", async () => {
    await stack.apply(imported({}));
    await expect(stack.destroy()).rejects.toThrow(/would cut the node off.*retainOnDelete/);
    expect(stack.writes()).toEqual([]);
  });
});

test("an Open vSwitch bridge is not deleted with someone else's port in it", async () => {
  await stack.apply({ vmbr3: declare("network:OvsBridge", { node: "pve1" }) });
  await sim().api.post("/nodes/pve1/network", { iface: "theirs", type: "OVSIntPort", ovs_bridge: "vmbr3" });
  await sim().api.put("/nodes/pve1/network");
  await expect(stack.destroy()).rejects.toThrow("vmbr3 still has theirs");
});

test("each kind lists only its own interfaces, and imports no other", async () => {
  const { bridges } = await stack.invoke("network:getBridges");
  expect(bridges.map(({ node, name }) => `${node}/${name}`).slice(0, 3)).toEqual([
    "pve1/vmbr0",
    "pve1/vmbr1",
    "pve2/vmbr0",
  ]);
  await expect(stack.import("network:Bridge", "card", "pve1/eno2")).rejects.toThrow("has the type eth, not bridge");
});

test("bad input is refused in the preview", async () => {
  const node = "pve1";
  const { message } = await stack
    .preview({
      "my-bridge": bridge(),
      vmbr4: bridge({ ipv6: "2001:db8::10/64" }),
      vmbr2: bridge({ vlans: ["10"], gateway6: "2001:db8::1" }),
      vmbr3: bridge({ vlanAware: true, vlans: ["20-10"], ipv4: "198.51.100.1" }),
      bond0: declare("network:Bond", { node, members: ["eno2"], primary: "eno3", hashPolicy: "layer2" }),
      "eno2.10": declare("network:Vlan", { node, tag: 11 }),
      custom: declare("network:Vlan", { node }),
      enp9: declare("network:OvsPort", { node, bridge: "vmbr3", options: ["tag=5"] }),
    })
    .catch((error) => error);
  for (const complaint of [
    /my-bridge: name must be a name of 2 to 15/,
    /vlans needs vlanAware/,
    /ipv6 must be a global, unique local or link-local address .* "fd00::10\/64"/,
    /gateway6 needs an address in ipv6/,
    /vlans item 0 must be a tag from 2 to 4094/,
    /ipv4 must be an address with its prefix length/,
    /primary needs mode "active-backup"/,
    /hashPolicy needs mode/,
    /tag is 11, but the name eno2.10 implies 10/,
    /parent is required/,
    /does not take for a network card/,
    /options item 0 must be/,
  ]) {
    expect(message).toMatch(complaint);
  }
});
