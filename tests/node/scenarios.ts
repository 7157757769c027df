import { disksOf, settingsOf, zpoolsOf } from "../../simulator/node";
import { makeCertificate } from "../support/certificates";
import { type Scenario, onBothVersions } from "../support/scenario";
import { declare, ref } from "../support/stack";

const node = "pve1";

async function standardRepositories({ api }) {
  const standard = (await api.get("/nodes/pve1/apt/repositories"))["standard-repos"];
  return standard.filter(({ status }) => status).map(({ handle }) => handle);
}

const settings = (pve: 8 | 9): Scenario => ({
  name: `a node's settings, on PVE ${pve}`,
  simulator: { pve },
  setUp: async ({ api }) =>
    void (await api.put("/nodes/pve1/config", { "ballooning-target": 70, description: "By hand" })),
  permanent: ["options", "dns", "hosts", "time", "free", "paid", "debian"],
  stages: [
    {
      program: {
        options: declare("node:Options", {
          node,
          description: "Rack 2\nslot 4",
          onBootDelay: "1m",
          wakeOnLan: { macAddress: "BC:24:11:00:00:01", interface: "vmbr0" },
          ...(pve === 9 && { location: { name: "Vienna", latitude: 48.2, longitude: 16.4 } }),
        }),
        dns: declare("node:Dns", { node, servers: ["192.0.2.53", "2001:db8::53"] }),
        hosts: declare("node:Hosts", {
          node,
          entries: { "192.0.2.20": ["nas.lab.test", "nas"], "2001:db8::20": ["nas"] },
        }),
      },
      async check({ api }) {
        expect(await api.get("/nodes/pve1/config")).toMatchObject({
          "startall-onboot-delay": 60,
          "ballooning-target": 70,
        });
        expect(await api.get("/nodes/pve1/dns")).toEqual({
          search: "lab.test",
          dns1: "192.0.2.53",
          dns2: "2001:db8::53",
        });
      },
    },
    {
      program: {
        options: declare("node:Options", { node, ballooningTarget: 90 }),
        dns: declare("node:Dns", { node, searchDomain: "example.com" }),
        hosts: declare("node:Hosts", { node, entries: { "192.0.2.20": ["nas"], "127.0.0.1": ["localhost", "me"] } }),
        time: declare("node:Time", { node, timeZone: "Europe/Vienna" }),
        free: declare("node:AptRepository", { node, handle: "no-subscription", enabled: true }),
        paid: declare("node:AptRepository", { node, handle: "ceph-squid-enterprise", enabled: false }),
        debian: declare("node:AptRepository", {
          node,
          file: pve === 8 ? "/etc/apt/sources.list" : "/etc/apt/sources.list.d/debian.sources",
          index: 0,
          enabled: false,
        }),
      },
      async check(simulator) {
        const { digest: _, ...options } = await simulator.api.get("/nodes/pve1/config");
        expect(options).toEqual({ "ballooning-target": 90, description: "By hand\n" });
        expect(settingsOf(simulator.cluster, node)).toEqual({
          resolver: { search: "example.com", servers: ["127.0.0.1"] },
          hosts: "127.0.0.1 localhost me\n192.0.2.10 pve1.lab.test pve1\n192.0.2.20 nas\n",
          timezone: "Europe/Vienna",
        });
        expect(await standardRepositories(simulator)).toEqual(["enterprise", "no-subscription"]);
      },
    },
  ],
  async drift({ api }) {
    await api.put("/nodes/pve1/time", { timezone: "Asia/Tokyo" });
    await api.put("/nodes/pve1/apt/repositories", { handle: "ceph-squid-enterprise" });
    return { time: ["timeZone"], paid: ["enabled"] };
  },
  async afterDestroy(simulator) {
    expect(await simulator.api.get("/nodes/pve1/config")).toMatchObject({ "ballooning-target": 70 });
    expect(settingsOf(simulator.cluster, node)).toEqual({
      resolver: { search: "lab.test", servers: ["127.0.0.1"] },
      hosts: "127.0.0.1 localhost\n192.0.2.10 pve1.lab.test pve1\n",
      timezone: "UTC",
    });
    expect(await standardRepositories(simulator)).toEqual(["enterprise", "ceph-squid-enterprise"]);
  },
});

/** Filled in by `setUp`, as making a certificate takes a promise. */
const first = { node: "pve2" };
const second = { node: "pve2" };
const served = ({ cluster }, name) => cluster.node(name).customCertificate?.cert;
const tank = declare("node:Zpool", {
  node,
  raidLevel: "mirror",
  devices: ["/dev/sdb", "/dev/sdc"],
  compression: "zstd",
});

const onDisks = (key: string) => ({
  bulk: declare("node:Lvm", { node, device: "/dev/sdd" }),
  fast: declare("node:LvmThin", { node, device: "/dev/disk/by-id/ata-DISK_SIM1E" }),
  dumps: declare("node:Directory", { node, device: "/dev/sdf", fileSystem: "xfs" }),
  thinStorage: declare("storage:LvmThin", { volumeGroup: ref("fast", "name"), thinPool: ref("fast", "name") }),
  dumpStorage: declare("storage:Directory", { path: ref("dumps", "path"), isMountPoint: "yes", content: ["backup"] }),
  plan: declare("node:Subscription", { node, key }),
});

const disks: Scenario = {
  name: "a volume group, a thin pool, a file system and a subscription",
  stages: [
    { program: onDisks("pve1c-0123456789") },
    {
      program: onDisks("pve2p-abcdef0123"),
      async check({ api }, stack) {
        expect(await api.get("/nodes/pve1/disks/lvmthin")).toMatchObject([{ lv: "fast", vg: "fast" }]);
        expect(await api.get("/nodes/pve1/disks/directory")).toMatchObject([{ path: "/mnt/pve/dumps", type: "xfs" }]);
        expect(await api.get("/nodes/pve1/subscription")).toMatchObject({ key: "pve2p-abcdef0123" });
        expect(stack.outputs("plan")).toMatchObject({ status: "active", level: "p" });
        expect(stack.plainState()).not.toMatch(/pve1c-|pve2p-/);
      },
    },
  ],
  async drift({ api }) {
    await api.put("/nodes/pve1/subscription", { key: "pve1c-9999999999" });
    return { plan: ["key"] };
  },
  async afterDestroy({ api }) {
    expect(await api.get("/nodes/pve1/disks/list", { type: "unused" })).toHaveLength(6);
    expect((await api.get("/nodes/pve1/subscription")).status).toBe("notfound");
  },
};

export const scenarios: Scenario[] = [
  settings(9),
  settings(8),
  ...onBothVersions({
    name: "certificates and a ZFS pool",
    simulator: { nodes: 3 },
    async setUp({ api }) {
      const authority = await makeCertificate("ca.example.com");
      for (const inputs of [first, second]) {
        const { cert, key } = await makeCertificate("pve2.example.com", authority);
        Object.assign(inputs, { chain: `${cert}\n${authority.cert}`, privateKey: key });
      }
      await api.post("/cluster/acme/account", { contact: "ops@example.com", tos_url: "https://example.com/terms" });
      await api.post("/cluster/acme/plugins", { id: "dns1", type: "dns", api: "cf" });
    },
    stages: [
      {
        program: {
          own: declare("node:Certificate", first),
          acme: declare("node:AcmeCertificate", { node: "pve3", domains: [{ name: "pve3.example.com" }] }),
          tank,
        },
        check: (_, stack) => expect(stack.plainState()).not.toContain("PRIVATE KEY"),
      },
      {
        program: {
          own: declare("node:Certificate", second),
          acme: declare("node:AcmeCertificate", {
            node: "pve3",
            domains: [{ name: "pve.example.com", plugin: "dns1" }, { name: "pve3.example.com" }],
          }),
          tank,
        },
        check(simulator, stack) {
          const bare = (pem) => pem.replace(/\s/g, "");
          expect(bare(served(simulator, "pve2"))).toBe(bare(second["chain"]));
          expect(stack.outputs("acme").names.sort()).toEqual(["pve.example.com", "pve3.example.com"]);
          expect(zpoolsOf(simulator.cluster, node).get("tank")).toMatchObject({
            raidlevel: "mirror",
            compression: "zstd",
          });
        },
      },
    ],
    async drift({ api }) {
      const { cert, key } = await makeCertificate("other.example.com");
      for (const name of ["pve2", "pve3"]) {
        await api.post(`/nodes/${name}/certificates/custom`, { certificates: cert, key, force: 1, restart: 1 });
      }
      return { own: ["chain"], acme: ["domains[0]", "domains[1]"] };
    },
    async afterDestroy(simulator) {
      expect([served(simulator, "pve2"), served(simulator, "pve3")]).toEqual([undefined, undefined]);
      expect(await simulator.api.get("/nodes/pve3/config")).toEqual({});
      expect(disksOf(simulator.cluster, node).filter(({ used }) => used)).toMatchObject([{ devpath: "/dev/sda" }]);
    },
  }),
  ...onBothVersions(disks),
];
