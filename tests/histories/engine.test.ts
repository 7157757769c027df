// Holds the in-process model of the engine to the real one. ON_ENGINE is the number of histories.
import { allGuests } from "../../simulator/guests/store";
import { volumesOf } from "../../simulator/storage";
import { type EngineStack, engineStack } from "../support/engine";
import { killedAt } from "../support/interruptions";
import { tokenOf, toTypeScript } from "../support/program";
import type { TestSimulator } from "../support/simulator";
import { type State, nameOf } from "../support/state";
import { changeByHand } from "./by-hand";
import { type History, historyOf } from "./history";
import { type Event, momentOf, play, startCluster } from "./play";

/** Leaves the disturbances whose effect does not hang on timing, and puts the resources in one order. */
const repeatable = ({ guests, rounds }: History): History => ({
  guests,
  rounds: rounds.map(({ disturbance, ...round }) => ({
    ...round,
    oneAtATime: true,
    onAnotherMachine: undefined,
    misdirected: undefined,
    disturbance: disturbance && {
      kind: /^(kill|500)$/.test(disturbance.kind) ? disturbance.kind : "failed-task",
      write: disturbance.write || 1,
      later: 0,
    },
  })),
});

const clusterOf = ({ cluster }: TestSimulator) => ({
  guests: allGuests(cluster).map(({ vmid, node, process, config }) => [vmid, node, Boolean(process), config.cores]),
  volumes: volumesOf(cluster)
    .all()
    .flatMap(({ content, node, volid }) => (content === "images" ? `${node} ${volid}` : []))
    .sort(),
});

const entry = (name: string, id: string, marks: Record<string, unknown>) =>
  [name, id, ...Object.keys(marks).filter((mark) => marks[mark])].join(" ");

const modelState = (state: State) =>
  Object.entries(state)
    .map(([key, { id, failed, pendingReplacement }]) =>
      entry(nameOf(key), id, { failed, pendingReplacement, delete: key !== nameOf(key) }),
    )
    .sort();

const realState = (stack: EngineStack) =>
  stack
    .resources()
    .filter(({ type }) => type.startsWith("proxmox:"))
    .map(({ urn, id, initErrors, ...marks }) =>
      entry(urn.split("::").at(-1), id, {
        failed: initErrors,
        pendingReplacement: marks["pendingReplacement"],
        delete: marks["delete"],
      }),
    )
    .sort();

async function repeat(event: Event, stack: EngineStack, simulator: TestSimulator) {
  if ("byHand" in event) return void (await changeByHand(simulator, event.byHand, event.vmid));
  const { program, flags, disturbance, refused } = event;
  stack.setProgram(toTypeScript(program));
  const replaced = (flags.replace ?? []).filter((name) => name in program);
  const args = [
    ...(flags.refresh ? ["--refresh"] : []),
    ...replaced.map((name) => `--replace=urn:pulumi:dev::test::${tokenOf(program[name])}::${name}`),
  ];
  if (refused) return stack.preview({ args, mayFail: true });
  const isKilled = disturbance?.kind === "kill";
  if (disturbance && !isKilled)
    simulator.faults.inject({ kind: disturbance.kind as never, match: momentOf(disturbance) });
  const result = await stack.up({ args, mayFail: true, ...(isKilled && killedAt(simulator, momentOf(disturbance))) });
  simulator.faults.clear();
  await simulator.cluster.tasks.idle();
  if (isKilled) await stack.pulumi(["cancel", "--yes"]);
  return result;
}

const first = Number(process.env.SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.ON_ENGINE ?? 1) }, (_, index) => first + index);

test.each(seeds)(
  "history %d leaves the same state and cluster after each command under the real engine",
  async (seed) => {
    const told = [];
    await play(repeatable(historyOf(seed)), {
      chained: true,
      onEvent: (event, { state, simulator }) =>
        told.push({ event, failed: Boolean(event["error"]), state: modelState(state), ...clusterOf(simulator) }),
    });

    const simulator = await startCluster();
    try {
      const stack = await engineStack({ connection: simulator });
      for (const [index, { event, ...expected }] of told.entries()) {
        const result = await repeat(event, stack, simulator);
        const failed = result !== undefined && result.exitCode !== 0;
        const context = { index, model: event.error, engine: result?.errors };
        expect({ context, failed, state: realState(stack), ...clusterOf(simulator) }).toEqual({ context, ...expected });
      }
    } finally {
      await simulator.stop();
    }
  },
);
