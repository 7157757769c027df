import { createHash, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Connection } from "ssh2";
import { accessState, findUser } from "../access/store";
import { type Cluster, defineState, type SimulatorModule } from "../core";
import { serveSftp } from "./sftp";

export interface SshService {
  /** The provider's `ssh` configuration for this cluster. */
  settings: { username: string; password: string; hostKeys: string[]; nodes: Record<string, string> };
  /** The same, as `PROXMOX_VE_SSH_*` variables. */
  environment: Record<string, string>;
  /** The permissions of each file that was written, by `node:path`. */
  modes: Map<string, number>;
  close(): Promise<void>;
}

const services = defineState(() => new Set<SshService>());

/** Serves SFTP on loopback, a port for each node, to root with its password. It ends with the simulator. */
export async function serveSsh(cluster: Cluster): Promise<SshService> {
  const { default: ssh2 } = await import("ssh2");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
  const hostKey = privateKey.export({ type: "sec1", format: "pem" });
  const parsed = ssh2.utils.parseKey(hostKey);
  if (parsed instanceof Error) throw parsed;
  const fingerprint = `SHA256:${createHash("sha256").update(parsed.getPublicSSH()).digest("base64").replace("=", "")}`;
  const password = findUser(accessState(cluster), "root@pam").password ?? "";
  const modes = new Map<string, number>();
  const sockets = new Set<Socket>();

  const listeners = cluster.nodes.map((node) => {
    const ssh = new ssh2.Server({ hostKeys: [hostKey] }, (client) =>
      serve(cluster, node.name, client, password, modes),
    );
    const server = createServer({ noDelay: true }, (socket) => {
      if (!node.online) return void socket.destroy();
      sockets.add(socket.on("close", () => sockets.delete(socket)));
      ssh.injectSocket(socket);
    });
    return { node: node.name, server: server.listen(0, "127.0.0.1") };
  });
  await Promise.all(listeners.map(({ server }) => once(server, "listening")));
  const addresses = listeners.map(
    ({ node, server }) => [node, `127.0.0.1:${(server.address() as AddressInfo).port}`] as const,
  );

  const service: SshService = {
    settings: { username: "root", password, hostKeys: [fingerprint], nodes: Object.fromEntries(addresses) },
    environment: {
      PROXMOX_VE_SSH_PASSWORD: password,
      PROXMOX_VE_SSH_HOST_KEYS: fingerprint,
      PROXMOX_VE_SSH_NODES: addresses.map((pair) => pair.join("=")).join(","),
    },
    modes,
    async close() {
      for (const socket of sockets) socket.destroy();
      await Promise.all(listeners.map(({ server }) => new Promise((resolve) => server.close(resolve))));
    },
  };
  services(cluster).add(service);
  return service;
}

function serve(cluster: Cluster, node: string, client: Connection, password: string, modes: Map<string, number>): void {
  client.on("error", () => client.end());
  client.on("authentication", (login) => {
    if (login.username === "root" && login.method === "password" && login.password === password) login.accept();
    else login.reject(["password"]);
  });
  client.on("session", (accept) => accept().on("sftp", (start) => serveSftp(cluster, node, start(), modes)));
}

export const sshModule: SimulatorModule = {
  routes: [],
  stop: async (cluster) => void (await Promise.all([...services(cluster)].map((service) => service.close()))),
};
