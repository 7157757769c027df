import { networkOf } from "../../simulator/network";
import { sdnOf } from "../../simulator/sdn";
import { useSimulator } from "../support/simulator";
import { Stack, declare, ref } from "../support/stack";
import { bridge, justBefore, stageBridge } from "../network/support";

const lab = declare("sdn:SimpleZone");
const vnet = (inputs = {}) => declare("sdn:Vnet", { zone: ref("lab", "name"), ...inputs });

describe.each([9, 8] as const)("on PVE %d", (pve) => {
  const sim = useSimulator({ nodes: 2, pve });
  const sdn = () => sdnOf(sim().cluster);
  let stack: Stack;
  beforeEach(() => {
    stack = new Stack(sim());
  });
  afterEach(() => expect(sdn().lockToken).toBeUndefined());

  test("extending a VXLAN zone to a second node takes one apply, and the order of peers is no diff", async () => {
    const overlay = (nodes, peers) => ({ overlay: declare("sdn:VxlanZone", { nodes, peers }) });
    await stack.apply(overlay(["pve1"], ["192.0.2.10"]));
    await stack.up(overlay(["pve2", "pve1"], ["192.0.2.11", "192.0.2.10"]));
    expect(sdn().running.zones.get("overlay")).toMatchObject({ nodes: "pve1,pve2", peers: "192.0.2.11,192.0.2.10" });
    expect(sdn().applies).toBe(2);
    expect((await stack.preview(overlay(["pve1", "pve2"], ["192.0.2.10", "192.0.2.11"]))).steps).toEqual({});
  });

  test("twelve vnets share few applies, beside this run's own bridges", async () => {
    const vnets = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`net${index}`, vnet()]));
    await stack.apply({ lab, ...vnets, vmbr2: bridge(), vmbr3: bridge({ node: "pve2" }, { dependsOn: ["lab"] }) });
    expect([...networkOf(sim().cluster, "pve2").active]).toEqual(
      expect.arrayContaining([...Object.keys(vnets), "vmbr3"]),
    );
    expect(sdn().applies).toBeLessThanOrEqual(3);
  });

  test("someone else's staged zone or subnet is shown, and neither applied nor discarded", async () => {
    await stack.apply({ lab, web: vnet() });
    await sim().api.post("/cluster/sdn/zones", { zone: "theirs", type: "simple" });
    await sim().api.post("/cluster/sdn/vnets/web/subnets", { subnet: "203.0.113.0/24", type: "subnet" });
    const program = { lab, web: vnet({ alias: "Web" }) };
    const shown = "zone theirs: new\n  subnet web/203.0.113.0/24: new";
    expect((await stack.preview(program)).warnings).toEqual([expect.stringContaining(shown)]);
    await expect(stack.apply(program)).rejects.toThrow(shown);
    expect([sdn().staged.zones.has("theirs"), sdn().running.zones.has("theirs")]).toEqual([true, false]);
    expect(sdn().staged.vnets.get("web").alias).toBeUndefined();
  });

  test("a node's staged network edits stop an apply, which would take them along", async () => {
    await sim().api.post("/nodes/pve2/network", { iface: "vmbr9", type: "bridge" });
    await expect(stack.apply({ lab })).rejects.toThrow(/pve2 has staged network changes[^]*vmbr9/);
    expect([sdn().applies, sdn().staged.zones.size]).toEqual([0, 0]);
  });

  test("so do those that arrive while ours are being staged", async () => {
    justBefore(sim(), /^POST .*zones$/, () => stageBridge(sim(), "pve2", "vmbr9"));
    await expect(stack.apply({ lab })).rejects.toThrow(pve === 9 ? "pve2 has staged" : "zone lab are still staged");
    // PVE 8 cannot roll back, so the zone stays staged and goes into state.
    const left = pve === 9 ? [] : ["lab"];
    expect([sdn().applies, [...sdn().staged.zones.keys()], Object.keys(stack.state)]).toEqual([0, left, left]);
  });

  test("a staged deletion is no proof that a vnet is gone", async () => {
    await stack.apply({ lab, web: vnet() });
    await sim().api.delete("/cluster/sdn/vnets/web");
    expect((await stack.refresh()).steps).toEqual({});
  });

  test("a failure on one node is reported with its log although the task says OK, and is tried again", async () => {
    const second = networkOf(sim().cluster, "pve2");
    second.reloadFault = { log: "lab : error: lab: netlink: operation failed" };
    await expect(stack.apply({ lab })).rejects.toThrow(/network of pve2 failed[^]*netlink: operation failed/);
    expect(
      sim()
        .cluster.tasks.all()
        .find(({ identity }) => identity.type === "reloadnetworkall").exitstatus,
    ).toBe("OK");
    second.reloadFault = undefined;
    await stack.up();
    expect(sdn().applies).toBe(2);
  });

  test("a vnet that a node cannot set up fails, and does not fail later changes", async () => {
    const broken = { lab: declare("sdn:VlanZone", { bridge: "vmbr7" }), web: vnet({ tag: 20 }) };
    await expect(stack.apply(broken)).rejects.toThrow(/vnet web is missing on pve1.*can't find bridge vmbr7/);
    const { warnings } = await new Stack(sim()).apply({ other: lab });
    expect(warnings).toContainEqual(expect.stringMatching(/Not caused by this resource.*can't find bridge vmbr7/));
  });

  test("an edit that PVE refuses applies nothing", async () => {
    await expect(stack.apply({ lab, web: vnet({ tag: 5 }) })).rejects.toThrow("vlan tag is not allowed on simple zone");
    expect(sdn().applies).toBe(1);
  });

  test("an offline node is named in a warning", async () => {
    sim().cluster.node("pve2").online = false;
    expect((await stack.apply({ lab })).warnings).toEqual([expect.stringContaining("SDN was not applied on pve2")]);
  });
});

describe("PVE 9's lock", () => {
  const sim = useSimulator();
  const sdn = () => sdnOf(sim().cluster);

  test("is waited for, and never taken from its holder", async () => {
    const token = await sim().api.post("/cluster/sdn/lock");
    await expect(new Stack(sim()).apply({ lab })).rejects.toThrow(/someone else's lock.*pvesh delete/);
    expect(sdn().lockToken).toBe(token);

    const stack = new Stack(sim());
    stack.onStatus = (message) => message.includes("lock") && (sdn().lockToken = undefined);
    await stack.up({ lab });
  });

  test.each([/^POST .*lock$/, /^POST .*zones$/, /^PUT \/cluster\/sdn$/])(
    "is released after a lost reply to %s",
    async (match) => {
      const fault = sim().faults.inject({ kind: "lost-after", match });
      await new Stack(sim()).up({ lab });
      expect([fault.struck, sdn().lockToken, sdn().running.zones.has("lab")]).toEqual([1, undefined, true]);
    },
  );

  test("is released when the run is cancelled under it", async () => {
    const stack = new Stack(sim());
    stack.onStatus = (_, run) => justBefore(sim(), /^POST .*vnets$/, () => run.provider.cancel());
    await expect(stack.apply({ lab, web: vnet() })).rejects.toThrow();
    expect([sdn().lockToken, sdn().staged]).toEqual([undefined, sdn().running]);
    expect(Object.keys(stack.state)).toEqual(["lab", "web"]);
  });

  test("does not let a staged fabric, which it overlooks, be applied or rolled back", async () => {
    await sim().api.post("/cluster/sdn/fabrics/fabric", {
      id: "mesh",
      protocol: "openfabric",
      ip_prefix: "203.0.113.0/24",
    });
    await expect(new Stack(sim()).apply({ lab })).rejects.toThrow("fabric mesh: new");
    expect([sdn().lockToken, sdn().staged.fabrics.size, sdn().running.fabrics.size]).toEqual([undefined, 1, 0]);
  });
});

describe("the preview", () => {
  const sim = useSimulator({ pve: 8 });
  const refusal = (declaration) => expect(new Stack(sim()).preview({ lab: declaration })).rejects;

  test("names the version that a feature needs", async () => {
    const needs = "needs PVE 9.0 or later, and the cluster runs 8.4";
    await refusal(declare("sdn:Fabric", { protocol: "ospf", area: "0", ipv4Prefix: "203.0.113.0/24" })).toThrow(needs);
    await refusal(declare("sdn:FabricNode", { fabric: "mesh", node: "pve1" })).toThrow(needs);
    await refusal(declare("sdn:VxlanZone", { fabric: "mesh" })).toThrow(`fabric ${needs}`);
    await refusal(declare("node:Options", { node: "pve1", location: { latitude: 1, longitude: 2 } })).toThrow(
      "needs PVE 9.2",
    );
    expect(await new Stack(sim()).invoke("sdn:getFabrics")).toEqual({ fabrics: [] });
  });

  test("refuses bad input", async () => {
    await refusal(declare("sdn:SimpleZone", { name: "far-too-long" })).toThrow("name must be a name of 2 to 8");
    await refusal(declare("sdn:SimpleZone", { dnsZone: "example.com" })).toThrow("dnsZone needs a server in dns");
    await refusal(declare("sdn:VxlanZone")).toThrow("peers or fabric must be given");
    await refusal(declare("sdn:Subnet", { vnet: "web", cidr: "203.0.113.0/24", gateway: "192.0.2.1" })).toThrow(
      "lies outside",
    );
    await refusal(declare("sdn:Ipam", { type: "phpipam", url: "https://example.com", token: "x" })).toThrow(
      "section is required",
    );
  });
});
