import type { Param, Params } from "./api";
import { PveError } from "./errors";

/** The two kinds of route whose last parameter takes the rest of the path: volumes and IP set entries. */
const TAKES_THE_REST = /\/(storage\/[^/]+\/content|firewall\/ipset\/[^/]+)\/$/;

/**
 * Builds a path in which no value can change the route: url`/nodes/${node}/qemu`.
 * PVE decodes a path before it splits it, so escaping does not make a slash safe; such a value is refused.
 */
export function url(literals: TemplateStringsArray, ...values: (string | number)[]): string {
  let path = literals[0] ?? "";
  for (const [index, value] of values.entries()) {
    const text = String(value);
    const following = literals[index + 1] ?? "";
    const takesTheRest = index === values.length - 1 && following === "" && TAKES_THE_REST.test(path);
    const segments = takesTheRest ? text.split("/") : [text];
    if (value === undefined || value === null || !segments.every(isSegment)) {
      throw new PveError(
        `${JSON.stringify(value)} cannot name an object under ${path}: ` +
          `a name is not empty, "." or "..", and holds no slash or control character.`,
      );
    }
    path += escape(text, "A name") + following;
  }
  return path;
}

function isSegment(text: string): boolean {
  return !/^\.{0,2}$|[/\p{Cc}]/u.test(text);
}

/** A query string or form body. */
export function encodeParams(params: Params = {}): string {
  return Object.entries(params)
    .flatMap(([key, value]) => textsOf(key, value).map((text) => `${escape(key, "A key")}=${escape(text, key)}`))
    .join("&");
}

export function textsOf(key: string, value: Param | undefined): readonly string[] {
  if (value === undefined) return [];
  if (typeof value === "string") return [value];
  if (typeof value === "boolean") return [value ? "1" : "0"];
  if (typeof value === "number" && Number.isFinite(value)) return [String(value)];
  if (Array.isArray(value)) return value.flatMap((item: string) => textsOf(key, item));
  throw new PveError(`The value of ${key} cannot be sent to PVE: give text, a number, a boolean or a list of texts.`);
}

function escape(text: string, subject: string): string {
  try {
    return encodeURIComponent(text);
  } catch {
    throw new PveError(`${subject} holds half of a Unicode character. Check where the text was cut.`);
  }
}
