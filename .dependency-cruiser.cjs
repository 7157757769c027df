const provider = (folders) => `^provider/(${folders.join("|")})/`;
const pulumiLibraries = "node_modules/(@pulumi|@grpc|google-protobuf)/";
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    forbid("no-cycles", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only", "dynamic-import"] } }),
    forbid("the-simulator-shares-nothing-with-the-provider", { path: "^simulator/" }, { path: "^provider/" }),
    forbid(
      "only-the-cli-starts-the-simulator",
      { path: "^provider/", pathNot: provider(["cli"]) },
      { path: "^simulator/" },
    ),
    forbid(
      "the-product-needs-no-tests-or-tools",
      { path: "^(provider|simulator)/" },
      { path: "^(tests|tools|sdk|dist)/" },
    ),
    forbid("nothing-imports-the-cli", { path: "^provider/", pathNot: provider(["cli"]) }, { path: provider(["cli"]) }),
    forbid(
      "the-protocol-knows-nothing-of-pve",
      { path: provider(["plugin"]) },
      { path: provider(["pve", "ssh", "resources", "functions"]) },
    ),
    forbid(
      "only-the-protocol-speaks-grpc",
      { path: "^(provider|simulator)/", pathNot: provider(["plugin"]) },
      { path: pulumiLibraries },
    ),
    forbid(
      "fields-come-first",
      { path: provider(["fields"]) },
      { path: provider(["plan", "lifecycle", "resources", "functions", "ssh"]) },
    ),
    forbid(
      "the-plan-knows-no-driver",
      { path: provider(["plan"]) },
      { path: provider(["lifecycle", "resources", "functions"]) },
    ),
    forbid(
      "planning-does-no-io",
      { path: provider(["fields", "plan"]) },
      {
        path: [provider(["pve", "ssh"]), "^(node:)?(fs|https?|tls|child_process)", "node_modules/axios/"],
        dependencyTypesNot: ["type-only"],
      },
    ),
    forbid(
      "the-driver-knows-no-resource",
      { path: provider(["lifecycle"]) },
      { path: provider(["resources", "functions"]) },
    ),
    forbid(
      "the-guest-engine-has-one-door",
      { path: "^provider/", pathNot: "^provider/resources/guest/" },
      { path: "^provider/resources/guest/", pathNot: "^provider/resources/guest/index\\.ts$" },
    ),
    forbid(
      "the-guest-engine-knows-no-type-of-guest",
      { path: "^provider/resources/(guest|shared)/" },
      { path: "^provider/resources/(vm|container)/" },
    ),
    forbid(
      "the-clients-know-nothing-of-pulumi",
      { path: provider(["pve", "ssh"]) },
      { path: provider(["plugin", "fields", "plan", "lifecycle", "resources", "functions"]) },
    ),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};
