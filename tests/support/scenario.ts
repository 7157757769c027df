import { PlainKind, namesOf } from "../../provider/lifecycle";
import { resources } from "../../provider/resources";
import type { SimulatorOptions } from "../../simulator";
import { tokenWith } from "../access/logins";
import { useSchemaCheck } from "./api-schema";
import type { Program } from "./program";
import { type TestSimulator, startTestSimulator } from "./simulator";
import { Stack, asRoot } from "./stack";

export interface Stage {
  program: Program;
  /** Looks at PVE itself after this stage's `up`. */
  check?: (simulator: TestSimulator, stack: Stack) => unknown;
}

/** The life of some resources. Every kind of resource is in one: see `scenarios.ts` in the folder of its subject. */
export interface Scenario {
  name: string;
  simulator?: SimulatorOptions;
  /** Logs in as root@pam with a password. */
  root?: boolean;
  /** What exists beforehand. It may return more provider configuration. */
  setUp?: (simulator: TestSimulator) => unknown;
  /** Applied one after another. */
  stages: Stage[];
  /** Changes declared fields of the last stage by hand, and gives the drifted paths by resource. */
  drift?: (simulator: TestSimulator, stack: Stack) => Promise<Record<string, string[]>>;
  /** Resources that outlive a destroy, because they always exist. */
  permanent?: string[];
  /** For a kind that learns a route's shape from refusals: their statuses. Those requests need not fit the schema. */
  probedWith?: number[];
  /** Looks at PVE after the destroy. */
  afterDestroy?: (simulator: TestSimulator) => unknown;
}

/** The scenario as it is, and again on PVE 8. */
export const onBothVersions = (scenario: Scenario): Scenario[] => [
  scenario,
  { ...scenario, name: `${scenario.name}, on PVE 8`, simulator: { ...scenario.simulator, pve: 8 } },
];

/** Each resource's `getX` finds it, and its `getXs`, whose list `discover` shares, holds it. */
async function expectFoundByFunctions(stack: Stack) {
  for (const { token, id, inputs } of Object.values(stack.state)) {
    const kind = resources.find((other) => `proxmox:${other.token}` === token);
    // Of the repositories, only the standard ones are listed.
    if (!(kind instanceof PlainKind) || inputs.file || kind.token === "index:ApiObject") continue;
    const { module, name, plural, listField } = namesOf(kind);
    const found = await stack.invoke(`${module}:get${name}`, kind.identity.keyOf(id));
    expect((await stack.invoke(`${module}:get${plural}`))[listField]).toContainEqual(found);
  }
}

/** Neither an unexplained refusal nor a login that may see nothing proves that an object is gone. */
async function expectNoneTakenForGone(simulator: TestSimulator, stack: Stack) {
  const survivorsOf = async (copy: Stack) => {
    await copy.refresh().catch(() => undefined);
    return Object.keys(copy.state);
  };
  const blind = Object.assign(stack.fork(), { config: { ...stack.config, apiToken: await tokenWith(simulator, {}) } });
  expect({ "without privileges": await survivorsOf(blind) }).toEqual({
    "without privileges": Object.keys(stack.state),
  });
  await simulator.api.delete("/access/users/ci@pve");

  simulator.faults.inject({ kind: "500", match: /^GET /, times: Infinity });
  expect({ "under 500s": await survivorsOf(stack.fork()) }).toEqual({ "under 500s": Object.keys(stack.state) });
  simulator.faults.clear();
}

export async function startScenario(scenario: Scenario) {
  const simulator = await startTestSimulator({ direct: true, ...scenario.simulator });
  const more = await scenario.setUp?.(simulator);
  const config = Object.getPrototypeOf(more ?? 0) === Object.prototype ? (more as object) : {};
  return { simulator, stack: new Stack(simulator, { ...(scenario.root && asRoot(simulator)), ...config }) };
}

async function live(scenario: Scenario, simulator: TestSimulator, stack: Stack) {
  for (const { program, check } of scenario.stages) {
    await stack.up(program);
    await check?.(simulator, stack);
  }
  const last = scenario.stages.at(-1);
  if (scenario.drift) {
    const drifted = await scenario.drift(simulator, stack);
    const steps = Object.fromEntries(Object.entries(drifted).map(([name, paths]) => [name, { op: "update", paths }]));
    expect((await stack.refresh()).steps).toEqual(steps);
    await stack.up();
    await last.check?.(simulator, stack);
  }
  await stack.expectImportable();
  await expectFoundByFunctions(stack);
  await expectNoneTakenForGone(simulator, stack);

  // Deleted behind the stack's back, everything comes back with a refresh and an up.
  const mortal = Object.keys(last.program).filter((name) => !scenario.permanent?.includes(name));
  const allGone = Object.fromEntries(mortal.map((name) => [name, { op: "delete" }]));
  await stack.fork().destroy();
  expect((await stack.refresh()).steps).toMatchObject(allGone);
  await stack.up();

  const stale = stack.fork();
  await stack.destroy();
  await scenario.afterDestroy?.(simulator);
  expect((await stale.fork().refresh()).steps).toMatchObject(allGone);
  // Deleting what is gone succeeds.
  await stale.destroy();
}

/** Create, update, drift, import, lookup, deletion by hand and destroy, with an empty preview demanded after every apply. */
export function lifecycleTests(scenarios: Scenario[]) {
  const expectFitsSchema = useSchemaCheck();
  test.each(scenarios)("$name", async (scenario) => {
    const { simulator, stack } = await startScenario(scenario);
    try {
      await live(scenario, simulator, stack);
      expect(simulator.cluster.bugs).toEqual([]);
      const requests = simulator.providerRequests().filter(({ status = 0 }) => !scenario.probedWith?.includes(status));
      expectFitsSchema(requests, simulator.cluster.pve);
    } finally {
      await simulator.stop();
    }
  });
}
