/** Limits that keep a few bytes of YAML from taking minutes or the whole stack. docs/cloud-init.md states them. */
import type * as Yaml from "yaml";
import type { Flaw } from "./yaml-dialect";

const MAX_CHARACTERS = 4 * 1024 ** 2;
/** Scalars, punctuation, indentation and line ends: about 10,000 lines of `key: value`. A block of text counts once. */
const MAX_TOKENS = 80_000;
/** The library takes quadratic time over a run of them. */
const MAX_BLANKS = 1000;
const MAX_DEPTH = 100;
const MAX_ALIASES = 1000;
const MAX_EXPANDED = { values: 100_000, characters: 4 * MAX_CHARACTERS };

const ELSEWHERE = "have the guest download what is large";

/** Looks at the text alone, because building the document is what takes long, and it recurses. */
export function sizeFlaw(yaml: typeof Yaml, text: string): Flaw | undefined {
  if (text.length > MAX_CHARACTERS) return { offset: 0, problem: `it is longer than 4 MiB; ${ELSEWHERE}` };
  const blanks = text.search(new RegExp(`(?<!\\s)\\s{${MAX_BLANKS + 1}}`));
  if (blanks >= 0) return { offset: blanks, problem: `over ${MAX_BLANKS} spaces and line ends follow in a row` };
  const parser = new yaml.Parser();
  let tokens = 0;
  for (const token of new yaml.Lexer().lex(text)) {
    Array.from(parser.next(token));
    const { offset, stack } = parser;
    // The stack also holds the document and the value at hand.
    if (stack.length > MAX_DEPTH + 2) return { offset, problem: `it is nested deeper than ${MAX_DEPTH} levels` };
    if (++tokens > MAX_TOKENS) return { offset, problem: `it has over ${MAX_TOKENS} tokens by here; ${ELSEWHERE}` };
  }
  return undefined;
}

interface Extent {
  values: number;
  characters: number;
  depth: number;
}

/** Works out what the aliases and merges would expand to, without expanding them. */
export function expansionFlaw(yaml: typeof Yaml, document: Yaml.Document): Flaw | undefined {
  /** Undefined while the anchor's own value is being measured. */
  const anchors = new Map<string, Extent | undefined>();
  let aliases = 0;
  let flaw: Flaw | undefined;

  function measure(node: unknown): Extent {
    const extent = { values: 1, characters: 0, depth: 0 };
    if (!yaml.isNode(node)) return extent;
    const refuse = (problem: string): void => void (flaw ??= { offset: node.range?.[0] ?? 0, problem });
    if (yaml.isAlias(node)) {
      if (++aliases > MAX_ALIASES) refuse(`it has over ${MAX_ALIASES} aliases`);
      if (!anchors.get(node.source)) refuse("this alias lies inside its own anchor, so the data would never end");
      return anchors.get(node.source) ?? extent;
    }
    if (node.anchor) anchors.set(node.anchor, undefined);
    if (yaml.isScalar(node)) extent.characters = String(node.value).length;
    const items: unknown[] = yaml.isCollection(node) ? node.items : [];
    for (const part of items.flatMap((item) => (yaml.isPair(item) ? [item.key, item.value] : [item])).map(measure)) {
      extent.values += part.values;
      extent.characters += part.characters;
      extent.depth = Math.max(extent.depth, part.depth + 1);
    }
    if (extent.depth > MAX_DEPTH) refuse(`its aliases nest it deeper than ${MAX_DEPTH} levels`);
    if (extent.values > MAX_EXPANDED.values || extent.characters > MAX_EXPANDED.characters)
      refuse(`its aliases expand to over ${MAX_EXPANDED.values} values or 16 MiB; use fewer aliases of aliases`);
    if (node.anchor) anchors.set(node.anchor, extent);
    return extent;
  }

  measure(document.contents);
  return flaw;
}
