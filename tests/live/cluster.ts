import {
  Cluster,
  type ConnectionSettings,
  type Pve,
  settingsFromEnvironment,
  settingsProblems,
} from "../../provider/pve";
import { connectionVariables } from "../../tools/project/project";
import { startTestSimulator, type TestSimulator } from "../support/simulator";

/** What a live test may use. It creates nothing but guests with these ids, whose names start with the prefix. */
interface LiveCluster {
  /** The provider's own client, because it verifies TLS. */
  pve: Pve;
  env: NodeJS.ProcessEnv;
  node: string;
  storage: string;
  bridge: string;
  prefix: string;
  vmIds: number[];
}

const simulated = { NODE: "pve1", STORAGE: "data", BRIDGE: "vmbr0", PREFIX: "live", VMIDS: "900-909" };

function limitsOf(env: NodeJS.ProcessEnv) {
  const missing = Object.keys(simulated)
    .map((name) => `PROXMOX_LIVE_${name}`)
    .filter((name) => !env[name]);
  if (missing.length > 0) throw new Error(`Set ${missing.join(", ")}: see docs/toolchain.md.`);
  const [, min, max] = /^(\d+)-(\d+)$/.exec(env.PROXMOX_LIVE_VMIDS)?.map(Number) ?? [];
  if (!(max > min)) throw new Error("PROXMOX_LIVE_VMIDS is a range of at least two free ids, such as 900-909.");
  return {
    node: env.PROXMOX_LIVE_NODE,
    storage: env.PROXMOX_LIVE_STORAGE,
    bridge: env.PROXMOX_LIVE_BRIDGE,
    prefix: env.PROXMOX_LIVE_PREFIX,
    vmIds: Array.from({ length: Math.min(max - min + 1, 10) }, (_, index) => min + index),
  };
}

/** The user's cluster under PROXMOX_LIVE=1, and a simulator otherwise. Call it once, at the top of a test file. */
export function liveCluster() {
  let simulator: TestSimulator | undefined;
  let cluster: LiveCluster | undefined;

  beforeAll(async () => {
    let env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("PROXMOX_")));
    if (process.env.PROXMOX_LIVE !== "1") {
      simulator = await startTestSimulator();
      const limits = Object.entries(simulated).map(([name, value]) => [`PROXMOX_LIVE_${name}`, value]);
      env = { ...connectionVariables(simulator), ...Object.fromEntries(limits) };
    }
    const limits = limitsOf(env);
    const settings = settingsFromEnvironment(env) as ConnectionSettings;
    const [problem] = settingsProblems(settings);
    if (problem) throw new Error(problem.message);
    const pve = new Cluster(settings).session({ signal: new AbortController().signal, status() {}, warn() {} });
    for (const vmId of limits.vmIds) {
      if (await pve.locate(vmId)) throw new Error(`Guest ${vmId} exists. PROXMOX_LIVE_VMIDS must be free.`);
    }
    cluster = { pve, env, ...limits };
  });

  afterAll(async () => {
    try {
      if (cluster) await removeLeftovers(cluster);
    } finally {
      await simulator?.stop();
    }
  });
  return () => cluster;
}

/** Highest first, so that clones go before their template. */
async function removeLeftovers({ pve, node, prefix, vmIds }: LiveCluster) {
  const guests = await pve.get<{ vmid: number; name?: string }[]>(`/nodes/${node}/qemu`);
  const ours = guests.filter(({ vmid, name }) => vmIds.includes(vmid) && name?.startsWith(`${prefix}-`));
  for (const { vmid } of ours.sort((a, b) => b.vmid - a.vmid)) {
    await pve.task("DELETE", `/nodes/${node}/qemu/${vmid}`, { purge: true }, { label: `removing ${vmid}` });
  }
}
