import { promisify } from "node:util";
import type { Client } from "ssh2";
import type { Pve } from "../pve/api";
import { nodeAddress } from "./address";
import { connectToNode } from "./connection";
import { type Execution, SshLostError, execute } from "./exec";
import { type Content, type NodeFiles, nodeFiles } from "./files";
import type { SshSettings } from "./settings";
import { sudoFiles } from "./sudo-files";

type Cluster = Pick<Pve, "getStable" | "exclusive" | "signal">;

/** A login on one node, made at first use and again after the connection was lost. Its owner closes it. */
export class NodeSession {
  private connection?: Promise<Client>;

  constructor(
    private readonly pve: Cluster,
    private readonly settings: SshSettings,
    private readonly node: string,
  ) {}

  /** Runs a fixed command line as root. Nothing that a user wrote belongs in `line`. */
  async run(line: string, input: Content): Promise<Execution> {
    const { node, settings } = this;
    const asRoot = settings.sudo ? `sudo -n ${line}` : line;
    const execution = await this.use((client) => execute(client, node, asRoot, input));
    const refusal = /^(sudo: .*|.*sudo: (command )?not found|.* is not (in the sudoers|allowed to).*)$/m;
    const cause = settings.sudo && execution.exitCode !== 0 && refusal.exec(withoutNoise(execution.stderr))?.[0];
    if (!cause) return execution;
    throw new Error(
      `sudo failed on ${node}: ${cause}. Install sudo there, and let ssh.username use it without a password (NOPASSWD).`,
    );
  }

  files<T>(work: (files: NodeFiles) => Promise<T>): Promise<T> {
    const { node } = this;
    if (this.settings.sudo) return work(sudoFiles((line, input) => this.run(line, input), node));
    return this.use(async (client) => {
      const sftp = await promisify(client.sftp.bind(client))().catch((cause: Error) => {
        throw new Error(`${node} does not serve SFTP. Enable "Subsystem sftp" in its sshd_config.`, { cause });
      });
      return work(nodeFiles(sftp, node));
    });
  }

  close(): void {
    this.connection?.then(
      (client) => client.end(),
      () => undefined,
    );
    this.connection = undefined;
  }

  private async use<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const { signal } = this.pve;
    const client = await (this.connection ??= this.connect());
    const abort = () => client.destroy();
    let lose = (): void => undefined;
    const lost = new Promise<never>((_, reject) => (lose = () => reject(new SshLostError(this.node))));
    signal.addEventListener("abort", abort);
    client.once("close", lose);
    try {
      return await Promise.race([work(client), lost]);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof SshLostError) this.close();
      throw error;
    } finally {
      signal.removeEventListener("abort", abort);
      client.off("close", lose);
    }
  }

  /** One login at a time, as OpenSSH drops some when over ten arrive together. */
  private async connect(): Promise<Client> {
    const { pve, settings, node } = this;
    try {
      const address = await nodeAddress(pve, settings, node);
      const gate = `ssh login to ${settings.jumpHost ?? node}`;
      return await pve.exclusive(gate, () => connectToNode(settings, node, address, pve.signal));
    } catch (error) {
      this.connection = undefined;
      throw error;
    }
  }
}

/** sudo says this and goes on. */
const withoutNoise = (stderr: string): string => stderr.replace(/^sudo: unable to resolve host.*$/gm, "");

/** Runs `work` on the files of a node, while no other operation does. */
export function withNodeFiles<T>(
  pve: Cluster,
  settings: SshSettings,
  node: string,
  work: (files: NodeFiles) => Promise<T>,
): Promise<T> {
  const session = new NodeSession(pve, settings, node);
  return pve.exclusive(`files of ${node}`, () => session.files(work).finally(() => session.close()));
}
