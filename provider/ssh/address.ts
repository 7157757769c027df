import { isIPv6 } from "node:net";
import type { Pve } from "../pve/api";
import { parsePort, type SshSettings } from "./settings";

export interface SshAddress {
  host: string;
  port: number;
}

interface ClusterMember {
  type: string;
  name: string;
  ip?: string;
}

/** The address in `ssh.nodes`, or else the one by which the cluster knows the node. */
export async function nodeAddress(
  pve: Pick<Pve, "getStable">,
  settings: SshSettings,
  node: string,
): Promise<SshAddress> {
  const port = settings.port ?? 22;
  const declared = settings.nodes?.[node];
  if (declared) return parseAddress(declared.trim(), port, `ssh.nodes.${node}`);

  const remedy = `Give it in the provider's ssh.nodes: { ${node}: "ADDRESS" }.`;
  const members = await pve.getStable<ClusterMember[]>("/cluster/status").catch((cause: Error) => {
    throw new Error(`Cannot look up the address of node ${node}: ${cause.message} ${remedy}`, { cause });
  });
  const host = members.find(({ type, name }) => type === "node" && name === node)?.ip;
  if (!host) throw new Error(`PVE reports no address for node ${node}. ${remedy}`);
  return { host, port };
}

export function parseJumpHost(text: string): { username?: string; address: SshAddress } {
  const [, username, host = ""] = /^(?:(.+)@)?(.*)$/s.exec(text.trim()) ?? [];
  return { username, address: parseAddress(host, 22, "ssh.jumpHost") };
}

export function parseAddress(text: string, defaultPort: number, source: string): SshAddress {
  if (isIPv6(text)) return { host: text, port: defaultPort };
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([\w.-]+))(?::(\d+))?$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (!host) throw new Error(`${source} must be a host or host:port, such as "pve1.example.com:2222", not "${text}".`);
  return { host, port: port ? parsePort(port, source) : defaultPort };
}

/** As OpenSSH writes it in known_hosts. */
export function addressName({ host, port }: SshAddress): string {
  return port === 22 ? host : `[${host}]:${port}`;
}
