/** Where cloud-init's parser, PyYAML, is stricter than ours. At any such place, cloud-init ignores the whole file. */
import type * as Yaml from "yaml";

export interface Flaw {
  offset: number;
  problem: string;
}

const KNOWN_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|binary|timestamp|seq|map|set|omap|pairs|merge)$/;
/** What a web page or a word processor leaves where YAML needs a space. */
const FALSE_SPACE = /^(?: *(?:- +)*-?|[ -]*[\w.][\w.-]*: ?)(?=[\u00a0\u2000-\u200b\u202f\ufeff])/gmu;

/** What is wrong with the text itself. It comes before the parser's errors, which would name only its effects. */
export function pastingFlaw(yaml: typeof Yaml, document: Yaml.Document, text: string): Flaw | undefined {
  const fence = /^\s*```/.exec(text);
  if (fence) return { offset: fence[0].length - 3, problem: "remove the Markdown fence around the text" };
  const lineBreak = text.search(/[\u0085\u2028\u2029]/);
  if (lineBreak >= 0) return { offset: lineBreak, problem: "replace this Unicode line separator with a line end" };

  const verbatim: Yaml.Range[] = [];
  yaml.visit(document, { Scalar: (_, { type, range }) => void (type !== "PLAIN" && range && verbatim.push(range)) });
  // Both lists are in the text's order, so one pass does.
  let next = 0;
  for (const { index, 0: start } of text.matchAll(FALSE_SPACE)) {
    const offset = index + start.length;
    while ((verbatim[next]?.[1] ?? Infinity) <= offset) next++;
    if (offset < (verbatim[next]?.[0] ?? Infinity))
      return { offset, problem: "replace this no-break or invisible space with a plain one" };
  }
  return undefined;
}

/** The parser's own check compares every key with every other. */
function repeatedKey(yaml: typeof Yaml, { items }: Yaml.YAMLMap): Flaw | undefined {
  const seen = new Set<unknown>();
  for (const { key } of items) {
    if (!yaml.isScalar(key)) continue;
    if (seen.has(key.value)) return { offset: key.range?.[0] ?? 0, problem: "Map keys must be unique" };
    seen.add(key.value);
  }
  return undefined;
}

function mergeFlaw(yaml: typeof Yaml, document: Yaml.Document): Flaw | undefined {
  const anchors = new Map<string, Yaml.Node>();
  const resolved = (node: unknown): unknown => (yaml.isAlias(node) ? anchors.get(node.source) : node);
  const merges = new Set<unknown>();
  let flaw: Flaw | undefined;
  yaml.visit(document, {
    Pair(_, { key, value }) {
      if (yaml.isScalar(key) && typeof key.value === "symbol") merges.add(value);
    },
    Node(_, node) {
      if (!yaml.isAlias(node) && node.anchor) anchors.set(node.anchor, node);
      if (!merges.has(node)) return;
      const source = resolved(node);
      if ((yaml.isSeq(source) ? source.items.map(resolved) : [source]).every(yaml.isMap)) return;
      flaw ??= { offset: node.range?.[0] ?? 0, problem: "<< takes a mapping, or a list of mappings" };
    },
  });
  return flaw;
}

export function nodeFlaw(yaml: typeof Yaml, document: Yaml.Document): Flaw | undefined {
  const anchors = new Set<string>();
  function problemOf(node: Yaml.Node, isKey: boolean): string | undefined {
    if (yaml.isAlias(node))
      return anchors.has(node.source) ? undefined : "this alias has no anchor; quote a value that starts with *";
    if (node.anchor) anchors.add(node.anchor);
    if (node.tag && !KNOWN_TAG.test(node.tag)) return "cloud-init knows no such tag; quote a value that starts with !";
    if (node.anchor && !/^[\w-]+$/.test(node.anchor))
      return "an anchor takes letters, digits, - and _; quote a value that starts with &";
    return isKey && yaml.isCollection(node)
      ? "a key must be text; quote this, or for {{ variables }} make `## template: jinja` the first line"
      : undefined;
  }
  let flaw: Flaw | undefined;
  yaml.visit(document, {
    Node(role, node) {
      const problem = problemOf(node, role === "key");
      if (problem) flaw ??= { offset: node.range?.[0] ?? 0, problem };
      if (yaml.isMap(node)) flaw ??= repeatedKey(yaml, node);
    },
  });
  return flaw ?? mergeFlaw(yaml, document);
}

/** Quotes the text that only YAML 1.2 may leave bare. */
export function quoteForPyYaml(yaml: typeof Yaml, document: Yaml.Document): void {
  yaml.visit(document, {
    Scalar(role, node, ancestors) {
      const text = String(node.value);
      const isInFlow = ancestors.some((ancestor) => yaml.isCollection(ancestor) && ancestor.flow);
      const isUnreadable =
        /\t/.test(text) || (role !== "key" && /^(=|<<)$/.test(text)) || (isInFlow && /\?|^:/.test(text));
      if (node.type === "PLAIN" && isUnreadable) node.type = "QUOTE_DOUBLE";
    },
  });
}
