/*
 * A stateful Proxmox VE behind real HTTPS. It follows PVE, and shares no code with the provider, so that their
 * mistakes cannot cancel out.
 */
import { accessState, findUser } from "./access/store";
import { admit, type ClusterCopy, loadCopy, optionsOfCopy, routesOfCopy } from "./copy";
import { type Certificate, Cluster, type ClusterOptions, fingerprintOf, generateCertificate } from "./core";
import type { Faults } from "./http/faults";
import { Frontend } from "./http/frontend";
import { listen, type Listener } from "./http/listener";
import type { LoggedRequest } from "./http/log";
import { modules } from "./modules";

export type { Certificate, Clock, Cluster, Profile } from "./core";
export { type Fault, FAULT_KINDS, type FaultKind, type FaultPlan } from "./http/faults";
export type { LoggedRequest } from "./http/log";

export interface SimulatorOptions extends ClusterOptions {
  /** The first node's port. The other nodes take free ones, as does the first by default. */
  port?: number;
  certificate?: Certificate;
  /** Start as this copy of a real cluster, with its nodes and version. */
  copy?: ClusterCopy;
  /** False keeps `requests` empty, for a simulator that runs for long. */
  logRequests?: boolean;
}

interface Installation {
  cluster: Cluster;
  password: string;
  apiToken: string;
}

const ROOT = "root@pam";
const TOKEN_NAME = "pulumi";

async function install(options: SimulatorOptions, certificate?: Certificate): Promise<Installation> {
  const { copy } = options;
  const shape = { ...options, ...(copy && optionsOfCopy(copy)) };
  const cluster = new Cluster(shape, certificate ?? (await generateCertificate()));
  try {
    for (const { start } of modules) await start?.(cluster);
    for (const gap of copy ? loadCopy(cluster, copy) : []) options.warn?.(gap);
  } catch (error) {
    await uninstall(cluster);
    throw error;
  }
  const token = copy?.login.includes("!") ? copy.login : `${ROOT}!${TOKEN_NAME}`;
  // A token that the original lacks would show in the copy.
  const apiToken = copy && copy.login !== token ? "" : `${token}=${admit(cluster, token)}`;
  return { cluster, password: admit(cluster, ROOT), apiToken };
}

async function uninstall(cluster: Cluster): Promise<void> {
  cluster.halt();
  for (const { stop } of modules) await stop?.(cluster);
}

export class Simulator {
  readonly username = ROOT;

  constructor(
    private readonly options: SimulatorOptions,
    private installation: Installation,
    private readonly frontend: Frontend,
    private readonly listeners: ReadonlyMap<string, Listener>,
  ) {}

  /** The first node's address, such as `https://127.0.0.1:8006`. */
  get endpoint(): string {
    return Object.values(this.endpoints)[0] ?? "";
  }

  /** The address of each node, by name. */
  get endpoints(): Record<string, string> {
    return Object.fromEntries([...this.listeners].map(([node, { endpoint }]) => [node, endpoint]));
  }

  /** A token of root's with all its privileges. As in PVE, it fails the checks for root itself. In a copy, the token that read it, if any. */
  get apiToken(): string {
    return this.installation.apiToken;
  }

  get password(): string {
    return this.installation.password;
  }

  get fingerprint(): string {
    return fingerprintOf(this.cluster.certificate.cert);
  }

  get caCertificate(): string {
    return this.cluster.certificate.ca;
  }

  /** The state behind the API. */
  get cluster(): Cluster {
    return this.installation.cluster;
  }

  /** Every request so far, oldest first. */
  get requests(): LoggedRequest[] {
    return this.frontend.requests;
  }

  get faults(): Faults {
    return this.frontend.faults;
  }

  /** Makes a user's logins need this one-time code. */
  requireSecondFactor(userid: string, code: string): void {
    findUser(accessState(this.cluster), userid).secondFactor = code;
  }

  /** Wipes the cluster. The addresses stay; the password, token and certificate are new. */
  async reinstall(): Promise<void> {
    await uninstall(this.cluster);
    this.installation = await install({ ...this.options, guestsDir: undefined, copy: undefined });
    this.frontend.cluster = this.cluster;
    for (const listener of this.listeners.values()) listener.dropConnections();
  }

  async stop(): Promise<void> {
    await uninstall(this.cluster);
    await Promise.all([...this.listeners.values()].map((listener) => listener.close()));
  }
}

/** Starts a simulated PVE cluster on loopback. */
export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const installation = await install(options, options.certificate);
  const routes = modules.flatMap((module) => module.routes);
  const frontend = new Frontend(
    installation.cluster,
    options.copy ? routesOfCopy(routes, options.copy) : routes,
    options.logRequests ?? true,
  );
  const listeners = new Map<string, Listener>();
  const simulator = new Simulator(options, installation, frontend, listeners);
  try {
    for (const { name, id } of installation.cluster.nodes) {
      listeners.set(name, await listen(frontend, name, id === 1 ? (options.port ?? 0) : 0));
    }
  } catch (error) {
    await simulator.stop();
    throw error;
  }
  return simulator;
}
