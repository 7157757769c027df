import { exampleGuests, expectCloneScenario } from "../support/clone-scenario";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";

const simulator = useSimulator(exampleGuests);

test("examples/clone makes three clones, previews empty and destroys them", async () => {
  await expectCloneScenario(await engineStack({ example: "clone", connection: simulator() }), simulator());
});
