import { inRoot } from "../../../tools/paths";
import { listFiles } from "../../../tools/support/files";
import { type Scenario, startScenario } from "../../support/scenario";
import { startTestSimulator } from "../../support/simulator";
import { copyOf, importable, loginOf } from "../support";

const scenarios: Scenario[] = listFiles(inRoot("tests"))
  .filter((name) => name.endsWith("/scenarios.ts"))
  .flatMap((name) => jest.requireActual(`../../${name}`).scenarios)
  .filter(({ name }) => !name.endsWith(", on PVE 8"));

test.each(scenarios)("a copy imports as its original does: $name", async (scenario) => {
  const { simulator, stack } = await startScenario(scenario);
  const asRoot = (target) => loginOf(target, { username: target.username, password: target.password });
  let copy;
  try {
    for (const { program } of scenario.stages) await stack.apply(program);
    copy = await startTestSimulator({ copy: await copyOf(asRoot(simulator)) });
    expect(await importable(asRoot(copy))).toEqual(await importable(asRoot(simulator)));
    expect(copy.cluster.bugs).toEqual([]);
  } finally {
    await Promise.all([simulator.stop(), copy?.stop()]);
  }
});
