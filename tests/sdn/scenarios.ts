import { networkOf } from "../../simulator/network";
import { sdnOf } from "../../simulator/sdn";
import type { Scenario } from "../support/scenario";
import { declare, ref, secret } from "../support/stack";

const running = ({ cluster }, kind) => Object.fromEntries(sdnOf(cluster).running[kind]);
const peers = ["192.0.2.11", "192.0.2.10"];

function expectNothingLeft({ cluster }) {
  const { staged, running, lockToken } = sdnOf(cluster);
  expect([staged, running].flatMap(Object.values).flatMap((sections) => [...sections.keys()])).toEqual([]);
  expect(lockToken).toBeUndefined();
}

const services = {
  netbox: declare("sdn:Ipam", { type: "netbox", url: "https://netbox.example.com/api", token: "netbox-token" }),
  pdns: declare("sdn:Dns", { url: "https://dns.example.com/api", key: secret("dns-key"), ttl: "1h" }),
};
const lab = { ipam: ref("netbox", "name"), dns: ref("pdns", "name") };
const subnet = { vnet: ref("web", "name"), cidr: "198.51.100.0/24" };

const zones = (pve: 8 | 9): Scenario => ({
  name: `zones, vnets, subnets and controllers, on PVE ${pve}`,
  simulator: { pve, nodes: 2 },
  stages: [
    {
      program: {
        ...services,
        lab: declare("sdn:SimpleZone", {
          ...lab,
          dhcp: "dnsmasq",
          dnsZone: "a.example.com",
          nodes: ["pve2"],
          mtu: 1400,
        }),
        web: declare("sdn:Vnet", { zone: ref("lab", "name"), alias: "Web (public)", isolatePorts: true }),
        range: declare("sdn:Subnet", {
          ...subnet,
          gateway: "198.51.100.1",
          snat: true,
          dhcpRanges: [
            { start: "198.51.100.100", end: "198.51.100.109" },
            { start: "198.51.100.10", end: "198.51.100.19" },
          ],
        }),
      },
      check(simulator, stack) {
        expect(running(simulator, "subnets")["lab-198.51.100.0-24"]).toMatchObject({
          gateway: "198.51.100.1",
          snat: 1,
        });
        expect(networkOf(simulator.cluster, "pve2").active).toContain("web");
        expect(networkOf(simulator.cluster, "pve1").active).not.toContain("web");
        expect(stack.plainState()).not.toMatch(/netbox-token|dns-key/);
      },
    },
    {
      program: {
        ...services,
        lab: declare("sdn:SimpleZone", { ...lab, dnsZone: "b.example.com" }),
        web: declare("sdn:Vnet", { zone: ref("lab", "name") }),
        range: declare("sdn:Subnet", { ...subnet, gateway: "198.51.100.2" }),
        six: declare("sdn:Subnet", {
          ...subnet,
          cidr: "2001:db8::/64",
          dhcpRanges: [{ start: "2001:db8::10", end: "2001:db8::20" }],
        }),
        office: declare("sdn:VlanZone", { bridge: "vmbr0" }),
        tenant: declare("sdn:QinqZone", { bridge: "vmbr1", tag: 100, vlanProtocol: "802.1ad" }),
        overlay: declare("sdn:VxlanZone", { peers, vxlanPort: 4790 }),
        evpn1: declare("sdn:EvpnController", { asn: 4_200_000_000, peers }),
        edge: declare("sdn:BgpController", { node: "pve1", asn: 65001, peers: ["192.0.2.1"], ebgp: true }),
        isis: declare("sdn:IsisController", {
          node: "pve2",
          domain: "core",
          net: "49.0001.1920.0000.2011.00",
          interfaces: ["eno2", "vmbr1"],
        }),
        routed: declare("sdn:EvpnZone", {
          controller: ref("evpn1", "name"),
          vrfVxlan: 10000,
          exitNodes: ["pve2", "pve1"],
          importRouteTargets: ["65000:100"],
        }),
      },
      check(simulator, stack) {
        const all = running(simulator, "zones");
        expect(all.lab).toEqual({ zone: "lab", type: "simple", ipam: "netbox", dns: "pdns", dnszone: "b.example.com" });
        expect(all.routed).toMatchObject({ mac: stack.outputs("routed").macAddress, exitnodes: "pve1,pve2" });
        expect(running(simulator, "controllers")).toMatchObject({
          evpn1: { asn: 4_200_000_000 },
          edge: { ebgp: 1 },
          isis: { "isis-ifaces": "eno2,vmbr1" },
        });
        expect(running(simulator, "subnets")["lab-198.51.100.0-24"]["dhcp-range"]).toBeUndefined();
        expect(networkOf(simulator.cluster, "pve1").active).toContain("web");
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/sdn/zones/overlay", { peers: "192.0.2.10" });
    await api.put("/cluster/sdn/dns/pdns", { ttl: 60 });
    await api.put("/cluster/sdn");
    return { overlay: ["peers"], pdns: ["ttl"] };
  },
  afterDestroy: expectNothingLeft,
});

const member = { fabric: ref("mesh", "name"), node: "pve1" };

const addresses = (pve: 8 | 9): Scenario => {
  const vnet = ref("servers", "vnet");
  const program = (macAddress) => ({
    inner: declare("sdn:SimpleZone", { ipam: "pve", dhcp: "dnsmasq" }),
    backend: declare("sdn:Vnet", { zone: ref("inner", "name") }),
    servers: declare("sdn:Subnet", { vnet: ref("backend", "name"), cidr: "203.0.113.0/24", gateway: "203.0.113.1" }),
    next: declare("sdn:Address", { vnet, macAddress }),
    fixed: declare("sdn:Address", { vnet, macAddress: "bc:24:11:00:00:aa", ip: "203.0.113.50" }),
  });
  const stage = (mac) => ({
    program: program(mac),
    async check({ api }, stack) {
      expect(stack.outputs("next")).toMatchObject({
        ip: "203.0.113.2",
        cidr: "203.0.113.2/24",
        gateway: "203.0.113.1",
      });
      const entries = await api.get("/cluster/sdn/ipams/pve/status");
      expect(Object.fromEntries(entries.map((entry) => [entry.ip, entry.mac]))).toEqual({
        "203.0.113.2": mac,
        "203.0.113.50": "BC:24:11:00:00:AA",
      });
    },
  });
  return {
    name: `addresses, on PVE ${pve}`,
    simulator: { pve },
    stages: [stage("BC:24:11:00:00:01"), stage("BC:24:11:00:00:02")],
    afterDestroy: expectNothingLeft,
  };
};

function tunnels(later: boolean) {
  const fabric = ref("tunnels", "name");
  const end = (node, octet) =>
    declare("sdn:FabricNode", {
      fabric,
      node,
      endpoint: `192.0.2.${octet}`,
      interfaces: [{ name: "wg0", listenPort: 51820, ipv4: `10.8.0.${octet}/24` }],
      allowedIps: later ? [`10.9.${octet}.0/24`] : undefined,
    });
  const peer = (from, to, more) =>
    declare("sdn:FabricPeer", { fabric, node: ref(from, "node"), interface: "wg0", peer: ref(to, "node"), ...more });
  return {
    tunnels: declare("sdn:Fabric", { protocol: "wireguard", persistentKeepalive: later ? "0s" : "25s" }),
    one: end("pve1", 10),
    two: end("pve2", 11),
    branch: declare("sdn:FabricNode", {
      fabric,
      node: "branch",
      role: "external",
      endpoint: "vpn.example.com:51820",
      publicKey: `${(later ? "B" : "C").repeat(42)}A=`,
    }),
    there: peer("one", "two", { peerInterface: "wg0", skipRoutes: later || undefined }),
    back: peer("two", "one", { peerInterface: "wg0", endpoint: later ? undefined : "192.0.2.99" }),
    out: peer("one", "branch", {}),
    spine: declare("sdn:Fabric", {
      protocol: "bgp",
      ipv6Prefix: "fd00:1::/64",
      bfd: later,
      redistribute: later ? undefined : [{ source: "connected" }],
    }),
    leaf: declare("sdn:FabricNode", {
      fabric: ref("spine", "name"),
      node: "pve1",
      ipv6: "fd00:1::1",
      asn: later ? 4_200_000_001 : 65001,
      interfaces: [{ name: "wg0" }],
    }),
  };
}

let firstKey: string;
const wireGuardAndBgp: Scenario = {
  name: "WireGuard and BGP fabrics",
  simulator: { nodes: 2 },
  stages: [
    {
      program: tunnels(false),
      check: (_, stack) => expect((firstKey = stack.outputs("one").publicKeys.wg0)).toHaveLength(44),
    },
    {
      program: tunnels(true),
      check(simulator) {
        const { tunnels_pve1: one, tunnels_pve2: two, spine_pve1: leaf } = running(simulator, "fabricNodes");
        expect(one.interfaces).toEqual([expect.stringContaining(firstKey)]);
        expect([...(one.peers as string[])].sort()).toEqual([
          "iface=wg0,node=branch,type=external",
          "iface=wg0,node=pve2,node_iface=wg0,skip_route_generation=1,type=internal",
        ]);
        expect(two).toMatchObject({
          allowed_ips: ["10.9.11.0/24"],
          peers: ["iface=wg0,node=pve1,node_iface=wg0,type=internal"],
        });
        expect(leaf).toMatchObject({ asn: 4_200_000_001, role: "internal" });
        expect(running(simulator, "fabrics").spine).toEqual({
          id: "spine",
          protocol: "bgp",
          ip6_prefix: "fd00:1::/64",
          bfd: 1,
        });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/sdn/fabrics/fabric/tunnels", { protocol: "wireguard", persistent_keepalive: 10 });
    await api.put("/cluster/sdn");
    return { tunnels: ["persistentKeepalive"] };
  },
  afterDestroy: expectNothingLeft,
};

export const scenarios: Scenario[] = [
  zones(9),
  zones(8),
  {
    name: "fabrics, with a VXLAN zone on one",
    stages: [
      {
        program: {
          mesh: declare("sdn:Fabric", { protocol: "openfabric", ipv4Prefix: "198.51.100.0/24", helloInterval: "5s" }),
          first: declare("sdn:FabricNode", { ...member, ipv4: "198.51.100.1", interfaces: [{ name: "eno2" }] }),
        },
      },
      {
        program: {
          mesh: declare("sdn:Fabric", { protocol: "openfabric", ipv4Prefix: "198.51.100.0/24" }),
          first: declare("sdn:FabricNode", {
            ...member,
            ipv4: "198.51.100.2",
            interfaces: [{ name: "eno2", helloMultiplier: 3 }],
          }),
          core: declare("sdn:Fabric", { protocol: "ospf", area: "0", ipv4Prefix: "203.0.113.0/24" }),
          overlay: declare("sdn:VxlanZone", { fabric: ref("mesh", "name") }),
        },
        check(simulator) {
          expect(running(simulator, "fabrics").mesh).toEqual({
            id: "mesh",
            protocol: "openfabric",
            ip_prefix: "198.51.100.0/24",
          });
          expect(running(simulator, "fabricNodes").mesh_pve1).toMatchObject({
            ip: "198.51.100.2",
            interfaces: ["hello_multiplier=3,name=eno2"],
          });
        },
      },
    ],
    afterDestroy: expectNothingLeft,
  },
  wireGuardAndBgp,
  addresses(9),
  addresses(8),
];
