import { once } from "node:events";
import { type Simulator, type SimulatorOptions, startSimulator } from "../../simulator";
import { admit } from "../../simulator/copy";
import { serveSsh } from "../../simulator/ssh";
import { defineCommand, UsageError, UserError } from "./command";
import { fromOption, readSnapshot } from "./snapshot/file";

async function start(options: SimulatorOptions): Promise<Simulator> {
  try {
    return await startSimulator(options);
  } catch (error) {
    const { code, syscall, message } = error as NodeJS.ErrnoException;
    if (syscall !== "listen") throw new UserError(`Cannot start the simulator: ${message}`);
    const cause = code === "EADDRINUSE" ? "is in use" : "is not open to you";
    throw new UserError(`Port ${options.port} ${cause}. Pass another --port, or leave it out to take a free one.`);
  }
}

async function untilStopped(): Promise<void> {
  const listening = new AbortController();
  await Promise.race(["SIGINT", "SIGTERM"].map((name) => once(process, name, { signal: listening.signal })));
  listening.abort();
}

export const command = defineCommand({
  description: "Serves on 127.0.0.1 until it is stopped, and forgets everything then. No guest really runs.",
  options: {
    port: {
      type: "integer",
      placeholder: "N",
      min: 0,
      max: 65535,
      description: "Port to serve on (default: a free one)",
    },
    nodes: {
      type: "integer",
      placeholder: "N",
      min: 1,
      max: 32,
      description: "Number of nodes, named pve1 and up (default: 1)",
    },
    pve: {
      type: "string",
      placeholder: "8|9",
      choices: ["8", "9"],
      description: "Major version of Proxmox VE (default: 9)",
    },
    guests: {
      type: "string",
      placeholder: "DIR",
      description: "Load the files named VMID.qemu.conf and VMID.lxc.conf in DIR",
    },
    from: fromOption,
    ssh: { type: "boolean", description: "Also serve SSH for each node, for snippets and containers" },
  },
  examples: [
    "pulumi-proxmox simulate --nodes 3",
    "pulumi-proxmox simulate --guests ./templates --json",
    "pulumi-proxmox simulate --from cluster.json",
  ],

  async run({ options, json, terminal }) {
    const clash = (["nodes", "pve", "guests"] as const).find((name) => options[name] !== undefined);
    if (options.from !== undefined && clash) {
      throw new UsageError(`The snapshot gives the nodes, the version and the guests. Leave out --${clash}.`);
    }
    const copy = options.from === undefined ? undefined : await readSnapshot(options.from);
    for (const gap of copy?.gaps ?? []) terminal.warn(`Not in the snapshot: ${gap}`);
    const simulator = await start({
      port: options.port,
      nodes: options.nodes,
      pve: options.pve === "8" ? 8 : 9,
      copy,
      warn: (message) => terminal.warn(message),
      guestsDir: options.guests,
      logRequests: false,
    });
    const { endpoint, fingerprint, cluster } = simulator;
    // A copy is served to the login that read it, with that login's privileges.
    const apiToken = simulator.apiToken || undefined;
    const username = copy && !apiToken ? copy.login : simulator.username;
    const password = admit(cluster, username);
    const ssh = options.ssh ? (await serveSsh(simulator.cluster)).environment : undefined;
    const stopped = untilStopped();
    if (json) {
      terminal.printJson({ endpoint, apiToken, username, password, fingerprint, ssh });
    } else {
      const nodes = simulator.cluster.nodes.map(({ name }) => name).join(", ");
      terminal.note(
        `Simulating Proxmox VE ${cluster.pve} (${nodes}) until you press Ctrl-C. To use it, run this in another shell:\n`,
      );
      const variables = {
        PROXMOX_VE_ENDPOINT: endpoint,
        PROXMOX_VE_API_TOKEN: apiToken ?? "",
        ...(!apiToken && { PROXMOX_VE_USERNAME: username }),
        PROXMOX_VE_FINGERPRINTS: fingerprint,
        PROXMOX_VE_PASSWORD: password,
        ...ssh,
      };
      // One write, so that a script that waits for the output never reads half of it.
      const exports = Object.entries(variables).map(([name, value]) => `export ${name}='${value}'`);
      terminal.print(exports.join("\n"));
      if (apiToken)
        terminal.note(
          `\nFor settings that only root may change, give a provider the username ${username}: it then uses that password.`,
        );
    }
    await stopped;
    await simulator.stop();
  },
});
