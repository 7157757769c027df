import { join } from "node:path";
import { packageSchema } from "../../provider/schema";
import { breakingChanges } from "../../tools/compatibility/breaking-changes";
import { listFiles, readJson } from "../../tools/support/files";
import { exampleGuests } from "../support/clone-scenario";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { releasedSchema, releasedStacks, restoreCluster, type StoredStack } from "./released";

const simulator = useSimulator(exampleGuests);

test("the schema breaks no program that was written for the last release", () => {
  expect(breakingChanges(readJson(releasedSchema), packageSchema())).toEqual([]);
});

test.each(listFiles(releasedStacks))("the stored stack %s previews empty, before and after a refresh", async (name) => {
  const stored = readJson<StoredStack>(join(releasedStacks, name));
  await restoreCluster(simulator(), stored);
  const stack = await engineStack({ program: stored.program, connection: simulator() });
  await stack.importStack(stored.state);
  await stack.expectEmptyPreview();
  await stack.expectEmptyPreview({ refresh: true });
});
