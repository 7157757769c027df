import { startSimulator } from "../../simulator";
import { networkOf } from "../../simulator/network";
import { linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../project/node";
import { Project, connectionVariables } from "../project/project";
import { script } from "../support/script";
import { ensureEngine } from "../toolchain/engine";
import { heading, row } from "./support/report";

const program = (nodes: string[]): string => `
for (const node of ${JSON.stringify(nodes)}) {
  for (let tag = 10; tag < 23; tag++) {
    const vlan = new proxmox.network.Vlan(node + "-" + tag, { node, name: "eno2." + tag });
    new proxmox.network.Bridge(node + "-" + tag, { node, name: "vmbr" + tag, ports: [vlan.name] });
  }
}`;

async function measure(nodes: number, parallel: number): Promise<void> {
  const simulator = await startSimulator({ nodes });
  const names = simulator.cluster.nodes.map(({ name }) => name);
  const variables = { ...connectionVariables(simulator), PULUMI_NODEJS_TRANSPILE_ONLY: "true" };
  const project = new Project(await ensureEngine(), variables);
  const takeCounts = (): string => {
    const networks = names.map((name) => networkOf(simulator.cluster, name));
    const counts = networks.map(({ reloads }) => reloads).join(", ");
    for (const network of networks) network.reloads = 0;
    return counts;
  };
  try {
    writeTranspiledProject(project.folder, "reloads");
    writeTranspiledProgram(project.folder, program(names));
    linkPackages(project.folder);
    await project.createStack();
    const args = ["--parallel", String(parallel)];
    await project.up({ args });
    const up = takeCounts();
    await project.destroy({ args });
    row(
      `${nodes === 1 ? "1 node" : `${nodes} nodes`}, \`--parallel ${parallel}\``,
      `up ${up}; destroy ${takeCounts()}`,
    );
  } finally {
    project.dispose();
    await simulator.stop();
  }
}

script(async () => {
  heading("Network reloads on each node, for 13 VLANs and 13 bridges a node");
  for (const [nodes, parallel] of [
    [1, 8],
    [1, 32],
    [3, 32],
  ] as const)
    await measure(nodes, parallel);
});
