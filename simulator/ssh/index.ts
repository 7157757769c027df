/* A node's SSH server, over the simulated files. It executes nothing on this machine. */
import { createHash, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Connection } from "ssh2";
import { accessState, findUser } from "../access/store";
import { type Cluster, defineState, type SimulatorModule } from "../core";
import { answerCommand, type Login } from "./commands";
import { filesOf } from "./node-files";
import { serveSftp } from "./sftp";

export interface SshService {
  /** The provider's `ssh` configuration for this cluster. */
  settings: { username: string; password: string; hostKeys: string[]; nodes: Record<string, string> };
  /** The same, as `PROXMOX_VE_SSH_*` variables. */
  environment: Record<string, string>;
  /** The permissions of each file that was written, by `node:path`. */
  modes: Map<string, number>;
  /** Accounts beside root, all with root's password, and whether each may use sudo. */
  accounts: Map<string, { sudo: boolean }>;
  /** Every command line so far, and each address that a node was asked to pass a connection on to. */
  commands: string[];
  forwards: string[];
  /** Whether the connection breaks after this command has run, before its answer. */
  losesAnswer: (line: string, input: Buffer) => boolean;
  close(): Promise<void>;
}

const services = defineState(() => new Set<SshService>());

/** Serves SSH on loopback, a port for each node, to root with its password. It ends with the simulator. */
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
    const fileAt = filesOf(cluster, node.name);
    const ssh = new ssh2.Server({ hostKeys: [hostKey] }, (client) =>
      serve({ cluster, node: node.name, fileAt }, client, service),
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
    accounts: new Map(),
    commands: [],
    forwards: [],
    losesAnswer: () => false,
    async close() {
      for (const socket of sockets) socket.destroy();
      await Promise.all(listeners.map(({ server }) => new Promise((resolve) => server.close(resolve))));
    },
  };
  services(cluster).add(service);
  return service;
}

function serve(host: Pick<Login, "cluster" | "node" | "fileAt">, client: Connection, service: SshService): void {
  const { settings, accounts, modes } = service;
  const login: Login = { ...host, username: "", maySudo: false, modes };
  client.on("error", () => client.end());
  client.on("authentication", (attempt) => {
    const { username } = attempt;
    const account = username === "root" ? { sudo: true } : accounts.get(username);
    if (!account || attempt.method !== "password" || attempt.password !== settings.password)
      return attempt.reject(["password"]);
    Object.assign(login, { username, maySudo: account.sudo });
    attempt.accept();
  });
  client.on("session", (accept) =>
    accept()
      .on("sftp", (start) => serveSftp(login, start()))
      .on("exec", (start, _, { command }) => {
        const channel = start();
        const answer = async (input: Buffer): Promise<void> => {
          service.commands.push(command);
          const { exitCode, stdout = "", stderr = "" } = await answerCommand(login, command, input);
          if (service.losesAnswer(command, input)) return void client.end();
          channel.stderr.write(stderr);
          channel.write(stdout, () => {
            channel.exit(exitCode);
            channel.end();
          });
        };
        buffer(channel.iterator({ destroyOnReturn: false }))
          .then(answer)
          .catch(() => client.end());
      }),
  );
  // As a jump host, a node leads only to the other simulated nodes.
  client.on("tcpip", (accept, reject, { destIP, destPort }) => {
    if (!Object.values(settings.nodes).includes(`${destIP}:${destPort}`)) return reject();
    service.forwards.push(`${destIP}:${destPort}`);
    const [channel, socket] = [accept(), connect({ host: destIP, port: destPort, noDelay: true })];
    socket
      .on("error", () => channel.destroy())
      .pipe(channel)
      .pipe(socket);
  });
}

export const sshModule: SimulatorModule = {
  routes: [],
  stop: async (cluster) => void (await Promise.all([...services(cluster)].map((service) => service.close()))),
};
