import { readFileSync } from "node:fs";
import { inRoot } from "../../tools/paths";
import { listFiles } from "../../tools/support/files";
import { pages } from "./pages";

/** With the pieces of a long string joined again. */
const source = listFiles(inRoot("provider"))
  .map((name) => readFileSync(inRoot("provider", name), "utf8").replace(/["'`] \+\s+["'`]/g, ""))
  .join("\n");

test("the provider still says what the manual quotes", () => {
  const ours = pages.get("docs/troubleshooting.md").replace(/## From Pulumi itself[^]*?\n(?=## )/, "");
  const firstCells = [...ours.matchAll(/^\| (`.*?) \|/gm)].map(([, cell]) => cell);
  const quotes = firstCells.flatMap((cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, quote]) => quote));
  expect(quotes).not.toEqual([]);
  const patternOf = (quote: string) => new RegExp(quote.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("…", ".+"));
  expect(quotes.filter((quote) => !patternOf(quote).test(source))).toEqual([]);
});
