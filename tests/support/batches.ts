import { resources } from "../../provider/resources";
import type { EngineStack } from "./engine";

/** The kinds that each test under the real engine answers for. Together they are all: see tests/catalogue. */
export const BATCHES = {
  inside: /^guest:/,
  guests: /^index:|^cluster:CpuModel$/,
  access: /^access:/,
  firewall: /^firewall:/,
  storage: /^storage:/,
  network: /^(network|sdn|node):/,
  clusterExample: /^ha:Rule$/,
  cluster: /^(cluster:(?!CpuModel)|notifications:)|^ha:(Guest|Group)$/,
};

export function expectWholeBatch(stack: EngineStack, batch: keyof typeof BATCHES) {
  const made = stack.resources().map(({ type }) => type.replace("proxmox:", ""));
  const wanted = resources.map(({ token }) => token).filter((token) => BATCHES[batch].test(token));
  expect(wanted.filter((token) => !made.includes(token))).toEqual([]);
}
