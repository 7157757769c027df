import { breakingChanges } from "../../tools/compatibility/breaking-changes";

const text = { type: "string" };
const released = () =>
  JSON.parse(
    JSON.stringify({
      language: { python: { packageName: "ours" } },
      config: { variables: { token: { ...text, secret: true } } },
      resources: {
        Vm: {
          inputProperties: { name: text, disks: { type: "object", additionalProperties: { $ref: "#/types/Disk" } } },
          requiredInputs: ["name"],
          properties: { name: text, address: text },
          required: ["name"],
        },
      },
      functions: { getVersion: { outputs: { properties: { release: text } } } },
      types: {
        Disk: { properties: { size: text, cache: { $ref: "#/types/Cache" } } },
        Cache: { type: "string", enum: [{ value: "none" }, { value: "unsafe" }] },
      },
    }),
  );

function changesAfter(edit) {
  const current = released();
  edit(current);
  return breakingChanges(released(), current);
}

test.each([
  ["Vm: the resource was removed", (s) => delete s.resources.Vm],
  ["Vm: input name was removed", (s) => delete s.resources.Vm.inputProperties.name],
  ["Vm: input disks became required", (s) => s.resources.Vm.requiredInputs.push("disks")],
  ["Vm: new input node is required", (s) => s.resources.Vm.requiredInputs.push("node")],
  ["Vm: output name became optional", (s) => (s.resources.Vm.required = [])],
  ["Vm: output address became required", (s) => s.resources.Vm.required.push("address")],
  ["Disk: input size changed from string to integer", (s) => (s.types.Disk.properties.size.type = "integer")],
  ['Cache: value "unsafe" was removed or renamed', (s) => s.types.Cache.enum.pop()],
  ["config: input token is no longer secret", (s) => delete s.config.variables.token.secret],
  ["getVersion: the function was removed", (s) => delete s.functions.getVersion],
  ["getVersion: output release was removed", (s) => delete s.functions.getVersion.outputs],
  ["getVersion: gained its first input", (s) => (s.functions.getVersion.inputs = { properties: { node: text } })],
  ["python: packageName changed", (s) => (s.language.python.packageName = "other")],
])("it breaks programs when %s", (problem, edit) => {
  expect(changesAfter(edit)).toEqual([problem]);
});

test("additions and a relaxed input break nothing", () => {
  const problems = changesAfter((schema) => {
    schema.resources.Pool = { inputProperties: { name: text }, requiredInputs: ["name"] };
    schema.resources.Vm.requiredInputs = [];
    schema.resources.Vm.properties.node = text;
    schema.resources.Vm.required.push("node");
    schema.types.Disk.properties.ssd = { type: "boolean" };
    schema.types.Cache.enum.push({ value: "writeback" });
  });
  expect(problems).toEqual([]);
});
