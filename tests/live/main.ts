import { parseArgs } from "node:util";
import { systemClock } from "../../provider/pve";
import { say, script } from "../../tools/support/script";
import { report } from "./report";
import { cleanUp, runSuite } from "./suite";

script(async (args) => {
  const { values } = parseArgs({ args, options: { clean: { type: "boolean" } } });
  const interruption = new AbortController();
  const world = { env: process.env, clock: systemClock, signal: interruption.signal };

  if (values.clean) {
    const { removed, remaining } = await cleanUp(world);
    for (const label of removed) console.log(`Removed ${label}`);
    for (const label of remaining) console.log(`Still there: ${label}`);
    if (removed.length + remaining.length === 0) console.log("Nothing was left.");
    process.exit(remaining.length > 0 ? 1 : 0);
  }

  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => {
      say("Cleaning up. Press Ctrl-C again to leave that to `make test-live ARGS=--clean`.");
      interruption.abort();
    });
  }
  const results = await runSuite(world, ({ name, result, errors }) => {
    if (result !== "skipped") say([`${result}  ${name}`, ...errors].join("\n        "));
  });
  const failed = interruption.signal.aborted || results.outcomes.some(({ result }) => result === "FAILED");
  process.stdout.write(`\n${report(results)}\n`, () => process.exit(failed ? 1 : 0));
});
