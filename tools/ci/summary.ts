import { join } from "node:path";
import { inRoot } from "../paths";
import { listFiles, readJson } from "../support/files";
import { script } from "../support/script";

interface JestResults {
  numPassedTests: number;
  numFailedTests: number;
  numRuntimeErrorTestSuites: number;
  numPendingTests: number;
  numTodoTests: number;
}

// Adds up what jest wrote for each make target. A stage that failed without a failed test counts as one failure.
script((failedStages) => {
  const folder = inRoot(".cache/results");
  const unexplained = new Set(failedStages);
  const total = { passed: 0, failed: 0, skipped: 0 };
  for (const name of listFiles(folder)) {
    const results = readJson<JestResults>(join(folder, name));
    const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;
    if (failed > 0) unexplained.delete(name.replace(/\.json$/, ""));
    total.passed += results.numPassedTests;
    total.failed += failed;
    total.skipped += results.numPendingTests + results.numTodoTests;
  }
  total.failed += unexplained.size;
  if (failedStages.length > 0) console.log(`\nFailed stages: ${failedStages.join(", ")}`);
  console.log(`${total.passed} passed, ${total.failed} failed, ${total.skipped} skipped`);
  if (total.failed > 0) process.exitCode = 1;
});
