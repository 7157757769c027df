import type { SimulatorOptions } from "../../simulator";
import { allGuests } from "../../simulator/guests/store";
import { volumesOf } from "../../simulator/storage";
import { Machine } from "../support/interruptions";
import type { Flags, Run } from "../support/run";
import { type TestSimulator, useSimulator } from "../support/simulator";
import { type Program, Stack } from "../support/stack";
import { guestOf } from "../support/vms";

/** Each test's own two-node cluster, stack and machine. */
export const world = {} as { sim: TestSimulator; stack: Stack; machine: Machine };

export function useWorld(options: SimulatorOptions = {}) {
  const sim = useSimulator({ nodes: 2, profile: { scale: 0.05 }, ...options });
  beforeEach(() => void Object.assign(world, { sim: sim(), stack: new Stack(sim()), machine: new Machine() }));
  afterEach(() => world.machine.dispose());
}

export const disk = (size = "1G", more = {}) => ({ storage: "data", size, ...more });
export const card = (more = {}) => ({ net0: { bridge: "vmbr0", ...more } });
export const staticAddress = { ipConfig: { net0: { ipv4: "192.0.2.10/24" } } };

/** Gives a command's error, if any, in place of throwing it. A crash is still thrown. */
export const outcomeOf = (command: Promise<Run>) =>
  command.then(
    (run) => ({ run, error: undefined as string }),
    (error) => {
      if (!error.run || /TypeError|ReferenceError/.test(error.message)) throw error;
      return { run: error.run as Run, error: error.message as string };
    },
  );

/** `pulumi up --yes`, which may be refused in its preview or fail. `said` is the preview's text. */
export async function tryUp(program: Program, flags: Flags = {}, stack = world.stack) {
  const preview = await outcomeOf(stack.preview(program, flags));
  const said = [...preview.run.warnings, preview.error ?? ""].join("\n");
  if (preview.error) return { said, refused: true, error: preview.error };
  return { said, refused: false, error: (await outcomeOf(stack.apply(program, flags))).error };
}

/** Either the preview refuses, or the update succeeds: it never fails halfway. */
export async function upOrRefusal(program: Program, flags: Flags = {}) {
  const outcome = await tryUp(program, flags);
  expect({ "error after the preview": outcome.refused ? undefined : outcome.error }).toEqual({});
  return outcome;
}

export const allData = (sim = world.sim) =>
  volumesOf(sim.cluster)
    .all()
    .map(({ data }) => data.id);

export const guestIds = (sim = world.sim) => allGuests(sim.cluster).map(({ vmid }) => vmid);
export const isRunning = (vmid = 100) => guestOf(world.sim, vmid).process !== undefined;

export function pathOf(vmid = 100) {
  const { node, type } = guestOf(world.sim, vmid);
  return `/nodes/${node}/${type}/${vmid}`;
}

export const editByHand = (params, vmid = 100) => world.sim.api.put(`${pathOf(vmid)}/config`, params);
export const stopByHand = (vmid = 100) => world.sim.api.post(`${pathOf(vmid)}/status/stop`);

export async function deleteByHand(vmid = 100) {
  if (isRunning(vmid)) await stopByHand(vmid);
  // PVE's record of tasks counts in seconds, and a person takes longer than one.
  world.sim.clock.advance(2000);
  await world.sim.api.delete(pathOf(vmid), { purge: true });
}

/** All that there is to know of a guest, to show that it was left alone. */
export function portraitOf(vmid = 100) {
  const volumes = volumesOf(world.sim.cluster)
    .all()
    .filter(({ owner }) => owner === vmid);
  const { config, pending, node, process, snapshots } = guestOf(world.sim, vmid) ?? {};
  const data = volumes.map(({ volid, size, data }) => [volid, size, data.id]);
  return JSON.stringify({ config, pending, node, process, snapshots: [...(snapshots?.keys() ?? [])], data });
}
