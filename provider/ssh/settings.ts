export interface SshSettings {
  /** `root` unless given. */
  username?: string;
  password?: string;
  /** The key itself, not its path. */
  privateKey?: string;
  agent?: boolean;
  /** Implies `agent`. `SSH_AUTH_SOCK` unless given. */
  agentSocket?: string;
  port?: number;
  /** `SHA256:…` fingerprints or public keys. When given, they alone are trusted. */
  hostKeys?: readonly string[];
  /** `~/.ssh/known_hosts` unless given. */
  knownHostsFile?: string;
  /** Node name to `host` or `host:port`, where the address that PVE reports is not reachable. */
  nodes?: Readonly<Record<string, string>>;
  /** `[user@]host[:port]` of a bastion. It gets the same credentials as the nodes. */
  jumpHost?: string;
  /** Work as root through `sudo`, which must ask for no password. */
  sudo?: boolean;
  /** `host:port` of a SOCKS5 proxy, through which the jump host or else the node is dialled. */
  socks5Server?: string;
  socks5Username?: string;
  socks5Password?: string;
}

type Environment = Readonly<Record<string, string | undefined>>;

const prefix = "PROXMOX_VE_SSH_";

/** Holds only the keys whose variable is set, so that it can be spread under the provider's configuration. */
export function sshSettingsFromEnvironment(env: Environment): SshSettings {
  function read<T>(name: string, parse: (text: string, variable: string) => T): T | undefined {
    // bpg's provider also reads its variables under an older prefix.
    const text = env[prefix + name] || env[`PM_VE_SSH_${name}`];
    return text?.trim() ? parse(text, prefix + name) : undefined;
  }
  const trimmed = (text: string) => text.trim();
  const settings: SshSettings = {
    username: read("USERNAME", trimmed),
    password: read("PASSWORD", (text) => text),
    privateKey: read("PRIVATE_KEY", trimmed),
    agent: read("AGENT", parseFlag),
    agentSocket: read("AUTH_SOCK", trimmed),
    port: read("PORT", parsePort),
    hostKeys: read("HOST_KEYS", parseList),
    knownHostsFile: read("KNOWN_HOSTS_FILE", trimmed),
    nodes: read("NODES", parseNodes),
    socks5Server: read("SOCKS5_SERVER", trimmed),
    socks5Username: read("SOCKS5_USERNAME", trimmed),
    socks5Password: read("SOCKS5_PASSWORD", (text) => text),
    jumpHost: read("JUMP_HOST", trimmed),
    sudo: read("SUDO", parseFlag),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

export function usesAgent(settings: SshSettings): boolean {
  return settings.agent ?? Boolean(settings.agentSocket);
}

/** SSH is off until the user names a way to log in. */
export function hasSshLogin(settings: SshSettings | undefined): settings is SshSettings {
  return settings !== undefined && Boolean(settings.password || settings.privateKey || usesAgent(settings));
}

/** `need` completes "PVE's API cannot …"; `alternative` is a sentence that says how to do without SSH. */
export function requireSsh(settings: SshSettings | undefined, need: string, alternative: string): SshSettings {
  if (hasSshLogin(settings)) return settings;
  throw new Error(
    `PVE's API cannot ${need}, and the provider has no SSH login. Set ssh.agent, ssh.privateKey or ssh.password ` +
      `on the provider (or ${prefix}AGENT=true). ${alternative}`,
  );
}

export function parsePort(text: string, source: string): number {
  const port = /^\s*\d+\s*$/.test(text) ? Number(text) : 0;
  if (port < 1 || port > 65535) throw new Error(`${source} needs a port from 1 to 65535, not "${text}".`);
  return port;
}

function parseFlag(text: string, variable: string): boolean {
  if (/^(1|true|yes|on)$/i.test(text.trim())) return true;
  if (/^(0|false|no|off)$/i.test(text.trim())) return false;
  throw new Error(`${variable} must be true or false, not "${text}".`);
}

function parseList(text: string): string[] {
  return text
    .split(/[,;\n]|\s(?=SHA256:)/)
    .map((item) => item.trim())
    .filter(Boolean);
}

function parseNodes(text: string, variable: string): Record<string, string> {
  const pairs = text
    .replace(/\s*=\s*/g, "=")
    .split(/[,;\s]+/)
    .filter(Boolean)
    .map((pair): [string, string] => {
      const [node, address, ...rest] = pair.split("=");
      if (node && address && rest.length === 0) return [node, address];
      throw new Error(`${variable} must look like "pve1=192.0.2.10,pve2=pve2.example.com:2222", not "${pair}".`);
    });
  return Object.fromEntries(pairs);
}
