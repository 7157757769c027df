import { packageSchema } from "../../provider/schema";
import { generateReference } from "../../tools/generate/reference";
import { inRoot } from "../../tools/paths";
import { listFiles, readText } from "../../tools/support/files";

const written = ["README.md", ...listFiles(inRoot("docs")).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith(".md") && !path.startsWith("docs/reference/"),
);
const reference = generateReference(JSON.stringify(packageSchema()));

/** The manual's text by path. The reference is as the declarations give it now, generated to disk or not. */
export const pages = new Map([
  ...written.map((path) => [path, readText(inRoot(path)) ?? ""] as const),
  ...[...reference].map(([name, text]) => [`docs/reference/${name}`, text] as const),
]);

const FENCE = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

export const withoutFences = (text: string) => text.replace(FENCE, "");

/** A page's code blocks in a language. `line` is that of the opening fence. */
export function fencesOf(path: string, language: RegExp) {
  const text = pages.get(path);
  return [...text.matchAll(FENCE)]
    .filter((match) => language.test(match[2]))
    .map((match) => ({ path, line: text.slice(0, match.index).split("\n").length, code: match[3] }));
}
