import { addNic, networkOf } from "../../simulator/network";
import { type Scenario, onBothVersions } from "../support/scenario";
import { declare, ref } from "../support/stack";

const node = "pve1";
const applied = ({ cluster }) => Object.fromEntries(networkOf(cluster, node).applied);
const addNics = ({ cluster }) => ["eno3", "eno4", "eno5"].forEach((name) => addNic(cluster, name));

function expectFresh({ cluster }) {
  const network = networkOf(cluster, node);
  expect([...network.applied].filter(([, { type }]) => type !== "eth").map(([name]) => name)).toEqual([
    "vmbr0",
    "vmbr1",
  ]);
  expect(network.staged).toBeUndefined();
}

const linux = (pve: 8 | 9): Scenario => ({
  name: `a bond with VLANs and a bridge, on PVE ${pve}`,
  simulator: { pve },
  setUp: addNics,
  stages: [
    {
      program: {
        bond0: declare("network:Bond", { node, members: ["eno3", "eno2"], mode: "active-backup", primary: "eno2" }),
        vmbr2: declare("network:Bridge", {
          node,
          ports: [ref("bond0", "name")],
          vlanAware: true,
          vlans: ["100-199", "10"],
          ipv4: "198.51.100.10/24",
          ipv6: "FD00:0::10/64",
          gateway6: "fd00::1",
          mtu: 1400,
          comment: "Uplink, café  \nsecond line",
        }),
      },
      check(simulator) {
        expect(applied(simulator)).toMatchObject({
          bond0: { slaves: "eno2 eno3", bond_mode: "active-backup", "bond-primary": "eno2", autostart: 1 },
          vmbr2: { bridge_ports: "bond0", bridge_vids: "100-199 10", cidr: "198.51.100.10/24", mtu: "1400" },
        });
        expect(networkOf(simulator.cluster, node).active).toContain("vmbr2");
      },
    },
    {
      program: {
        bond0: declare("network:Bond", { node, members: ["eno2", "eno4"], mode: "802.3ad", hashPolicy: "layer3+4" }),
        vmbr2: declare("network:Bridge", {
          node,
          ports: [ref("bond0", "name")],
          vlanAware: false,
          ipv4: "198.51.100.10/24",
        }),
        "vmbr2.20": declare("network:Vlan", { node, ipv4: "203.0.113.10/24" }, { dependsOn: ["vmbr2"] }),
        vlan30: declare("network:Vlan", { node, parent: "eno5" }),
        storage: declare("network:Vlan", { node, parent: "eno5", tag: 40, autostart: false }),
      },
      check(simulator, stack) {
        const { bond0, vmbr2, storage } = applied(simulator);
        expect(bond0).toMatchObject({ slaves: "eno2 eno4", bond_xmit_hash_policy: "layer3+4" });
        expect(vmbr2).toMatchObject({ cidr: "198.51.100.10/24", method: "static" });
        for (const key of ["bridge_vlan_aware", "cidr6", "gateway6", "mtu", "comments"])
          expect(vmbr2[key]).toBeUndefined();
        expect(storage).toMatchObject({ "vlan-id": "40", "vlan-raw-device": "eno5" });
        expect(storage.autostart).toBeUndefined();
        expect(stack.outputs("vmbr2.20")).toMatchObject({ parent: "vmbr2", tag: 20, autostart: true });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/nodes/pve1/network/vmbr2", { type: "bridge", cidr: "198.51.100.99/24", bridge_vlan_aware: 1 });
    await api.put("/nodes/pve1/network");
    return { vmbr2: ["ipv4", "vlanAware"] };
  },
  afterDestroy: expectFresh,
});

const bridge = ref("vmbr3", "name");

export const scenarios: Scenario[] = [
  linux(9),
  linux(8),
  ...onBothVersions({
    name: "an Open vSwitch bridge with a bond and an internal port",
    setUp: addNics,
    stages: [
      {
        program: {
          vmbr3: declare("network:OvsBridge", { node, ports: ["eno2"] }),
          bond1: declare("network:OvsBond", {
            node,
            bridge,
            members: ["eno3", "eno4"],
            mode: "lacp-balance-tcp",
            tag: 5,
          }),
          mgmt: declare("network:OvsPort", { node, bridge, tag: 30, ipv4: "198.51.100.10/24" }),
        },
      },
      {
        program: {
          vmbr3: declare("network:OvsBridge", { node, ports: ["eno5"], options: ["rstp_enable=true"] }),
          bond1: declare("network:OvsBond", { node, bridge, members: ["eno3", "eno4"] }),
          mgmt: declare("network:OvsPort", { node, bridge, tag: 31, ipv4: "198.51.100.10/24" }),
        },
        check(simulator) {
          const { vmbr3, ...rest } = applied(simulator);
          expect(String(vmbr3.ovs_ports).split(" ").sort()).toEqual(["bond1", "eno5", "mgmt"]);
          expect(rest).toMatchObject({
            eno2: { type: "eth" },
            bond1: { type: "OVSBond", bond_mode: "active-backup" },
            mgmt: { ovs_tag: "31", cidr: "198.51.100.10/24" },
          });
        },
      },
    ],
    afterDestroy: expectFresh,
  }),
];
