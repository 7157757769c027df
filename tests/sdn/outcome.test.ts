import { networkOf } from "../../simulator/network";
import { declare, ref, useStack } from "../support/stack";

const failed = (run: Promise<unknown>) =>
  run.then(
    () => [],
    ({ message }) => [...message.matchAll(/^(\w+): /gm)].map(([, name]) => name),
  );

describe.each([9, 8] as const)("on PVE %d", (pve) => {
  const context = useStack({ nodes: 2, pve });
  const network = (node = "pve1") => networkOf(context().sim.cluster, node);

  describe("SNAT for IPv6, on nodes without an IPv6 route", () => {
    const vnet = ref("web", "name");
    const working = (more = {}) => ({
      lab: declare("sdn:SimpleZone", more),
      web: declare("sdn:Vnet", { zone: ref("lab", "name") }),
      four: declare("sdn:Subnet", { vnet, cidr: "198.51.100.0/24", gateway: "198.51.100.1", snat: true }),
    });
    const six = (snat) => ({ six: declare("sdn:Subnet", { vnet, cidr: "fd00::/64", gateway: "fd00::1", snat }) });

    test("fails the subnet that has it, at every up", async () => {
      const { stack } = context();
      await stack.apply(working());
      await expect(stack.apply({ ...working(), ...six(true) })).rejects.toThrow(
        /^six: The vnet web is missing on pve1[^]*default IPv6 route/,
      );
      expect(await failed(stack.apply({ ...working({ mtu: 1400 }), ...six(true) }))).toEqual(["six"]);
    });

    test.each([
      ["snat", six(false)],
      ["the subnet", {}],
    ])("is mended by taking %s out, though other resources changed meanwhile", async (_, rest) => {
      const { stack } = context();
      expect(await failed(stack.apply({ ...working(), ...six(true) }))).toEqual(["six"]);
      await failed(stack.apply({ ...working({ mtu: 1400 }), ...six(true) }));
      expect(network().active).not.toContain("web");
      await stack.up({ ...working({ mtu: 1300 }), ...rest });
      expect(network().active).toContain("web");
    });

    test("is mended where an earlier release left the zone owing an apply", async () => {
      const { stack } = context();
      await failed(stack.apply({ ...working(), ...six(true) }));
      Object.assign(stack.state.lab.state.__ledger, { memo: { "@unapplied": "1" }, owed: ["unfinished"] });
      await stack.up({ ...working(), ...six(false) });
      expect(network().active).toContain("web");
    });
  });

  test("a vnet that a node lacks fails, although no log names it", async () => {
    const { stack } = context();
    const lab = declare("sdn:SimpleZone");
    await stack.apply({ lab });
    network("pve2").sourcesSdn = false;
    await expect(stack.apply({ lab, web: declare("sdn:Vnet", { zone: "lab" }) })).rejects.toThrow(
      /^web: The vnet web is missing on pve2/,
    );
    network("pve2").sourcesSdn = true;
    await stack.up();
  });

  test("EVPN fails where a node of its zone lacks FRR, and works without that node", async () => {
    const { stack } = context();
    network("pve2").hasFrr = false;
    const program = (nodes) => ({
      evpn1: declare("sdn:EvpnController", { asn: 65000, peers: ["192.0.2.10", "192.0.2.11"] }),
      routed: declare("sdn:EvpnZone", { controller: ref("evpn1", "name"), vrfVxlan: 10000, nodes }),
    });
    await expect(stack.apply(program(undefined))).rejects.toThrow(/^routed: pve2 routes nothing by FRR.*apt install/);
    await stack.up(program(["pve1"]));
    const edge = declare("sdn:BgpController", { node: "pve2", asn: 65001, peers: ["192.0.2.1"] });
    expect(await failed(stack.apply({ ...program(["pve1"]), edge }))).toEqual(["edge"]);
    await stack.up(program(["pve1"]));
  });

  test("DHCP without dnsmasq fails, and what it held up does not keep its zone from being deleted", async () => {
    const { stack } = context();
    network().hasDnsmasq = false;
    const other = declare("sdn:SimpleZone");
    const program = { lab: declare("sdn:SimpleZone", { ipam: "pve", dhcp: "dnsmasq" }), other };
    await expect(stack.apply(program)).rejects.toThrow(/lab: pve1 cannot reload .* lacks dnsmasq/);
    expect(await failed(stack.apply(program))).toEqual(["lab"]);
    await stack.up({ other });
  });
});
