export const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");
const tenOf = (text: string): string => Array(10).fill(text).join(", ");

/** Its name, its text, and words of its refusal. */
export const OVERSIZED_YAML: [string, string, string][] = [
  [
    "aliases of aliases",
    `a0: &a0 [x]\n${lines(9, (i) => `a${i + 1}: &a${i + 1} [${tenOf(`*a${i}`)}]`)}`,
    "expand to over",
  ],
  [
    "merges of merges",
    `a0: &a0 {x: y}\n${lines(9, (i) => `a${i + 1}: &a${i + 1} {<<: [${tenOf(`*a${i}`)}]}`)}`,
    "expand to over",
  ],
  ["a long text, many times", `a: &a ${"x".repeat(100_000)}\n${lines(200, (i) => `k${i}: *a`)}`, "expand to over"],
  ["a cycle", "a: &a [*a]", "line 1, column 8: this alias lies inside its own anchor"],
  ["a cyclic merge", "a: &a {<<: *a}", "inside its own anchor"],
  ["a chain of aliases", `a0: &a0 [x]\n${lines(200, (i) => `a${i + 1}: &a${i + 1} [*a${i}]`)}`, "deeper than 100"],
  ["many aliases", `a: &a x\n${lines(1001, (i) => `k${i}: *a`)}`, "over 1000 aliases"],
  ["brackets", `a: ${"[".repeat(100_000)}`, "deeper than 100"],
  ["dashes", `a:\n${"- ".repeat(100_000)}x`, "deeper than 100"],
  ["many keys", lines(100_000, (i) => `k${i}: v`), "over 80000 tokens"],
  ["a line of spaces", `a: b\n${" ".repeat(100_000)}\nc: d`, "line 1, column 5: over 1000 spaces"],
  ["a huge text", `a: ${"x".repeat(5_000_000)}`, "longer than 4 MiB"],
  ["a merge of what is no mapping", "a: &a x\nb: {<<: *a}", "line 2, column 9: << takes a mapping"],
  ["a repeated key", "a: 1\nb: 2\na: 3", "line 3, column 1: Map keys must be unique"],
];
