// Rule 4: a stack belongs to one cluster.
import { type TestSimulator, startTestSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";
import { vm } from "../support/vms";
import { disk, guestIds, outcomeOf, useWorld, world } from "./support";

useWorld();

const program = (comment = "first") => ({
  web: vm({ vmId: 100, node: "pve1", started: false, description: comment }),
  db: declare("storage:Volume", { node: "pve1", ...disk() }),
  lab: declare("Pool", { comment }),
  ops: declare("access:User", { name: "ops@pve", comment }),
  time: declare("node:Time", { node: "pve1", timeZone: "Europe/Vienna" }),
});
const names = Object.keys(program()).sort();
beforeEach(() => world.stack.apply(program()));

describe("with the login of another cluster", () => {
  let other: TestSimulator;
  const misdirected = () => Object.assign(new Stack(other), { state: { ...world.stack.state } });
  // The shared certificate would make it the same cluster.
  beforeEach(async () => void (other = await startTestSimulator({ certificate: undefined })));
  afterEach(() => other.stop());

  test.each([
    ["destroy", (stack) => stack.destroy()],
    ["an update", (stack) => stack.apply(program("second"))],
  ])("%s writes nothing to objects of the same names", async (_, command) => {
    await new Stack(other).apply(program());
    const stack = misdirected();
    const writes = stack.writes();
    const { error } = await outcomeOf(command(stack));
    expect([stack.writes(), Object.keys(stack.state).sort()]).toEqual([writes, names]);
    expect(error).toContain(new URL(world.sim.endpoint).host);
  });

  test.each([
    ["refresh", (stack) => stack.refresh()],
    ["destroy", (stack) => stack.destroy()],
    ["up --refresh", (stack) => stack.apply(program(), { refresh: true })],
  ])("%s takes nothing for gone", async (_, command) => {
    const stack = misdirected();
    const { error } = await outcomeOf(command(stack));
    expect([stack.writes(), Object.keys(stack.state).sort(), error]).toEqual([[], names, expect.any(String)]);
  });

  test("the preview of a change is refused", async () => {
    await expect(misdirected().preview(program("second"))).rejects.toThrow();
  });

  test("a new resource is not made there", async () => {
    const stack = misdirected();
    await outcomeOf(stack.apply({ ...program(), more: declare("Pool", {}, { dependsOn: ["lab"] }) }));
    expect(stack.writes()).toEqual([]);
  });
});

test("another address of the same cluster works", async () => {
  const { sim, stack } = world;
  stack.config = { endpoint: sim.endpoints.pve2 };
  await stack.up(program("second"));
  await stack.destroy();
  expect([stack.state, guestIds()]).toEqual([{}, []]);
});

test("a host that was reinstalled at the same address comes back with one up --refresh", async () => {
  await world.sim.reinstall();
  await world.stack.up(program(), { refresh: true });
  expect(guestIds()).toEqual([100]);
});

test("a new address and then a reinstall there work, one after the other", async () => {
  const { sim, stack } = world;
  stack.config = { endpoint: sim.endpoints.pve2 };
  await stack.refresh();
  await sim.reinstall();
  await stack.up(program(), { refresh: true });
  expect(guestIds()).toEqual([100]);
});
