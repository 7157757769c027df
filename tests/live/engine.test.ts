import { ensureBuilt } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { notPassed, worldOf } from "./simulated";
import { runSuite } from "./suite";

const sim = useSimulator();

test("the acceptance suite's check under the real engine passes", async () => {
  await ensureBuilt();
  expect(notPassed(await runSuite(worldOf(sim(), { ONLY: "CLI" })))).toEqual([]);
  expect(await sim().api.get("/cluster/resources", { type: "vm" })).toEqual([]);
});
