import { networkOf } from "../../simulator/network";
import type { TestSimulator } from "../support/simulator";
import { type Program, declare } from "../support/stack";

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
