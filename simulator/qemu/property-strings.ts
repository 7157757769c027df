import { type Params, parsePropertyString, type Validated, type Values } from "../core";

/** Parses a value that is valid in either version of PVE. Decimals keep their spelling, as they do in Perl. */
export function parseFields<P extends Params>(fields: P, source: string): Validated<P> & Values {
  const hasOldField = source.split(",").some((part) => fields[part.split("=")[0] ?? ""]?.only === 8);
  const values = parsePropertyString(fields, source, hasOldField ? 8 : 9);
  for (const [name = "", spelling] of source.split(",").map((part) => part.split("="))) {
    if (fields[name]?.type === "number") Object.assign(values, { [name]: spelling });
  }
  return values;
}
