import { readFileSync } from "node:fs";
import { resources } from "../../provider/resources";
import { modules } from "../../simulator/modules";
import { inRoot } from "../../tools/paths";
import { apiOperations, hasApiSchema } from "../support/api-schema";
import { LEFT_OUT, SENT_BY } from "./write-operations";

const anonymous = (operation: string) => operation.replace(/\{[^}]+\}/g, "{}");

function toRegExp(pattern: string) {
  const source = pattern.replace(/\/\*\*$/, "(/.+)?").replaceAll("*", "\\{\\w+\\}");
  return new RegExp(`^${pattern.includes(" ") ? "" : "\\w+ "}${source}$`);
}

(hasApiSchema ? describe : describe.skip)("the writes of PVE 8.4 and 9.1 (skipped without ../shared)", () => {
  let writes: string[];
  beforeAll(() => {
    writes = [...new Set([...apiOperations(8), ...apiOperations(9)])].filter((line) => !line.startsWith("GET "));
  });
  const matching = (patterns: string[]) =>
    patterns.flatMap((pattern) => writes.filter((line) => toRegExp(pattern).test(line)));
  const sent = () => matching(Object.values(SENT_BY).flat());

  test("each has a resource or a reason, and only one", () => {
    expect([...sent(), ...matching(Object.values(LEFT_OUT).flat())].sort()).toEqual(writes.toSorted());
  });

  test("no entry is stale", () => {
    const patterns = [SENT_BY, LEFT_OUT].flatMap(Object.values).flat();
    expect(patterns.filter((pattern) => matching([pattern]).length === 0)).toEqual([]);
    const hasResource = (tokens: string) => resources.some(({ token }) => new RegExp(`^${tokens}$`).test(token));
    expect(Object.keys(SENT_BY).filter((tokens) => !hasResource(tokens))).toEqual([]);
  });

  test("the simulator serves each that a resource sends", () => {
    const served = modules.flatMap(({ routes }) => routes.map(({ method, path }) => anonymous(`${method} ${path}`)));
    expect(sent().filter((line) => !served.includes(anonymous(line)))).toEqual([]);
  });

  test("the docs give the counts", () => {
    const page = readFileSync(inRoot("docs/api-coverage.md"), "utf8");
    expect(page).toContain(`**${sent().length} of its ${writes.length} write operations**`);
    const rows = [...page.matchAll(/^\| ([^|]+) \| (\d+) \|/gm)].map(([, reason, count]) => [reason, Number(count)]);
    expect(rows).toEqual(Object.entries(LEFT_OUT).map(([reason, patterns]) => [reason, matching(patterns).length]));
  });
});
