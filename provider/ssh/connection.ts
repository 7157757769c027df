import type { Duplex } from "node:stream";
import { promisify } from "node:util";
import type { Client, ServerHostKeyAlgorithm } from "ssh2";
import { addressName, parseJumpHost, type SshAddress } from "./address";
import { keyType, loadHostTrust, type HostTrust } from "./host-keys";
import { describeLogin, loginOf, type Login } from "./login";
import type { SshSettings } from "./settings";
import { throughSocks } from "./socks";

const algorithmsByKeyType: Record<string, ServerHostKeyAlgorithm[]> = {
  "ssh-ed25519": ["ssh-ed25519"],
  "ecdsa-sha2-nistp256": ["ecdsa-sha2-nistp256"],
  "ecdsa-sha2-nistp384": ["ecdsa-sha2-nistp384"],
  "ecdsa-sha2-nistp521": ["ecdsa-sha2-nistp521"],
  "ssh-rsa": ["rsa-sha2-512", "rsa-sha2-256"],
};

type SshError = Error & { level?: string };

/** One host on the way to a node. */
interface Hop {
  /** "pve1" or "the jump host" */
  name: string;
  address: SshAddress;
  /** What to do if it cannot be reached. */
  remedy: string;
  /** The connection through which it is dialled. */
  through?: Client;
}

/** Logs in to a node, through the jump host if there is one. Ending the client ends that connection too. */
export async function connectToNode(
  settings: SshSettings,
  node: string,
  address: SshAddress,
  signal: AbortSignal,
): Promise<Client> {
  const dialler = settings.jumpHost ? "the jump host" : "this machine";
  const remedy = `If ${dialler} reaches it by another address or port, set the provider's ssh.nodes: { ${node}: "HOST:PORT" }.`;
  if (!settings.jumpHost) return connect(settings, { name: node, address, remedy }, signal);

  const { username = settings.username, address: jumpAddress } = parseJumpHost(settings.jumpHost);
  const jumpHop = { name: "the jump host", address: jumpAddress, remedy: "Check ssh.jumpHost." };
  const through = await connect({ ...settings, username }, jumpHop, signal);
  try {
    const client = await connect(settings, { name: node, address, remedy, through }, signal);
    through.once("close", () => client.destroy());
    return client.once("close", () => through.end());
  } catch (error) {
    through.end();
    throw error;
  }
}

function tunnelTo({ through, address: { host, port } }: Hop): Promise<Duplex> | undefined {
  return through && promisify<Duplex>((done) => through.forwardOut("127.0.0.1", 0, host, port, done))();
}

/** A host has a key of each type and shows one, while the user may trust another: so ask for each in turn. */
async function connect(settings: SshSettings, hop: Hop, signal: AbortSignal): Promise<Client> {
  const { default: ssh2 } = await import("ssh2");
  const { address } = hop;
  const login = loginOf(settings, ssh2.utils.parseKey);
  const trust = await loadHostTrust(settings, address);
  const refused: Buffer[] = [];

  for (;;) {
    signal.throwIfAborted();
    const refusals = refused.length;
    const algorithms = Object.entries(algorithmsByKeyType)
      .filter(([type]) => !refused.some((key) => keyType(key) === type))
      .flatMap(([, names]) => names);
    if (refused[0] && algorithms.length === 0) throw new Error(trust.refusal(refused[0]));
    try {
      const sock = await (tunnelTo(hop) ?? throughSocks(settings, address));
      return await handshake(new ssh2.Client(), { address, sock, login, trust, algorithms, refused, signal });
    } catch (error) {
      signal.throwIfAborted();
      if (refused.length > refusals) continue;
      throw new Error(explain(error as SshError, hop, login, refused[0] && trust.refusal(refused[0])), {
        cause: error,
      });
    }
  }
}

interface Attempt {
  address: SshAddress;
  sock?: Duplex;
  login: Login;
  trust: HostTrust;
  algorithms: ServerHostKeyAlgorithm[];
  /** Gains the host's key if it is not trusted. */
  refused: Buffer[];
  signal: AbortSignal;
}

function handshake(
  client: Client,
  { address, sock, login, trust, algorithms, refused, signal }: Attempt,
): Promise<Client> {
  const abort = () => client.destroy();
  signal.addEventListener("abort", abort);
  return new Promise<Client>((resolve, reject) => {
    client.on("ready", () => resolve(client));
    client.on("close", () => reject(new Error("the host closed the connection")));
    client.on("error", (error: SshError) => {
      // After a fault of the agent, ssh2 goes on to the next way of logging in.
      if (error.level === "agent") return;
      reject(error);
      client.destroy();
    });
    client.on("connect", () => client.setNoDelay(true));
    client.connect({
      ...address,
      ...login,
      sock,
      keepaliveInterval: 10_000,
      algorithms: { serverHostKey: algorithms },
      hostVerifier: (key: Buffer) => {
        if (!trust.accepts(key)) refused.push(key);
        return trust.accepts(key);
      },
    });
  }).finally(() => signal.removeEventListener("abort", abort));
}

function explain(error: SshError, { name, address, remedy }: Hop, login: Login, keyRefusal?: string): string {
  if (error.level === "client-authentication") {
    const agentHint = login.agent ? ", and that `ssh-add -l` lists the key" : "";
    return (
      `${name} refused the SSH login of ${login.username} with ${describeLogin(login)}. ` +
      `Check ssh.username (a Linux account of the node, without @pam) and its authorized_keys or password${agentHint}.`
    );
  }
  return keyRefusal ?? `Cannot reach ${name} over SSH at ${addressName(address)}: ${error.message}. ${remedy}`;
}
