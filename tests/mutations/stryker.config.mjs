const guest = (names) => `provider/resources/guest/{${names}}.ts`;

// Jest would load the provider anew for each mutant. One bundle of the table tests under mocha switches them in place.
export default {
  testRunner: "mocha",
  buildCommand: "node tests/mutations/bundle.mjs",
  mochaOptions: { spec: ["tables.cjs"], "no-config": true, "no-package": true },
  mutate: [
    "provider/plan/*.ts",
    "provider/lifecycle/{run,cluster,delete,successor,secrets,shrinking,surprises}.ts",
    "provider/resources/guest/steps/*.ts",
    guest(
      "checks/in-use,converge,goal,drives,identity,history,owner,recovery,replacement,restart-mark,volume-names,volume-users",
    ),
  ],
  ignorePatterns: ["/*", "!/provider", "!/simulator", "!/tests", "!/tools", "!/package.json", "/tests/recordings"],
  tsconfigFile: "none",
  disableTypeChecks: false,
  tempDirName: ".cache/mutations",
  reporters: ["clear-text", "json"],
  clearTextReporter: { allowColor: false, logTests: false, reportTests: false },
  jsonReporter: { fileName: ".cache/mutations.json" },
  timeoutMS: 10_000,
  thresholds: { break: 90 },
};
