import { type Params, parsePropertyString } from "../core";

/** A property string as the API returns it when it returns an object: numbers stay text, flags do not. */
export function asObject(fields: Params, value: string): Record<string, unknown> {
  const entries = Object.entries(parsePropertyString(fields, value));
  return Object.fromEntries(entries.map(([key, item]) => [key, fields[key]?.type === "boolean" ? item : String(item)]));
}
