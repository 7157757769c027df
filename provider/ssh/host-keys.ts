import { createHash, createHmac } from "node:crypto";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { addressName, type SshAddress } from "./address";
import type { SshSettings } from "./settings";

export interface HostTrust {
  accepts(key: Buffer): boolean;
  /** Why the key is not accepted, and what to do. */
  refusal(key: Buffer): string;
}

export function fingerprint(key: Buffer): string {
  return `SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
}

/** A key's wire form starts with the name of its type. */
export function keyType(key: Buffer): string {
  return key.subarray(4, 4 + key.readUInt32BE(0)).toString();
}

export async function loadHostTrust(settings: SshSettings, address: SshAddress): Promise<HostTrust> {
  const name = addressName(address).toLowerCase();
  const shown = (key: Buffer) => `${name} shows the SSH host key ${fingerprint(key)} (${keyType(key)})`;
  const verify = "Compare it with `ssh-keygen -lf` of /etc/ssh/ssh_host_*_key.pub on the node's console";

  if (settings.hostKeys?.length) {
    const pins = settings.hostKeys.map(parsePin);
    return {
      accepts: (key) => pins.includes(fingerprint(key)),
      refusal: (key) => `${shown(key)}, which is not in ssh.hostKeys. ${verify}; if it is right, add it there.`,
    };
  }

  const file = (settings.knownHostsFile ?? "~/.ssh/known_hosts").replace(/^~(?=[/\\])/, () => homedir());
  const text = await readFile(file, "utf8").catch((cause: NodeJS.ErrnoException) => {
    if (cause.code === "ENOENT" && !settings.knownHostsFile) return "";
    throw new Error(`Cannot read ${file} (${cause.code}). Correct ssh.knownHostsFile, or set ssh.hostKeys.`, { cause });
  });
  const { trusted, revoked } = parseKnownHosts(text, name);
  return {
    accepts: (key) => trusted.has(fingerprint(key)) && !revoked.has(fingerprint(key)),
    refusal: (key) => {
      if (revoked.has(fingerprint(key)))
        return `${shown(key)}, which ${file} marks as revoked. Give the node a new key.`;
      const cause = trusted.size > 0 ? `but ${file} has another key for it` : `which is not in ${file}`;
      return `${shown(key)}, ${cause}. ${verify}; if it is right, add the fingerprint to the provider's ssh.hostKeys.`;
    },
  };
}

/** Takes a fingerprint, a line of `ssh-keygen -l` or `ssh-keyscan`, or a public key. */
function parsePin(pin: string): string {
  const hash = /(?:^|\s)(?:SHA256:)?([A-Za-z0-9+/]{43})=?(?:\s|$)/i.exec(pin)?.[1];
  if (hash) return `SHA256:${hash}`;
  const key = /(?:^|\s)(?:ssh|ecdsa)-\S+\s+(AAAA[A-Za-z0-9+/]+=*)/.exec(pin)?.[1];
  if (key) return fingerprint(Buffer.from(key, "base64"));
  throw new Error(
    "An entry of ssh.hostKeys is neither a SHA256:… fingerprint nor a public key. " +
      "Get one with `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` on the node.",
  );
}

function parseKnownHosts(text: string, name: string) {
  const trusted = new Set<string>();
  const revoked = new Set<string>();
  for (const line of text.split("\n")) {
    const words = line.trim().split(/\s+/);
    const marker = words[0]?.startsWith("@") ? words.shift() : undefined;
    const [hosts, , key] = words;
    if (!hosts || !key || hosts.startsWith("#") || !namesHost(hosts, name)) continue;
    if (marker === "@revoked") revoked.add(fingerprint(Buffer.from(key, "base64")));
    if (marker === undefined) trusted.add(fingerprint(Buffer.from(key, "base64")));
  }
  return { trusted, revoked };
}

function namesHost(hosts: string, name: string): boolean {
  if (hosts.startsWith("|1|")) {
    const [salt = "", hash] = hosts.slice(3).split("|");
    return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  }
  const fitting = hosts.split(",").filter((pattern) => wildcard(pattern.replace(/^!/, "")).test(name));
  return fitting.length > 0 && !fitting.some((pattern) => pattern.startsWith("!"));
}

function wildcard(pattern: string): RegExp {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`, "i");
}
