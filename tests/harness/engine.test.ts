import { engineStack } from "../support/engine";
import { startTestSimulator } from "../support/simulator";
import { Stack, declare, ref, secret, toTypeScript } from "../support/stack";
import { byHand, clone, configOf, makeTemplate } from "../support/vms";

const stage = (inputs, options = {}) => ({
  pool: declare("Pool"),
  web: clone({ pool: ref("pool", "name"), description: secret("canary"), ...inputs }, options),
});
const story = [
  { program: stage({ cpu: { cores: 4 }, networks: { net1: { bridge: "vmbr1" } } }) },
  { hand: { cores: 6 } },
  { program: stage({ cpu: { cores: 4 }, memory: { size: "1G" } }, { ignoreChanges: ["cpu.cores"] }) },
  { program: stage({ vmId: 101 }) },
];

/** What each command of the story did, and the guest that it left. */
async function tell(open) {
  const sim = await startTestSimulator();
  try {
    await makeTemplate(sim);
    const stack = await open(sim);
    const told = [];
    for (const { program, hand } of story) {
      if (hand) await byHand(sim, hand);
      const steps = await (program ? stack.up(program) : stack.refresh());
      const { cores, memory, net1, description } = configOf(sim, Number(program?.web.inputs.vmId ?? 100));
      told.push({ steps, cores, memory, description, hasNet1: net1 !== undefined });
    }
    expect(stack.plainState()).not.toContain("canary");
    return told;
  } finally {
    await sim.stop();
  }
}

function inProcess(sim) {
  const stack = new Stack(sim);
  return {
    up: async (program) => (await stack.apply(program)).steps,
    refresh: async () => (await stack.refresh()).steps,
    plainState: () => stack.plainState(),
  };
}

async function underEngine(sim) {
  const stack = await engineStack({ connection: sim });
  const stepsOf = ({ steps }) =>
    Object.fromEntries(
      steps
        .filter(({ op }) => !op.includes("-"))
        .map(({ name, op, paths }) => [name, op === "create" ? { op } : { op, paths: paths.sort() }]),
    );
  return {
    up: (program) => (stack.setProgram(toTypeScript(program)), stack.up().then(stepsOf)),
    refresh: () => stack.refresh().then(stepsOf),
    plainState: () => stack.stateText(),
  };
}

test("the in-process harness and the real engine tell the same story", async () => {
  const told = await tell(underEngine);
  expect(told.map(({ steps }) => steps.web.op)).toEqual(["create", "update", "update", "replace"]);
  expect(await tell(inProcess)).toEqual(told);
});
