import {
  type Config,
  type ValueType,
  caseless,
  exactText,
  field,
  int,
  matching,
  output,
  text,
  storedAsBytes,
} from "../../../fields";
import { type Pve, url } from "../../../pve";
import { isOnline, listNodes } from "../../shared/nodes";
import { storageDefinition } from "./definition";
import { FIXED, backupFields, host } from "./fields";

const GENERATE = "autogen";
const KEY = "encryption-key";

function isKeyFile(value: string): boolean {
  try {
    return "data" in (JSON.parse(value) as object);
  } catch {
    return false;
  }
}

const keyFile: ValueType<string> = {
  ...exactText,
  problem: (value) =>
    value === GENERATE || isKeyFile(value)
      ? undefined
      : `must be "${GENERATE}", or the JSON text of a key file from "proxmox-backup-client key create --kdf none"`,
};

const publicKey: ValueType<string> = {
  ...exactText,
  problem: (value) => (value.includes("-----BEGIN") ? undefined : "must be a public key in PEM format"),
  encode: (value) => Buffer.from(value).toString("base64"),
  decode: (raw) => Buffer.from(raw, "base64").toString(),
};

async function holdsBackups(pve: Pve, name: string, { nodes }: Config): Promise<boolean> {
  const user = (await listNodes(pve)).find(
    ({ node, status }) => isOnline({ status }) && (nodes?.split(",").includes(node) ?? true),
  );
  if (!user) return true;
  return pve.get<unknown[]>(url`/nodes/${user.node}/storage/${name}/content`).then(
    (backups) => backups.length > 0,
    () => true,
  );
}

export const backupServer = storageDefinition("pbs", {
  description: "A datastore of a Proxmox Backup Server.",
  example: `new proxmox.storage.BackupServer("pbs", {
  server: "pbs.example.com",
  datastore: "main",
  username: "pve@pbs!cluster",
  password: new pulumi.Config().requireSecret("backupServerToken"),
});`,
  importId: "pbs",
  content: { allowed: ["backup", "none"], absent: ["backup"] },
  fields: {
    server: field("server", host, "The backup server.", FIXED),
    port: field("port", int(1, 65_535), "Its port.", { absent: 8007 }),
    datastore: field("datastore", storedAsBytes(text), "The datastore.", FIXED),
    namespace: field("namespace", storedAsBytes(text), "The namespace in the datastore."),
    username: field("username", storedAsBytes(text), "A user or an API token of the backup server."),
    password: field("password", exactText, "That user's password, or the token's secret.", { writeOnly: "hidden" }),
    fingerprint: field(
      "fingerprint",
      caseless(matching(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/i, "32 pairs of hex digits with colons between them")),
      "The SHA-256 fingerprint of its certificate, if no authority signed that.",
    ),
    encryptionKey: field(
      KEY,
      keyFile,
      `Encrypts backups on the nodes: the text of a key file, or "${GENERATE}" to have PVE make one.`,
      { writeOnly: "hidden" },
    ),
    masterPublicKey: field(
      "master-pubkey",
      publicKey,
      "An RSA key in PEM format. Each backup gets a copy of the encryption key that its private half can open.",
      { writeOnly: "hidden" },
    ),
    generatedKey: output(
      "@generated-key",
      exactText,
      "The key that PVE made. Keep a copy outside the cluster and the stack.",
      { secret: true },
    ),
    keyFingerprint: output("@key-fingerprint", text, "The fingerprint of the encryption key, or 1 if it has none."),
    ...backupFields,
  },
  // Under the keys' names, PVE reports only that they are set.
  present: ({ [KEY]: fingerprint, "master-pubkey": _, ...live }) =>
    fingerprint ? { ...live, "@key-fingerprint": fingerprint } : live,
  review({ plan, before, disrupt, markUnknown }) {
    if (!plan.changes.some(({ key }) => key === KEY)) return;
    markUnknown("generatedKey");
    markUnknown("keyFingerprint");
    if (!before["@key-fingerprint"]) return;
    disrupt(
      KEY,
      "encryptionKey",
      "takes the place of the present key, without which the existing backups cannot be restored. Keep a copy of that key.",
    );
  },
  written({ config }, { set, unset, memo }) {
    if (set[KEY] !== undefined || unset.includes(KEY)) delete memo["@generated-key"];
    if (set[KEY] === GENERATE && config?.[KEY]) memo["@generated-key"] = config[KEY];
  },
  async beforeDelete(pve, name, { inputs: { encryptionKey = GENERATE }, live }) {
    if (!live["@key-fingerprint"] || encryptionKey !== GENERATE || !(await holdsBackups(pve, name, live))) return;
    throw new Error(
      `Deleting "${name}" would delete the key of its backups, and the program holds no copy. Save /etc/pve/priv/storage/${name}.enc, ` +
        `then declare it as encryptionKey, or run "pvesm remove ${name}" on a node and refresh.`,
    );
  },
});
