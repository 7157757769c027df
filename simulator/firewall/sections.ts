import { badParams, checkDigest, type Param, text, type Values } from "../core";
import { byKey, digestParam, listDigest, nameParam } from "./lists";
import { type Section, storedComment } from "./store";

/** Security groups and IP sets are made, renamed and listed alike. */
export interface SectionKind {
  /** The parameter that names one. */
  key: "group" | "name";
  title: string;
  maxLength: number;
}

export const sectionParams = ({ maxLength }: SectionKind): Record<"comment" | "rename" | "digest", Param<string>> => ({
  comment: text(),
  rename: nameParam(maxLength),
  digest: digestParam,
});

export const sectionRows = <T>({ key }: SectionKind, sections: ReadonlyMap<string, Section<T>>): object[] =>
  byKey(sections).map(([name, { comment }]) => ({ [key]: name, comment }));

/** Creates a section or, with `rename`, changes one. It is looked up as sent, but stored in lower case. */
export function saveSection<T>(kind: SectionKind, sections: Map<string, Section<T>>, params: Values): void {
  const { key, title } = kind;
  const name = String(params[key]);
  const oldName = params.rename === undefined ? undefined : String(params.rename);
  let section: Section<T> = { items: [] };
  if (oldName === undefined) {
    if (sections.has(name)) throw badParams({ [key]: `${title} '${name}' already exists` });
  } else {
    checkDigest(params.digest, listDigest(sectionRows(kind, sections)));
    const old = sections.get(oldName);
    if (!old) throw badParams({ [key]: `${title} '${oldName}' does not exist` });
    if (name !== oldName && sections.has(name)) throw badParams({ [key]: `${title} '${name}' does already exist` });
    section = old;
    sections.delete(oldName);
  }
  if (params.comment !== undefined) section.comment = storedComment(params.comment);
  // Of two that differ only in case, the lower-case one comes last in the file and wins.
  if (!sections.has(name.toLowerCase())) sections.set(name.toLowerCase(), section);
}
