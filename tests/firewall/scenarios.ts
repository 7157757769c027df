import type { Scenario } from "../support/scenario";
import { declare, ref } from "../support/stack";

const CLUSTER = "/cluster/firewall";
const VNET = "/cluster/sdn/vnets/web/firewall";
const allow = (more) => ({ direction: "in", action: "ACCEPT", ...more });
const api = allow({ protocol: "tcp", destinationPort: "8006" });

function program(later: boolean) {
  return {
    Office: declare("firewall:Alias", {
      cluster: true,
      cidr: later ? "2001:DB8:0::1/128" : "192.0.2.1/32",
      comment: "Floor 2, café # east",
    }),
    admins: declare("firewall:IpSet", {
      cluster: true,
      comment: later ? undefined : " Admins ",
      entries: later
        ? [{ cidr: "203.0.113.0/24", comment: "VPN" }, { cidr: "2001:DB8::/32" }, { cidr: ref("Office", "name") }]
        : [{ cidr: "203.0.113.5/24" }, { cidr: "203.0.113.13/32", noMatch: true }],
    }),
    webServers: declare("firewall:SecurityGroup", {
      comment: later ? "Web, with TLS" : undefined,
      rules: [
        ...(later ? [allow({ protocol: "TCP", destinationPort: "443, 8000:8080", log: "info" })] : []),
        allow({ protocol: "icmp", icmpType: "echo-request" }),
        allow({ macro: "ssh", enabled: later, comment: later ? undefined : "Off, for now" }),
      ],
    }),
    clusterRules: declare(
      "firewall:RuleSet",
      { cluster: true, rules: [api, allow({ macro: "SSH", source: later ? "+dc/admins" : "192.0.2.1-192.0.2.9" })] },
      { dependsOn: ["admins"] },
    ),
    clusterOptions: declare(
      "firewall:Options",
      { cluster: true, enabled: true, ...(later ? { logRateLimit: { rate: "5/second" } } : { policyOut: "ACCEPT" }) },
      { dependsOn: ["clusterRules"] },
    ),
    nodeRules: declare("firewall:RuleSet", { node: "pve1", rules: [allow({ macro: "Ping", interface: "vmbr0" })] }),
    nodeOptions: declare("firewall:Options", {
      node: "pve1",
      enabled: !later,
      conntrack: { helpers: ["tftp", "ftp"], establishedTimeout: "24h" },
    }),
    vnetRules: declare("firewall:RuleSet", {
      vnet: "web",
      rules: [
        { direction: "forward", action: "ACCEPT", source: ref("Office", "name"), macro: later ? "HTTPS" : "HTTP" },
        { securityGroup: ref("webServers", "name") },
      ],
    }),
    vnetOptions: declare("firewall:Options", {
      vnet: "web",
      enabled: true,
      ...(later ? { policyForward: "DROP" } : { logLevelForward: "info" }),
    }),
    guestRules: declare("firewall:RuleSet", {
      vmId: 100,
      rules: [
        { securityGroup: ref("webServers", "name"), interface: "net0" },
        { direction: "out", action: "REJECT" },
      ],
    }),
    guestOptions: declare("firewall:Options", { vmId: 100, enabled: true, dhcp: false, policyIn: "REJECT" }),
    self: declare("firewall:Alias", { vmId: 100, cidr: "192.0.2.50" }),
    "ipfilter-net0": declare("firewall:IpSet", {
      vmId: 100,
      entries: [{ cidr: later ? "192.0.2.51" : "192.0.2.50/32" }],
    }),
  };
}

function scenario(pve: 8 | 9, type: "qemu" | "lxc"): Scenario {
  const guest = `/nodes/pve1/${type}/100/firewall`;
  const container = { ostemplate: "local:vztmpl/debian-tiny.tar.gz", rootfs: "data:1" };
  return {
    name: `the firewall of a cluster, a node, a vnet and a ${type} guest on PVE ${pve}`,
    simulator: { pve },
    async setUp({ api }) {
      await api.post(`/nodes/pve1/${type}`, { vmid: 100, ...(type === "lxc" && container) });
      await api.post("/cluster/sdn/zones", { zone: "lab", type: "simple" });
      await api.post("/cluster/sdn/vnets", { vnet: "web", zone: "lab" });
      await api.put("/cluster/sdn");
    },
    stages: [
      {
        program: program(false),
        async check({ api }) {
          expect(await api.get(`${CLUSTER}/groups/webservers`)).toMatchObject([
            { proto: "icmp", "icmp-type": "echo-request", enable: 1 },
            { macro: "SSH", enable: 0, comment: "Off, for now" },
          ]);
          expect(await api.get(`${CLUSTER}/ipset/admins`)).toMatchObject([
            { cidr: "203.0.113.0/24" },
            { cidr: "203.0.113.13", nomatch: 1 },
          ]);
          expect(await api.get(`${guest}/rules`)).toMatchObject([
            { type: "group", action: "webservers", iface: "net0", enable: 1 },
            { type: "out", action: "REJECT", enable: 1 },
          ]);
          expect(await api.get(`${guest}/options`)).toMatchObject({ enable: 1, dhcp: 0, policy_in: "REJECT" });
        },
      },
      {
        program: program(true),
        async check({ api }) {
          const rules = await api.get(`${CLUSTER}/groups/webservers`);
          expect(rules).toMatchObject([{ proto: "tcp", dport: "443,8000:8080" }, { proto: "icmp" }, { enable: 1 }]);
          expect(rules[2].comment).toBeUndefined();
          const members = (await api.get(`${CLUSTER}/ipset/admins`)).map(({ cidr }) => cidr);
          expect(members).toEqual(["2001:db8::/32", "203.0.113.0/24", "Office"]);
          expect(await api.get(`${CLUSTER}/aliases/office`)).toMatchObject({
            ipversion: 6,
            comment: "Floor 2, café # east",
          });
          const { digest, ...options } = await api.get(`${CLUSTER}/options`);
          expect(options).toEqual({ enable: 1, log_ratelimit: "1,rate=5/second" });
          expect(await api.get(`${VNET}/rules`)).toMatchObject([
            { type: "forward", macro: "HTTPS" },
            { type: "group" },
          ]);
          expect(await api.get(`${VNET}/options`)).toEqual({
            enable: 1,
            policy_forward: "DROP",
            digest: expect.any(String),
          });
          expect(await api.get("/nodes/pve1/firewall/options")).toMatchObject({
            enable: 0,
            nf_conntrack_tcp_timeout_established: 86400,
          });
        },
      },
    ],
    async drift({ api }) {
      await api.put(`${CLUSTER}/groups/webservers/1`, { action: "DROP" });
      await api.put(`${CLUSTER}/aliases/Office`, { cidr: "2001:db8::1" });
      await api.put(`${guest}/options`, { enable: 0, ndp: 0 });
      await api.put(`${guest}/ipset/ipfilter-net0/192.0.2.51`, { nomatch: 1 });
      await api.put(`${VNET}/options`, { policy_forward: "ACCEPT" });
      return {
        vnetOptions: ["policyForward"],
        webServers: ["rules[1]"],
        Office: ["comment"],
        guestOptions: ["enabled"],
        "ipfilter-net0": ["entries[0]"],
      };
    },
    permanent: ["cluster", "node", "vnet", "guest"].flatMap((owner) => [`${owner}Rules`, `${owner}Options`]),
    async afterDestroy({ api }) {
      for (const path of [
        `${CLUSTER}/groups`,
        `${CLUSTER}/refs`,
        `${CLUSTER}/rules`,
        `${guest}/rules`,
        `${guest}/refs`,
        `${VNET}/rules`,
      ]) {
        expect(await api.get(path)).toEqual([]);
      }
      expect(await api.get(`${CLUSTER}/options`)).toEqual({ digest: expect.any(String) });
      expect(await api.get(`${guest}/options`)).toEqual({ digest: expect.any(String), ndp: 0 });
    },
  };
}

export const scenarios = [scenario(9, "qemu"), scenario(8, "lxc")];
