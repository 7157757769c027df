import { existsSync, readFileSync } from "node:fs";
import { ownsKey } from "../../provider/fields";
import { resources } from "../../provider/resources";
import { inRoot } from "../../tools/paths";

/** Each kind's route, and the parameters that have no field of that key, by the reason. */
const ROUTES: Record<string, [route: string, unmapped?: Record<string, string>]> = {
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

const files = ["8.4", "9.1"].map((release) => inRoot(`../shared/pve-${release}-api.json`));
const flatten = (nodes) => nodes.flatMap((node) => [node, ...flatten(node.children ?? [])]);

(files.every(existsSync) ? test : test.skip)(
  "every parameter has a field or a reason (skipped without ../shared)",
  () => {
    const nodes = files.flatMap((file) => flatten(JSON.parse(readFileSync(file, "utf8"))));
    for (const [token, [route, unmapped = {}]] of Object.entries(ROUTES)) {
      const [method, path] = route.split(" ");
      const { fields } = resources.find((kind) => kind.token === token);
      const keys = nodes
        .filter((node) => node.path === path)
        .flatMap(({ info }) => Object.keys(info[method].parameters.properties));
      expect(keys).not.toEqual([]);
      const excused = Object.values(unmapped).flatMap((names) => names.split(" "));
      expect({ [token]: new Set(keys.filter((key) => !ownsKey(fields, key))) }).toEqual({ [token]: new Set(excused) });
    }
  },
);
