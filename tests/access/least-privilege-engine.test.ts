import { documentedToken } from "./documented-logins";
import { exampleGuests, expectCloneScenario } from "../support/clone-scenario";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";

const sim = useSimulator(exampleGuests);

test("examples/clone runs with the documented least-privilege role", async () => {
  const { endpoint, fingerprint } = sim();
  const connection = { endpoint, fingerprint, apiToken: await documentedToken(sim(), "PVE 9") };
  await expectCloneScenario(await engineStack({ connection, example: "clone" }), sim());
});
