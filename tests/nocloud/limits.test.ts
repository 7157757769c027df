import { dataProblem } from "../../provider/resources/vm/nocloud/data";
import { OVERSIZED_YAML, lines } from "../../tools/bench/support/oversized-yaml";

test.each(OVERSIZED_YAML)("YAML with %s is refused", async (_, text, problem) => {
  expect(await dataProblem("userData", text)).toContain(problem);
});

test.each([
  ["a line of dashes", `a: b\n# ${"-".repeat(100_000)}:\nc: d`],
  ["a large file", `write_files:\n  - content: |\n${lines(30_000, () => `      ${"x".repeat(76)}`)}`],
  ["shared settings", `base: &base {shell: /bin/sh}\nusers:\n${lines(500, (i) => `  - {<<: *base, name: u${i}}`)}`],
])("YAML with %s is within the limits", async (_, text) => {
  expect(await dataProblem("userData", text)).toBeUndefined();
});
