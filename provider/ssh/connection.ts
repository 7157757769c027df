import { promisify } from "node:util";
import type { Client, ServerHostKeyAlgorithm } from "ssh2";
import type { Pve } from "../pve/api";
import { addressName, nodeAddress, type SshAddress } from "./address";
import { nodeFiles, type NodeFiles } from "./files";
import { keyType, loadHostTrust, type HostTrust } from "./host-keys";
import { describeLogin, loginOf, type Login } from "./login";
import type { SshSettings } from "./settings";

const algorithmsByKeyType: Record<string, ServerHostKeyAlgorithm[]> = {
  "ssh-ed25519": ["ssh-ed25519"],
  "ecdsa-sha2-nistp256": ["ecdsa-sha2-nistp256"],
  "ecdsa-sha2-nistp384": ["ecdsa-sha2-nistp384"],
  "ecdsa-sha2-nistp521": ["ecdsa-sha2-nistp521"],
  "ssh-rsa": ["rsa-sha2-512", "rsa-sha2-256"],
};

type SshError = Error & { level?: string };

/**
 * Runs `work` on the files of a node. Only SFTP is spoken, so no shell ever sees a path or a text.
 * There is one connection to a node at a time, as OpenSSH drops logins when over ten arrive together.
 */
export async function withNodeFiles<T>(
  pve: Pick<Pve, "getStable" | "exclusive" | "signal">,
  settings: SshSettings,
  node: string,
  work: (files: NodeFiles) => Promise<T>,
): Promise<T> {
  const address = await nodeAddress(pve, settings, node);
  return pve.exclusive(`ssh to ${node}`, async () => {
    const client = await connect(settings, node, address, pve.signal);
    const abort = () => client.destroy();
    pve.signal.addEventListener("abort", abort);
    const lost = new Promise<never>((_, reject) =>
      client.once("close", () => reject(new Error(`The SSH connection to ${node} was lost. Run it again.`))),
    );
    const session = async () => {
      const sftp = await promisify(client.sftp.bind(client))().catch((cause: Error) => {
        throw new Error(`${node} does not serve SFTP. Enable "Subsystem sftp" in its sshd_config.`, { cause });
      });
      return work(nodeFiles(sftp, node));
    };
    try {
      return await Promise.race([session(), lost]);
    } catch (error) {
      pve.signal.throwIfAborted();
      throw error;
    } finally {
      pve.signal.removeEventListener("abort", abort);
      client.end();
    }
  });
}

/** A host has a key of each type and shows one, while the user may trust another: so ask for each in turn. */
async function connect(settings: SshSettings, node: string, address: SshAddress, signal: AbortSignal): Promise<Client> {
  const { default: ssh2 } = await import("ssh2");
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
      return await handshake(new ssh2.Client(), { address, login, trust, algorithms, refused, signal });
    } catch (error) {
      signal.throwIfAborted();
      if (refused.length > refusals) continue;
      throw new Error(explain(error as SshError, node, address, login, refused[0] && trust.refusal(refused[0])), {
        cause: error,
      });
    }
  }
}

interface Attempt {
  address: SshAddress;
  login: Login;
  trust: HostTrust;
  algorithms: ServerHostKeyAlgorithm[];
  /** Gains the host's key if it is not trusted. */
  refused: Buffer[];
  signal: AbortSignal;
}

function handshake(client: Client, { address, login, trust, algorithms, refused, signal }: Attempt): Promise<Client> {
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
      keepaliveInterval: 10_000,
      algorithms: { serverHostKey: algorithms },
      hostVerifier: (key: Buffer) => {
        if (!trust.accepts(key)) refused.push(key);
        return trust.accepts(key);
      },
    });
  }).finally(() => signal.removeEventListener("abort", abort));
}

function explain(error: SshError, node: string, address: SshAddress, login: Login, keyRefusal?: string): string {
  if (error.level === "client-authentication") {
    const agentHint = login.agent ? ", and that `ssh-add -l` lists the key" : "";
    return (
      `${node} refused the SSH login of ${login.username} with ${describeLogin(login)}. ` +
      `Check ssh.username (a Linux account of the node, without @pam) and its authorized_keys or password${agentHint}.`
    );
  }
  return (
    keyRefusal ??
    `Cannot reach ${node} over SSH at ${addressName(address)}: ${error.message}. ` +
      `If this machine reaches it by another address or port, set the provider's ssh.nodes: { ${node}: "HOST:PORT" }.`
  );
}
