import type { Context } from "../../lifecycle";
import { url } from "../../pve";
import { hasSshLogin } from "../../ssh";
import { type GuestAddress, sshForContainers } from "./shell";

export interface Target extends GuestAddress {
  readonly isRunning: boolean;
}

/** The guest that holds an id now. Undefined only with proof that there is none. */
export async function findTarget({ pve }: Context, vmid: number): Promise<Target | undefined> {
  for (const fresh of [false, true]) {
    const entry = await pve.locate(vmid, { fresh });
    if (!entry) return undefined;
    const { type, node } = entry;
    const path = url`/nodes/${node}/${type}/${vmid}`;
    const [config, current] = await Promise.all([
      pve.getIfExists<{ ostype?: string }>(`${path}/config`),
      pve.getIfExists<{ status?: string }>(`${path}/status/current`),
    ]);
    if (config && current) return { type, node, vmid, osType: config.ostype, isRunning: current.status === "running" };
  }
  throw new Error(`Guest ${vmid} is moving or being deleted. Try again.`);
}

export async function runningTarget(context: Context, vmid: number): Promise<Target> {
  const target = await findTarget(context, vmid);
  if (!target) throw new Error(`There is no guest ${vmid}. Check vmId.`);
  if (!target.isRunning) throw new Error(`Guest ${vmid} is not running. Start it, or declare started: true.`);
  return target;
}

/** Why the guest could not be reached, as far as a preview can tell. */
export async function reachProblem({ pve, settings, planned }: Context, vmId?: number): Promise<string | undefined> {
  if (vmId === undefined || hasSshLogin(settings.ssh)) return undefined;
  const isContainer =
    planned("index:Container").some((outputs) => outputs.vmId === vmId) ||
    (await pve.guests()).some(({ vmid, type }) => vmid === vmId && type === "lxc");
  try {
    if (isContainer) sshForContainers(settings.ssh);
    return undefined;
  } catch (error) {
    return `is a container. ${(error as Error).message}`;
  }
}
