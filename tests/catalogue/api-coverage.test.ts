import { existsSync, readFileSync } from "node:fs";
import { isOption, meaningOf, ownsKey, rootOf, spotsIn } from "../../provider/fields";
import { resources } from "../../provider/resources";
import { inRoot } from "../../tools/paths";

const staged = { "the provider takes the lock": "lock-token", "follows from the kind": "type" };
const oneDisk = { settings: "device", "the module storage does it": "add_storage" };

/** By a pattern of tokens: the kinds' routes, and the parameters that have no field of that key, by the reason. */
const ROUTES: Record<string, [routes: string | string[], unmapped?: Record<string, string>]> = {
  "index:Pool": ["POST /pools"],
  "access:User": ["POST /access/users"],
  "access:Group": ["POST /access/groups"],
  "access:Role": ["POST /access/roles"],
  "access:Acl": ["PUT /access/acl", { "set by a delete": "delete" }],
  "access:Token": ["POST /access/users/{userid}/token/{tokenid}"],
  "access:.*Realm": ["POST /access/domains", { "a setting": "check-connection", "follows from the kind": "type" }],
  "access:RealmSyncJob": ["POST /cluster/jobs/realm-sync/{id}"],
  "access:RealmSync": [
    "POST /access/domains/{realm}/sync",
    { settings: "scope enable-new remove-vanished", "older spellings": "full purge", "changes nothing": "dry-run" },
  ],
  "firewall:Options": [
    ["/cluster", "/cluster/sdn/vnets/{vnet}", "/nodes/{node}", "/nodes/{node}/qemu/{vmid}"].map(
      (owner) => `PUT ${owner}/firewall/options`,
    ),
    { "part of any update": "delete digest" },
  ],
  "storage:(?!File|Download|OciImage|Volume).*": [
    "POST /storage",
    {
      "follows from the kind": "type",
      "an older spelling": "maxfiles",
      "no type that has a resource takes them": "authsupported server2 transport volume skip-cert-verification",
      "ZFS over iSCSI has no resource": "comstar_hg comstar_tg iscsiprovider lio_tpg nowritecache zfs-base-path",
    },
  ],
  "network:.*": [
    "POST /nodes/{node}/network",
    {
      "follows from the kind": "type",
      "other spellings": "address netmask address6 netmask6 comments6",
      "shared by a bridge and its members": "ovs_ports",
    },
  ],
  "sdn:.*Zone": ["POST /cluster/sdn/zones", { ...staged, "Faucet zones have no resource": "dp-id" }],
  "sdn:Vnet": ["POST /cluster/sdn/vnets", staged],
  "sdn:Subnet": ["POST /cluster/sdn/vnets/{vnet}/subnets", { ...staged, "is cidr": "subnet" }],
  "sdn:Address": ["POST /cluster/sdn/vnets/{vnet}/ips", { "follows from the vnet": "zone" }],
  "sdn:.*Controller": ["POST /cluster/sdn/controllers", staged],
  "sdn:Fabric": ["POST /cluster/sdn/fabrics/fabric", { "part of any write": "digest lock-token" }],
  "sdn:FabricNode": [
    "POST /cluster/sdn/fabrics/node/{fabric_id}",
    { "part of any write": "digest lock-token", "follows from the fabric": "protocol" },
  ],
  "sdn:Ipam": ["POST /cluster/sdn/ipams", { "is not staged": "lock-token" }],
  "sdn:Dns": [
    "POST /cluster/sdn/dns",
    { "is not staged": "lock-token", "has one value": "type", "PowerDNS has reversemaskv6": "reversev6mask" },
  ],
  "node:Options": [
    "PUT /nodes/{node}/config",
    { "part of any update": "delete digest", "AcmeCertificate has them": "acme acmedomain[n]" },
  ],
  "node:Dns": ["PUT /nodes/{node}/dns", { "one list": "dns1 dns2 dns3" }],
  "node:Time": ["PUT /nodes/{node}/time"],
  "node:Zpool": [
    "POST /nodes/{node}/disks/zfs",
    { settings: "ashift compression devices draid-config raidlevel", "storage.ZfsPool does it": "add_storage" },
  ],
  "node:Lvm": ["POST /nodes/{node}/disks/lvm", oneDisk],
  "node:LvmThin": ["POST /nodes/{node}/disks/lvmthin", oneDisk],
  "node:Directory": ["POST /nodes/{node}/disks/directory", { ...oneDisk, settings: "device filesystem" }],
  "node:Subscription": ["PUT /nodes/{node}/subscription"],
  "ha:Guest": ["POST /cluster/ha/resources", { "follows from vmId": "type" }],
  "ha:Rule": ["POST /cluster/ha/rules"],
  "ha:Group": ["POST /cluster/ha/groups", { "has one value": "type" }],
  "cluster:Options": ["PUT /cluster/options", { "an older spelling": "migration_unsecure", "un-declaring": "delete" }],
  "cluster:BackupJob": [
    "POST /cluster/backup",
    {
      "older spellings": "starttime dow maxfiles",
      "deprecated in 8, gone in 9": "notification-policy notification-target",
    },
  ],
  "cluster:ReplicationJob": [
    "POST /cluster/replication",
    { "follow from the guest": "id source type", "set by a delete": "remove_job" },
  ],
  "cluster:MetricsServer": ["POST /cluster/metrics/server/{id}", { maps: "otel-headers otel-resource-attributes" }],
  "cluster:PciMapping": ["POST /cluster/mapping/pci"],
  "cluster:UsbMapping": ["POST /cluster/mapping/usb"],
  "cluster:DirectoryMapping": ["POST /cluster/mapping/dir"],
  "cluster:AcmeAccount": ["POST /cluster/acme/account", { settings: "tos_url eab-kid eab-hmac-key" }],
  "cluster:AcmePlugin": ["POST /cluster/acme/plugins", { "a map": "data" }],
  "cluster:CephPool": [
    "POST /nodes/{node}/ceph/pool",
    { settings: "erasure-coding", "any node serves": "node", "storage.Rbd does it": "add_storages" },
  ],
  "notifications:Smtp": ["POST /cluster/notifications/endpoints/smtp"],
  "notifications:Sendmail": ["POST /cluster/notifications/endpoints/sendmail"],
  "notifications:Gotify": ["POST /cluster/notifications/endpoints/gotify"],
  "notifications:Webhook": ["POST /cluster/notifications/endpoints/webhook", { maps: "header secret" }],
  "notifications:Matcher": ["POST /cluster/notifications/matchers"],
};

/** By the reason: the fields, as patterns of "token path", whose `absent` or `assumed` is not the default in PVE's schema. */
const OTHER_DEFAULTS = {
  "the default is a sentence": [
    /Token expires/,
    /maxProtectedBackups/,
    /wakeOnLan.interface/,
    /cpu.units/,
    /generationId/,
  ],
  "it follows from another setting": [
    /Realm mode$/,
    /RealmSyncJob/,
    /BackupJob/,
    /CephPool placementGroups/,
    /cpu.vcpus/,
  ],
  "it differs by the firewall's level": [/firewall:Options enabled/],
  "PVE's code does otherwise than its schema": [
    /firewall:Options dhcp/,
    /ipConfig.net0.ipv/,
    /Container memory.swap/,
    /cpu.reportedModel/,
  ],
  "PVE 9.2 counts in percent": [/scheduler.autoRebalance(Threshold|Margin)/],
  "PVE demands the key beside others": [/scheduler.autoRebalance$/, /intelTdx.attestation/],
  "a name defaults to the Pulumi name": [/AcmeAccount name/],
  "PVE writes it by itself": [/efiDisk.microsoftCertificate/],
};

const GUEST_ROUTES = {
  "index:VirtualMachine": ["PUT /nodes/{node}/qemu/{vmid}/config"],
  "index:Container": ["PUT /nodes/{node}/lxc/{vmid}/config"],
};

/** With one device of each kind, so that their fields have spots. */
const DEVICES = Object.fromEntries(
  "scsi0 net0 ipconfig0 hostpci0 usb0 virtiofs0 numa0 efidisk0 tpmstate0 audio0 rng0 watchdog intel-tdx mp0 dev0 rootfs"
    .split(" ")
    .map((key) => [key, "local:1"]),
);

const files = ["8.4", "9.1"].map((release) => inRoot(`../shared/pve-${release}-api.json`));
const flatten = (nodes) => nodes.flatMap((node) => [node, ...flatten(node.children ?? [])]);

const withSchemas = files.every(existsSync) ? describe : describe.skip;

withSchemas("against the API schemas of PVE 8.4 and 9 (skipped without ../shared)", () => {
  let releases;
  beforeAll(() => (releases = files.map((file) => flatten(JSON.parse(readFileSync(file, "utf8"))))));

  const parametersOf = (routes: string | string[], release) =>
    [routes].flat().flatMap((route) => {
      const [method, path] = route.split(" ");
      return Object.keys(release.find((node) => node.path === path)?.info[method].parameters.properties ?? {});
    });
  const kindsOf = (pattern: string) => resources.filter(({ token }) => new RegExp(`^${pattern}$`).test(token));

  test("every parameter has a field or a reason", () => {
    for (const [pattern, [routes, unmapped = {}]] of Object.entries(ROUTES)) {
      const keys = releases.flatMap((release) => parametersOf(routes, release));
      expect(keys).not.toEqual([]);
      const unowned = keys.filter((key) => !kindsOf(pattern).some(({ fields }) => ownsKey(fields, key)));
      const excused = Object.values(unmapped).flatMap((names) => names.split(" "));
      expect({ [pattern]: new Set(unowned) }).toEqual({ [pattern]: new Set(excused) });
    }
  });

  test("a field has PVE's default as its absent value, or a reason, so that declaring the default writes nothing", () => {
    const formats = JSON.parse(readFileSync(inRoot("../shared/pve-9.2-formats.json"), "utf8"));
    const differing = Object.entries({ ...ROUTES, ...GUEST_ROUTES }).flatMap(([pattern, [routes]]) =>
      [routes].flat().flatMap((route) => {
        const [method, path] = route.split(" ");
        const { properties = {} } = releases[1].find((node) => node.path === path)?.info[method].parameters ?? {};
        return kindsOf(pattern).flatMap(({ token, fields }) =>
          spotsIn(rootOf(fields), DEVICES)
            .filter(isOption)
            .filter(({ key, part, node }) => {
              const whole = properties[key] ?? properties[key.replace(/\d+$/, "[n]")];
              const stated = (part ? (formats[whole?.format] ?? whole?.format)?.[part] : whole)?.default ?? undefined;
              return (
                stated !== undefined &&
                !node.options.required &&
                meaningOf(node, String(stated)) !== meaningOf(node, undefined)
              );
            })
            .map((spot) => `${token} ${spot.path.join(".")}`),
        );
      }),
    );
    const excuses = Object.values(OTHER_DEFAULTS).flat();
    expect(differing.filter((field) => !excuses.some((excuse) => excuse.test(field)))).toEqual([]);
    expect(excuses.filter((excuse) => !differing.some((field) => excuse.test(field)))).toEqual([]);
  });

  test("a field whose parameter PVE 8 lacks says since when it exists, so that the preview can refuse it", () => {
    const undated = Object.entries(ROUTES).flatMap(([pattern, [routes]]) => {
      const [old, recent] = releases.map((release) => parametersOf(routes, release));
      // Without the route, the whole kind is refused.
      if (old.length === 0) return [];
      return kindsOf(pattern).flatMap(({ token, fields }) =>
        spotsIn(rootOf(fields), {})
          .filter(({ key, traits }) => recent.includes(key) && !old.includes(key) && !traits.since)
          .map(({ path }) => `${token} ${path.join(".")}`),
      );
    });
    // These go with a `type` that is refused itself.
    expect(undated.filter((field) => !field.includes("MetricsServer openTelemetry."))).toEqual([]);
  });
});
