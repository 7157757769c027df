import type * as Yaml from "yaml";
import { nodeFlaw, pastingFlaw, quoteForPyYaml } from "./yaml-dialect";
import { expansionFlaw, sizeFlaw } from "./yaml-limits";

export type Mapping = Record<string, unknown>;

/** A user's YAML mapping, to which keys can be added without changing the meaning of what is there. */
export interface EditableYaml {
  /** Every scalar in it is a string. */
  readonly values: Mapping;
  set(key: string, value: unknown): void;
  toString(): string;
}

export class YamlSyntaxError extends Error {}

/**
 * The failsafe schema leaves each scalar as it was spelled, so that `0644` and `yes` mean to cloud-init's YAML 1.1
 * parser what they would have meant unedited. Errors give the place but never the text, which may be secret.
 */
export async function parseMapping(text: string): Promise<EditableYaml> {
  const yaml = await import("yaml");
  const options = { schema: "failsafe", merge: true, prettyErrors: false, logLevel: "error" } as const;
  function fail(offset: number, problem: string): never {
    const lines = text.slice(0, offset).split("\n");
    throw new YamlSyntaxError(`line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`);
  }

  const excess = sizeFlaw(yaml, text);
  if (excess) fail(excess.offset, excess.problem);
  const document: Yaml.Document = yaml.parseDocument(text, { ...options, uniqueKeys: false });
  const pasted = pastingFlaw(yaml, document, text);
  if (pasted) fail(pasted.offset, pasted.problem);
  const [error] = document.errors;
  if (error?.code === "MULTIPLE_DOCS") fail(error.pos[0], "a second document starts here, and cloud-init reads one");
  if (error) fail(error.pos[0], error.message.replace(/: .*/s, ""));
  const flaw = nodeFlaw(yaml, document) ?? expansionFlaw(yaml, document);
  if (flaw) fail(flaw.offset, flaw.problem);
  quoteForPyYaml(yaml, document);
  const { contents } = document;
  if (contents === null || (yaml.isScalar(contents) && contents.source === "")) document.contents = new yaml.YAMLMap();
  else if (!yaml.isMap(contents)) fail(contents.range?.[0] ?? 0, "expected `key: value` lines");

  return {
    values: document.toJS({ maxAliasCount: -1 }) as Mapping,
    set(key, value) {
      const node = yaml.parseDocument(write(yaml, value), options).contents;
      const anchor = (document.get(key, true) as Yaml.Node | undefined)?.anchor;
      if (node && anchor) Object.assign(node, { anchor });
      document.set(key, node);
    },
    toString: () => document.toString({ lineWidth: 0 }),
  };
}

export async function stringify(value: unknown): Promise<string> {
  return write(await import("yaml"), value);
}

function write(yaml: typeof Yaml, value: unknown): string {
  return yaml.stringify(value, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false });
}
