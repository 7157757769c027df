import {
  badParams,
  type Call,
  checkDigest,
  failure,
  flag,
  formatted,
  required,
  type Route,
  route,
  text,
} from "../core";
import { ALIAS_REFERENCE, findAlias, ipOrCidrOrAlias, networkOf, withoutHostPrefix } from "./addresses";
import { digestParam, listDigest, nameParam, withDigest } from "./lists";
import { saveSection, type SectionKind, sectionParams, sectionRows } from "./sections";
import { edit, type IpSetEntry, type Level, type Section, storedComment, type View, viewOf } from "./store";

const IP_SETS: SectionKind = { key: "name", title: "IPSet", maxLength: 64 };
const name = required(nameParam(IP_SETS.maxLength));
const entry = { name, cidr: required(formatted(ipOrCidrOrAlias)) };
const details = { nomatch: flag(), comment: text() };

function setOf({ file }: View, { params }: Call): Section<IpSetEntry> {
  const set = file.ipSets.get(String(params.name));
  if (!set) throw failure(`no such IPSet '${String(params.name)}'`);
  return set;
}

function aliasProblem(view: View, cidr: string): string | undefined {
  const alias = ALIAS_REFERENCE.exec(cidr)?.[2];
  return alias && !findAlias(view, cidr) ? `no such alias '${alias}'` : undefined;
}

function entriesOf(view: View, call: Call): IpSetEntry[] {
  return setOf(view, call).items.map((item) => {
    const problem = aliasProblem(view, item.cidr);
    return problem ? { ...item, errors: { cidr: problem } } : item;
  });
}

/** An entry is found only as it is stored: without the `/32` that it may have been sent with. */
function find<T extends IpSetEntry>(entries: readonly T[], { params }: Call): T {
  const found = entries.find(({ cidr }) => cidr === params.cidr);
  if (!found) throw badParams({ cidr: "no such IP/Network" });
  return found;
}

const detailsOf = ({ params }: Call): Omit<IpSetEntry, "cidr"> => ({
  nomatch: params.nomatch ? 1 : undefined,
  comment: storedComment(params.comment),
});

function addEntry(view: View, call: Call): void {
  const { items } = setOf(view, call);
  const sent = String(call.params.cidr);
  const problem = aliasProblem(view, sent);
  if (problem) throw failure(problem);
  const cidr = ALIAS_REFERENCE.test(sent) ? sent : withoutHostPrefix(networkOf(sent));
  if (items.some((item) => item.cidr === cidr)) throw badParams({ cidr: `address '${cidr}' already exists` });
  if (/\/0+$/.test(cidr)) throw badParams({ cidr: "a zero prefix is not allowed in ipset entries" });
  items.push({ cidr, ...detailsOf(call) });
  items.sort((a, b) => (a.cidr < b.cidr ? -1 : 1));
}

export function ipSetRoutes(level: Level): Route[] {
  const path = `${level.path}/ipset` as const;
  const { mayRead, mayWrite } = level;
  const listed = (call: Call): IpSetEntry[] => withDigest(entriesOf(viewOf(level, call), call));
  const editEntries = (call: Call, change: (set: Section<IpSetEntry>) => void): Promise<null> =>
    edit(level, call, (view) => {
      checkDigest(call.params.digest, listDigest(entriesOf(view, call)));
      change(setOf(view, call));
    });

  return [
    route(`GET ${path}`, { allow: mayRead }, (call) =>
      withDigest(sectionRows(IP_SETS, viewOf(level, call).file.ipSets)),
    ),
    route(`POST ${path}`, { params: { name, ...sectionParams(IP_SETS) }, allow: mayWrite }, (call) =>
      edit(level, call, ({ file }) => saveSection(IP_SETS, file.ipSets, call.params)),
    ),
    route(`GET ${path}/{name}`, { params: { name }, allow: mayRead }, listed),
    route(`DELETE ${path}/{name}`, { params: { name, force: flag() }, allow: mayWrite }, (call) =>
      edit(level, call, (view) => {
        const { params } = call;
        if (setOf(view, call).items.length > 0 && !params.force) throw failure(`IPSet '${params.name}' is not empty`);
        view.file.ipSets.delete(params.name);
      }),
    ),
    route(`POST ${path}/{name}`, { params: { ...entry, ...details }, allow: mayWrite }, (call) =>
      edit(level, call, (view) => addEntry(view, call)),
    ),
    route(`GET ${path}/{name}/{cidr*}`, { params: entry, allow: mayRead }, (call) => find(listed(call), call)),
    route(
      `PUT ${path}/{name}/{cidr*}`,
      { params: { ...entry, ...details, digest: digestParam }, allow: mayWrite },
      (call) => editEntries(call, ({ items }) => Object.assign(find(items, call), detailsOf(call))),
    ),
    route(`DELETE ${path}/{name}/{cidr*}`, { params: { ...entry, digest: digestParam }, allow: mayWrite }, (call) =>
      editEntries(call, (set) => (set.items = set.items.filter(({ cidr }) => cidr !== call.params.cidr))),
    ),
  ];
}
