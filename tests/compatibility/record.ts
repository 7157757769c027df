// Run by `make record-release`, never by `make test`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageSchema } from "../../provider/schema";
import { version } from "../../provider/version";
import { jsonText, listFiles, writeIfChanged } from "../../tools/support/files";
import { exampleGuests } from "../support/clone-scenario";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { captureCluster, releasedSchema, releasedStacks, type StoredStack } from "./released";

const programs = join(__dirname, "programs");
const simulator = useSimulator(exampleGuests);

test("the schema is stored, without its prose", () => {
  const withoutProse = (key, value) => (key === "description" && typeof value === "string" ? undefined : value);
  writeIfChanged(releasedSchema, `${JSON.stringify(packageSchema(), withoutProse, 1)}\n`);
});

test.each(listFiles(programs))("the stack of %s is stored", async (name) => {
  const program = readFileSync(join(programs, name), "utf8");
  const stack = await engineStack({ program, connection: simulator() });
  await stack.up();
  await stack.expectEmptyPreview({ refresh: true });
  const withoutLocalPaths = (key, value) => (["sourcePosition", "stackTrace"].includes(key) ? undefined : value);
  const state = JSON.parse(JSON.stringify(await stack.exportStack(), withoutLocalPaths));
  const stored: StoredStack = { program, state, ...captureCluster(simulator()) };
  writeIfChanged(join(releasedStacks, version, name.replace(/\.ts$/, ".json")), jsonText(stored));
});
