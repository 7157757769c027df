import {
  type Finding,
  type Tree,
  exactText,
  flag,
  formatPath,
  group,
  int,
  isTree,
  list,
  mapOf,
  matching,
  parsePath,
  setting,
  text,
  validate,
  valueAt,
} from "./fields";
import { type WireObject, markSecret, unwrap } from "./plugin/values";
import { type ConnectionSettings, settingsFromEnvironment, settingsProblems } from "./pve";
import { type SshSettings, sshSettingsFromEnvironment } from "./ssh";

export interface ProviderSettings extends ConnectionSettings {
  readonly defaultTags?: readonly string[];
  readonly acceptMoveTo?: string;
  readonly avoidNodes?: readonly string[];
  readonly alwaysRefresh?: boolean;
  readonly ssh?: SshSettings;
}

const lines = list(text, { repeated: true });
const secret = { secret: true };
export const tag = matching(/^[a-z0-9_][a-z0-9_+.-]*$/i, "a tag of letters, digits and _ + . -");
export const vmId = int(100, 999_999_999);

export const providerFields = {
  endpoint: setting(
    text,
    "A node of the cluster: `pve1`, `https://pve1:8006` or the URL of its API. Variable: `PROXMOX_VE_ENDPOINT`.",
  ),
  fallbackEndpoints: setting(lines, "Other nodes of the same cluster, which take over when the endpoint is down."),
  acceptMoveTo: setting(
    text,
    "The endpoint of another cluster, to which the stack is meant to move. Variable: `PROXMOX_VE_ACCEPT_MOVE_TO`.",
  ),
  apiToken: setting(exactText, "An API token, as `user@realm!name=secret`. Variable: `PROXMOX_VE_API_TOKEN`.", secret),
  username: setting(text, "The user of a password login, as `user@realm`. Variable: `PROXMOX_VE_USERNAME`."),
  password: setting(exactText, "That user's password. Variable: `PROXMOX_VE_PASSWORD`.", secret),
  otp: setting(exactText, "That user's one-time code. Variable: `PROXMOX_VE_OTP`.", secret),
  caCertificate: setting(
    exactText,
    "The authority that signed the nodes' certificates. Variable: `PROXMOX_VE_CA_CERTIFICATE`.",
  ),
  fingerprints: setting(
    lines,
    "SHA-256 fingerprints of the certificates to trust. Variable: `PROXMOX_VE_FINGERPRINTS`.",
  ),
  insecure: setting(flag, "Trust any certificate. Variable: `PROXMOX_VE_INSECURE`."),
  vmIdRange: group("Where the ids of guests without a `vmId` come from.", {
    min: setting(vmId, "The lowest id."),
    max: setting(vmId, "The highest id."),
  }),
  defaultTags: setting(list(tag), "Tags that every guest gets, beside its own."),
  avoidNodes: setting(
    list(matching(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i, "a node's name")),
    "Nodes to keep empty, as for maintenance. Guests that declare no `node` are not placed there, and are migrated away.",
  ),
  alwaysRefresh: setting(flag, "Refresh before every preview and update, so that they show the changes made by hand."),
  concurrency: setting(int(1), "How many heavy tasks, such as full clones, run at once on one node or storage."),
  headers: setting(mapOf(text), "Extra HTTP headers, for a reverse proxy in front of PVE.", secret),
  ssh: group("A login on the nodes, for the few things that PVE's API cannot do. Variables: `PROXMOX_VE_SSH_*`.", {
    username: setting(text, "The user on the nodes."),
    password: setting(exactText, "That user's password.", secret),
    privateKey: setting(exactText, "That user's private key.", secret),
    agent: setting(flag, "Log in through the SSH agent."),
    agentSocket: setting(text, "The agent's socket, unless it is `SSH_AUTH_SOCK`."),
    port: setting(int(1, 65_535), "The nodes' SSH port."),
    hostKeys: setting(lines, "The host keys to trust, or their fingerprints."),
    knownHostsFile: setting(text, "The file of known hosts, unless it is `~/.ssh/known_hosts`."),
    nodes: setting(mapOf(text), "The address of each node, where the one that the cluster reports cannot be reached."),
    jumpHost: setting(text, "A bastion through which the nodes are reached, as `[user@]host[:port]`."),
    sudo: setting(flag, "Work as root through `sudo`, which must ask the user for no password."),
  }),
};

/** The engine's own keys in a provider's configuration. */
const ENGINE_KEYS = /^(version|pluginDownloadURL|__.*)$/;
/** `ssh` arrives as one JSON string, so it can only be secret as a whole. */
const SECRET_KEYS = ["apiToken", "password", "otp", "headers", "ssh"];

export const withSecretsMarked = (config: WireObject): WireObject =>
  SECRET_KEYS.map((key) => [key]).reduce(markSecret, config);

/** The engine sends whatever is not a string as JSON text. */
export function configValues(config: WireObject): ReturnType<typeof unwrap> {
  const outer = unwrap(config);
  const entries = Object.entries(outer.values).filter(([key]) => !ENGINE_KEYS.test(key));
  const inner = unwrap(
    Object.fromEntries(entries.map(([key, value]) => [key, typeof value === "string" ? fromText(key, value) : value])),
  );
  return { ...inner, unknown: [...outer.unknown, ...inner.unknown] };
}

function fromText(key: string, value: string): unknown {
  const node = valueAt(providerFields, [key]) as (typeof providerFields)[keyof typeof providerFields] | undefined;
  const kind = node?.kind === "leaf" ? node.type.shape.kind : node?.kind;
  if (kind === "string" || kind === undefined) return value;
  try {
    return JSON.parse(value);
  } catch {
    // `pulumi config set proxmox:defaultTags a,b` means a list to whoever types it.
    return kind === "list" ? value.split(/[\s,]+/).filter(Boolean) : value;
  }
}

/** The configuration over the environment. What comes from the environment stays in this process. */
export function resolveSettings(
  config: WireObject,
  env: NodeJS.ProcessEnv,
): { settings: ProviderSettings; problems: Finding[] } {
  const { values, unknown } = configValues(config);
  const invalid = validate(providerFields, values, unknown);
  const valid: Tree = Object.fromEntries(
    Object.entries(values).filter(([key]) => !invalid.some(({ path }) => path[0] === key)),
  );
  const {
    endpoint,
    fallbackEndpoints = [],
    ssh,
    ...stated
  } = valid as Partial<ProviderSettings> & { endpoint?: string; fallbackEndpoints?: string[] };

  const { endpoints = [], apiToken, username, password, otp, authTicket, ...ambient } = settingsFromEnvironment(env);
  // A login in the configuration is never outranked by another kind of login in the environment.
  const ambientLogin = stated.apiToken
    ? {}
    : stated.username || stated.password
      ? { username, password, otp }
      : { apiToken, username, password, otp, authTicket };
  const settings = {
    ...ambient,
    ...ambientLogin,
    acceptMoveTo: env.PROXMOX_VE_ACCEPT_MOVE_TO || undefined,
    ...stated,
    endpoints: [...(endpoint ? [endpoint] : endpoints), ...fallbackEndpoints],
    ssh: { ...sshSettingsFromEnvironment(env), ...(isTree(ssh) ? ssh : {}) },
  };
  const unusable =
    unknown.length > 0
      ? []
      : settingsProblems(settings).map(({ property, message }) => ({ path: parsePath(property), message }));
  const reported = new Set(invalid.map(({ path }) => formatPath(path.slice(0, 1))));
  return { settings, problems: [...invalid, ...unusable.filter(({ path }) => !reported.has(formatPath(path)))] };
}
