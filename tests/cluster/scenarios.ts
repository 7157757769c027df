import { acmeAccounts, ceph, metricServers } from "../../simulator/cluster";
import { storagesOf } from "../../simulator/storage";
import { type Scenario, onBothVersions } from "../support/scenario";
import type { TestSimulator } from "../support/simulator";
import { declare } from "../support/stack";

export async function addGuestOnZfs({ api, cluster }: TestSimulator) {
  storagesOf(cluster).add("tank", "zfspool");
  await api.post("/nodes/pve1/qemu", { vmid: 100, scsi0: "tank:1" });
}

const untouched = {
  keyboard: "en-us",
  description: "",
  mac_prefix: "BC:24:11",
  "registered-tags": ["a", "b"],
  "allowed-tags": ["a", "b"],
  "tag-style": { shape: "full" },
};

const options = (pve: 8 | 9): Scenario => ({
  name: `datacenter options on PVE ${pve}`,
  simulator: { pve },
  permanent: ["dc"],
  setUp: ({ api }) => api.put("/cluster/options", { "registered-tags": "a;b", "tag-style": "shape=full" }),
  stages: [
    {
      program: {
        dc: declare("cluster:Options", {
          description: "Rack 2\ncafé",
          consentText: "Keep out.\nReally.",
          keyboard: "de",
          httpProxy: "http://user:hunter2@proxy.example.com",
          macPrefix: "02:ab",
          ha: { shutdownPolicy: "migrate" },
          migration: { network: "192.0.2.0/24" },
          bandwidthLimits: { clone: "100M" },
          nextId: { lower: 500 },
          registeredTags: ["prod", "a"],
          userTagAccess: { allow: "list", allowList: ["y", "x"] },
          tagStyle: { colorMap: ["prod:ff0000"] },
          ...(pve === 9 && {
            replication: { type: "insecure" },
            scheduler: { mode: "dynamic", autoRebalance: true, autoRebalanceThreshold: 40 },
            location: { latitude: 48.2, longitude: 16.37 },
          }),
        }),
      },
      async check({ api }, stack) {
        expect(await api.get("/cluster/options")).toMatchObject({
          migration: { type: "secure", network: "192.0.2.0/24" },
          bwlimit: "clone=102400",
          "tag-style": { shape: "full", "color-map": "prod:ff0000" },
          "consent-text": Buffer.from("Keep out.\nReally.").toString("base64"),
        });
        expect(stack.plainState()).not.toContain("hunter2");
      },
    },
    {
      program: { dc: declare("cluster:Options", { maxWorkers: 8, tagStyle: { shape: "dense" } }) },
      check: async ({ api }) =>
        expect(await api.get("/cluster/options")).toEqual({
          ...untouched,
          max_workers: "8",
          "tag-style": { shape: "dense" },
        }),
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/options", { max_workers: 1 });
    return { dc: ["maxWorkers"] };
  },
  afterDestroy: async ({ api }) => expect(await api.get("/cluster/options")).toEqual(untouched),
});

const jobs = (pve: 8 | 9): Scenario => ({
  name: `backup and replication jobs on PVE ${pve}`,
  simulator: { pve, nodes: 3 },
  async setUp(simulator) {
    await addGuestOnZfs(simulator);
    await simulator.api.post("/pools", { poolid: "prod" });
  },
  stages: [
    {
      program: {
        nightly: declare("cluster:BackupJob", {
          schedule: "mon..fri 02:30",
          vmIds: [101, 100],
          storage: "local",
          enabled: false,
          compression: "none",
          retention: { keepLast: 3, keepDaily: 7 },
          fleecing: { enabled: true, storage: "data" },
          excludePaths: ["/tmp", "/var/a b,c"],
          bandwidthLimit: "1M",
          lockWait: "2h",
        }),
        copy: declare("cluster:ReplicationJob", { vmId: 100, target: "pve2", rate: "1.5M", enabled: false }),
      },
      async check({ api }) {
        expect(await api.get("/cluster/backup/nightly")).toMatchObject({
          vmid: "101,100",
          enabled: 0,
          compress: "0",
          "prune-backups": { "keep-last": "3", "keep-daily": "7" },
          "exclude-path": ["/tmp", "/var/a b,c"],
          bwlimit: 1024,
          lockwait: 120,
        });
        expect(await api.get("/cluster/replication/100-0")).toMatchObject({ target: "pve2", rate: 1.5, disable: 1 });
      },
    },
    {
      program: {
        nightly: declare("cluster:BackupJob", {
          schedule: "daily",
          all: true,
          exclude: [100],
          storage: "local",
          notesTemplate: "{{guestname}}",
        }),
        copy: declare("cluster:ReplicationJob", { vmId: 100, target: "pve2", schedule: "*/5" }),
      },
      check: async ({ api }) =>
        expect(await api.get("/cluster/backup/nightly")).toMatchObject({
          all: 1,
          exclude: "100",
          "notes-template": "{{guestname}}",
        }),
    },
    {
      program: {
        nightly: declare("cluster:BackupJob", { schedule: "daily", pool: "prod" }),
        copy: declare("cluster:ReplicationJob", { vmId: 100, target: "pve3", schedule: "*/5" }),
      },
      async check({ api }) {
        expect(await api.get("/cluster/backup/nightly")).toEqual({
          id: "nightly",
          type: "vzdump",
          schedule: "daily",
          enabled: 1,
          pool: "prod",
        });
        expect(await api.get("/cluster/replication")).toMatchObject([{ id: "100-0", target: "pve3", schedule: "*/5" }]);
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/backup/nightly", { vmid: "100" });
    await api.put("/cluster/replication/100-0", { delete: "schedule" });
    return { nightly: ["pool"], copy: ["schedule"] };
  },
  afterDestroy: async ({ api }) =>
    expect([await api.get("/cluster/backup"), await api.get("/cluster/replication")]).toEqual([[], []]),
});

const gpu = { node: "pve1", paths: ["0000:01:00.0", "0000:01:00.1"], deviceId: "10DE:2684", iommuGroup: 14 };
const influx = { type: "influxdb", server: "metrics.example.com", port: 8086 };
const otel = { type: "opentelemetry", server: "otel.example.com", port: 4318 };

const mappingsAndMetrics = (pve: 8 | 9): Scenario => ({
  name: `mappings and metrics servers on PVE ${pve}`,
  simulator: { pve },
  stages: [
    {
      program: {
        gpu: declare("cluster:PciMapping", { devices: [gpu], mediated: true, description: "RTX, left" }),
        zigbee: declare("cluster:UsbMapping", { devices: [{ node: "pve1", deviceId: "10c4:ea60" }] }),
        media: declare("cluster:DirectoryMapping", { directories: [{ node: "pve1", path: "/mnt/media" }] }),
        influx: declare("cluster:MetricsServer", {
          ...influx,
          timeout: "3s",
          influxDb: { protocol: "https", token: "hunter2", maxBodySize: "1M" },
        }),
        carbon: declare("cluster:MetricsServer", {
          type: "graphite",
          server: "192.0.2.9",
          port: 2003,
          graphite: { path: "pve" },
        }),
        ...(pve === 9 && {
          otel: declare("cluster:MetricsServer", {
            ...otel,
            openTelemetry: { headers: { Authorization: "Bearer hunter2" }, resourceAttributes: { site: "Wien" } },
          }),
        }),
      },
      async check({ api, cluster }, stack) {
        expect((await api.get("/cluster/mapping/pci/gpu")).map).toEqual([
          "id=10DE:2684,iommugroup=14,node=pve1,path=0000:01:00.0;0000:01:00.1",
        ]);
        expect(metricServers(cluster).get("influx")).toMatchObject({
          token: "hunter2",
          timeout: 3,
          "max-body-size": 1048576,
        });
        if (pve === 9)
          expect(atob(String(metricServers(cluster).get("otel")["otel-headers"]))).toBe(
            '{"Authorization":"Bearer hunter2"}',
          );
        expect(stack.plainState()).not.toContain("hunter2");
      },
    },
    {
      program: {
        gpu: declare("cluster:PciMapping", { devices: [gpu] }),
        zigbee: declare("cluster:UsbMapping", { devices: [{ node: "pve1", deviceId: "10c4:ea60", path: "1-2" }] }),
        media: declare("cluster:DirectoryMapping", {
          directories: [{ node: "pve1", path: "/mnt/media" }],
          description: "Films",
        }),
        influx: declare("cluster:MetricsServer", { ...influx, enabled: false }),
        ...(pve === 9 && { otel: declare("cluster:MetricsServer", otel) }),
      },
      async check({ api, cluster }) {
        expect((await api.get("/cluster/mapping/pci/gpu")).mdev).toBeUndefined();
        expect((await api.get("/cluster/mapping/usb/zigbee")).map).toEqual(["id=10c4:ea60,node=pve1,path=1-2"]);
        expect((await api.get("/cluster/mapping/dir/media")).description).toBe("Films");
        const servers = [{ id: "influx", ...influx, disable: 1 }, ...(pve === 9 ? [{ id: "otel", ...otel }] : [])];
        expect(new Set(metricServers(cluster).values())).toEqual(new Set(servers));
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/mapping/usb/zigbee", { map: "node=pve1,id=1234:5678" });
    await api.put("/cluster/metrics/server/influx", { server: influx.server, port: 1 });
    return { zigbee: ["devices[0]"], influx: ["port"] };
  },
  afterDestroy: async ({ api }) =>
    expect([await api.get("/cluster/mapping/pci"), await api.get("/cluster/metrics/server")]).toEqual([[], []]),
});

const acme: Scenario = {
  name: "an ACME account and its plugins",
  root: true,
  stages: [
    {
      program: {
        main: declare("cluster:AcmeAccount", {
          contacts: ["ops@example.com"],
          acceptTerms: true,
          eabKeyId: "kid",
          eabHmacKey: "hunter2",
        }),
        dns: declare("cluster:AcmePlugin", {
          api: "cf",
          data: { CF_Token: "a=hunter2", CF_Zone_ID: "1" },
          validationDelay: "2m",
        }),
        http: declare("cluster:AcmePlugin", { type: "standalone", nodes: ["pve1"] }),
      },
      async check({ api }, stack) {
        expect(await api.get("/cluster/acme/plugins/dns")).toMatchObject({
          data: "CF_Token=a=hunter2\nCF_Zone_ID=1\n",
          "validation-delay": 120,
        });
        expect(stack.plainState()).not.toContain("hunter2");
      },
    },
    {
      program: {
        main: declare("cluster:AcmeAccount", { contacts: ["b@example.com", "a@example.com"], acceptTerms: true }),
        dns: declare("cluster:AcmePlugin", { api: "cf", data: { CF_Token: "rotated" } }),
      },
      async check({ api, cluster }) {
        expect(acmeAccounts(cluster).get("main").contact).toEqual(["mailto:b@example.com", "mailto:a@example.com"]);
        expect((await api.get("/cluster/acme/plugins/dns")).data).toBe("CF_Token=rotated\n");
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/acme/account/main", { contact: "other@example.com" });
    await api.put("/cluster/acme/plugins/dns", { data: btoa("CF_Token=stale") });
    return { main: ["contacts"], dns: ["data.CF_Token"] };
  },
  afterDestroy: ({ cluster }) => expect(acmeAccounts(cluster).size).toBe(0),
};

const settingsOf = ({ cluster }, pool) => ceph(cluster).pools.get(pool).settings;

const cephPools = (pve: 8 | 9): Scenario => ({
  name: `Ceph pools on PVE ${pve}`,
  simulator: { pve, nodes: 3 },
  stages: [
    {
      program: {
        guests: declare("cluster:CephPool", { autoscale: "on", targetSize: "1.5T", minPlacementGroups: 16 }),
        bulk: declare("cluster:CephPool", { erasureCoding: { k: 2, m: 1 }, placementGroups: 64 }),
      },
      check(simulator, stack) {
        expect(settingsOf(simulator, "guests")).toMatchObject({
          pg_autoscale_mode: "on",
          target_size: 1.5 * 2 ** 40,
          pg_num_min: 16,
        });
        expect(stack.outputs("bulk")).toMatchObject({ pool: "bulk-metadata", dataPool: "bulk-data" });
        expect(storagesOf(simulator.cluster).find("bulk")).toBeUndefined();
      },
    },
    {
      program: {
        guests: declare("cluster:CephPool", { size: 5 }),
        bulk: declare("cluster:CephPool", { erasureCoding: { k: 2, m: 1 }, placementGroups: 256, size: 4 }),
      },
      check(simulator) {
        expect(settingsOf(simulator, "guests")).toEqual({
          size: 5,
          min_size: 2,
          pg_num: 128,
          pg_autoscale_mode: "warn",
          crush_rule: "replicated_rule",
        });
        expect(settingsOf(simulator, "bulk-data")).toMatchObject({ size: 3, pg_num: 256 });
        expect(settingsOf(simulator, "bulk-metadata")).toMatchObject({ size: 4, pg_num: 32 });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/nodes/pve2/ceph/pool/guests", { size: 4 });
    return { guests: ["size"] };
  },
  afterDestroy: ({ cluster }) => expect([...ceph(cluster).pools.keys()]).toEqual([".mgr"]),
});

const cpuModels: Scenario = {
  name: "a CPU model",
  stages: [
    { program: { avx: declare("cluster:CpuModel", { reportedModel: "qemu64", flags: ["+avx"], hidden: true }) } },
    {
      program: { avx: declare("cluster:CpuModel", { reportedModel: "EPYC", flags: ["+avx2", "-pcid"] }) },
      async check({ api }) {
        const model = await api.get("/cluster/qemu/custom-cpu-models/avx");
        expect(model).toMatchObject({ "reported-model": "EPYC", flags: "+avx2;-pcid" });
        expect(model.hidden).toBeUndefined();
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/qemu/custom-cpu-models/avx", { flags: "+aes" });
    return { avx: ["flags"] };
  },
  afterDestroy: async ({ api }) => expect(await api.get("/cluster/qemu/custom-cpu-models")).toEqual([]),
};

export const scenarios = [
  cpuModels,
  ...onBothVersions(acme),
  ...[options, jobs, mappingsAndMetrics, cephPools].flatMap((on) => [on(9), on(8)]),
];
