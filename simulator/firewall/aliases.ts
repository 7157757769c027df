import { badParams, type Call, checkDigest, formatted, required, type Route, route, text } from "../core";
import { familyOf, ipOrCidr, withoutHostPrefix } from "./addresses";
import { byKey, digestParam, listDigest, nameParam, withDigest } from "./lists";
import { type Alias, edit, type FirewallFile, type Level, storedComment, viewOf } from "./store";

const name = required(nameParam(64));
const fields = { name, cidr: required(formatted(ipOrCidr)), comment: text() };

const present = (alias: Alias): object => ({ ...alias, ipversion: familyOf(alias.cidr) });
const rowsOf = ({ aliases }: FirewallFile): object[] => byKey(aliases).map(([, alias]) => present(alias));

function find({ aliases }: FirewallFile, wanted: string): Alias {
  const alias = aliases.get(wanted.toLowerCase());
  if (!alias) throw badParams({ name: "no such alias" });
  return alias;
}

function checkFree({ aliases }: FirewallFile, wanted: string): void {
  if (aliases.has(wanted.toLowerCase())) throw badParams({ name: `alias '${wanted}' already exists` });
}

/** The whole alias is replaced: its name takes the spelling that was sent, and an omitted comment goes. */
function store({ aliases }: FirewallFile, spelling: string, { params }: Call): void {
  const cidr = withoutHostPrefix(String(params.cidr));
  aliases.set(spelling.toLowerCase(), { name: spelling, cidr, comment: storedComment(params.comment) });
}

export function aliasRoutes(level: Level): Route[] {
  const path = `${level.path}/aliases` as const;
  const { mayRead, mayWrite } = level;
  const updating = { ...fields, rename: nameParam(64), digest: digestParam };
  return [
    route(`GET ${path}`, { allow: mayRead }, (call) => withDigest(rowsOf(viewOf(level, call).file))),
    route(`POST ${path}`, { params: fields, allow: mayWrite }, (call) =>
      edit(level, call, ({ file }) => {
        checkFree(file, call.params.name);
        store(file, call.params.name, call);
      }),
    ),
    route(`GET ${path}/{name}`, { params: { name }, allow: mayRead }, (call) =>
      present(find(viewOf(level, call).file, call.params.name)),
    ),
    route(`PUT ${path}/{name}`, { params: updating, allow: mayWrite }, (call) =>
      edit(level, call, ({ file }) => {
        const { name: old, rename = old, digest } = call.params;
        checkDigest(digest, listDigest(rowsOf(file)));
        find(file, old);
        const isRenamed = rename.toLowerCase() !== old.toLowerCase();
        if (isRenamed) checkFree(file, rename);
        file.aliases.delete(old.toLowerCase());
        store(file, isRenamed ? rename : old, call);
      }),
    ),
    route(`DELETE ${path}/{name}`, { params: { name, digest: digestParam }, allow: mayWrite }, (call) =>
      edit(level, call, ({ file }) => {
        checkDigest(call.params.digest, listDigest(rowsOf(file)));
        file.aliases.delete(call.params.name.toLowerCase());
      }),
    ),
  ];
}
