import { namesOf } from "../../provider/lifecycle";
import { networkOf } from "../../simulator/network";
import type { Scenario } from "../support/scenario";
import type { TestSimulator } from "../support/simulator";
import { type Program, type Stack, declare } from "../support/stack";

export const bridge = (inputs = {}, options = {}) => declare("network:Bridge", { node: "pve1", ...inputs }, options);

/** Does something to the cluster once, just before it serves a request that fits. */
export function justBefore({ faults }: TestSimulator, request: RegExp, act: () => void) {
  let done = false;
  faults.inject({
    kind: "595",
    match({ method, path }) {
      if (!done && request.test(`${method} ${path}`)) {
        done = true;
        act();
      }
      return false;
    },
  });
}

/** Stages a bridge as another user would, without a request. */
export function stageBridge({ cluster }: TestSimulator, node: string, name: string) {
  const network = networkOf(cluster, node);
  network.staged = new Map(network.staged ?? network.applied).set(name, network.applied.get("vmbr1"));
}

/** On each node a bond, and on it thirteen VLANs with a bridge each. */
export function manyVlans(nodes: string[]) {
  const program: Program = {};
  for (const node of nodes) {
    program[`${node}-bond`] = declare("network:Bond", { node, name: "bond0", members: ["eno2"] });
    for (let tag = 10; tag < 23; tag++) {
      const [vlan, name] = [`${node}-vlan${tag}`, `bond0.${tag}`];
      program[vlan] = declare("network:Vlan", { node, name }, { dependsOn: [`${node}-bond`] });
      program[`${node}-bridge${tag}`] = bridge({ node, name: `vmbr${tag}`, ports: [name] }, { dependsOn: [vlan] });
    }
  }
  return program;
}

async function expectListed(stack: Stack) {
  for (const [resource, { token }] of Object.entries(stack.state)) {
    const { node, name, cidr, handle, file } = stack.outputs(resource);
    // Only the standard repositories are listed.
    if (file) continue;
    const { module, plural, listField } = namesOf({ token: token.replace("proxmox:", "") } as never);
    const listed = (await stack.invoke(`${module}:get${plural}`))[listField];
    expect(listed).toContainEqual(expect.objectContaining(JSON.parse(JSON.stringify({ node, name, cidr, handle }))));
  }
}

/** Also demands, once, that the list functions find all that the last stage made. */
export function withListing(scenario: Scenario): Scenario {
  if (scenario.simulator?.pve === 8) return scenario;
  const { program, check } = scenario.stages.at(-1);
  let listing: Promise<void>;
  const checkBoth = async (simulator: TestSimulator, stack: Stack) => {
    await check?.(simulator, stack);
    await (listing ??= expectListed(stack));
  };
  return { ...scenario, stages: scenario.stages.with(-1, { program, check: checkBoth }) };
}
