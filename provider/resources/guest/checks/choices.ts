import { suggest } from "../../../fields";

/** What to use in place of a name that is none of `names`. */
export function choices(word: string, names: readonly string[]): string {
  const meant = suggest(word, names);
  return meant && names.length > 3 ? `Did you mean "${meant}"?` : `Use one of: ${names.join(", ") || "none"}.`;
}
