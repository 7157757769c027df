import type { ConnectConfig, utils } from "ssh2";
import { usesAgent, type SshSettings } from "./settings";

export type Login = Pick<ConnectConfig, "password" | "privateKey" | "agent"> & { username: string };

export function loginOf(settings: SshSettings, parseKey: typeof utils.parseKey): Login {
  return {
    username: settings.username || "root",
    password: settings.password || undefined,
    privateKey: settings.privateKey ? checkedKey(settings.privateKey, parseKey) : undefined,
    agent: usesAgent(settings) ? agentSocket(settings) : undefined,
  };
}

export function describeLogin({ privateKey, agent, password }: Login): string {
  return [privateKey && "the private key", agent && "the agent's keys", password && "the password"]
    .filter(Boolean)
    .join(" and ");
}

function agentSocket(settings: SshSettings): string {
  const onWindows = process.platform === "win32" ? "\\\\.\\pipe\\openssh-ssh-agent" : undefined;
  const socket = settings.agentSocket || process.env.SSH_AUTH_SOCK || onWindows;
  if (socket) return socket;
  throw new Error("ssh.agent is on, but SSH_AUTH_SOCK is not set. Start an SSH agent, or set ssh.agentSocket.");
}

/** Keys arrive indented from YAML, with Windows line ends, or with `\n` spelled out by a CI variable. */
function checkedKey(text: string, parseKey: typeof utils.parseKey): string {
  const key = text
    .split(/\\n|\n/)
    .map((line) => line.trim())
    .join("\n")
    .trim();
  const parsed = parseKey(key);
  if (!(parsed instanceof Error) && parsed.isPrivateKey()) return key;
  if (parsed instanceof Error && /encrypted|passphrase/i.test(parsed.message)) {
    throw new Error("ssh.privateKey has a passphrase. Add the key to an SSH agent and set ssh.agent instead.");
  }
  throw new Error(
    "ssh.privateKey is not a private key. Give the text of the key file, from -----BEGIN to the end, " +
      "not its path or its .pub half.",
  );
}
