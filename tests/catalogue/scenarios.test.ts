import { resources } from "../../provider/resources";
import { inRoot } from "../../tools/paths";
import { listFiles } from "../../tools/support/files";
import { BATCHES } from "../support/batches";
import { tokenOf } from "../support/program";
import type { Scenario } from "../support/scenario";

const testFiles = listFiles(inRoot("tests"));
const files = testFiles.filter((name) => name.endsWith("/scenarios.ts"));
const scenarios: Scenario[] = files.flatMap((name) => jest.requireActual(`../${name}`).scenarios);

/** Only a scenario's last stage is imported, deleted by hand and recovered. */
function leftOutOn(pve: 8 | 9) {
  const lived = scenarios
    .filter(({ simulator }) => (simulator?.pve ?? 9) === pve)
    .flatMap(({ stages }) => Object.values(stages.at(-1).program).map(tokenOf));
  return resources.map(({ token }) => token).filter((token) => !lived.includes(`proxmox:${token}`));
}

test("every resource is in a scenario on each version of PVE that has it", () => {
  const newerThan8 = resources.filter(({ since = "8" }) => parseInt(since) > 8).map(({ token }) => token);
  expect(leftOutOn(9)).toEqual(["ha:Group"]);
  expect(leftOutOn(8).sort()).toEqual([...newerThan8, "ha:Rule"].sort());
});

test("every file of scenarios is run", () => {
  const runners = files.map((name) => name.replace("scenarios.ts", "lifecycle.test.ts"));
  expect(runners.filter((name) => !testFiles.includes(name))).toEqual([]);
});

test("every resource is in a test under the real engine", () => {
  const inNoBatch = resources.filter(({ token }) => !Object.values(BATCHES).some((batch) => batch.test(token)));
  expect(inNoBatch.map(({ token }) => token)).toEqual([]);
});
