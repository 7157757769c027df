import { type Cluster, defineState } from "./cluster";
import { checkDigest, digestOf } from "./digest";
import { type ApiError, failure, prefixErrors } from "./errors";
import {
  allOptional,
  list,
  type Major,
  oneOf,
  type Param,
  type Params,
  required,
  splitList,
  text,
  type Values,
} from "./params";
import { rereadRawFile } from "./raw-file";
import { type Call, type Method, type Permission, route, type Route } from "./route";

export type Section = Values;
export type Sections = Map<string, Section>;
type Verb = "list" | "read" | "create" | "update" | "delete";

export const defineSections = (
  seed: (cluster: Cluster) => Record<string, Section> = () => ({}),
): ((cluster: Cluster) => Sections) => defineState((cluster) => new Map(Object.entries(seed(cluster))));

/** A plain kind of object, kept as one section of a configuration file. A section holds its own id and type. */
export interface SectionKind {
  /** The collection. An item lies at `path/{idName}`. */
  path: string;
  idName: string;
  id?: Param;
  store: (cluster: Cluster, params: Values) => Sections;
  /** What is stored. `required` holds at create, and such a field cannot be deleted. */
  fields?: Params;
  /** Further fields for each value of `type`, which create then requires. */
  types?: Readonly<Record<string, Params>>;
  /** Fields that an update does not take. */
  fixed?: readonly string[];
  /** Fields that PVE escapes in its file. In the others it garbles characters above U+00FF. */
  escaped?: readonly string[];
  /** Fields that no read shows. */
  hidden?: readonly string[];
  /** Parameters that are not stored, or that replace the usual declaration of `delete` and `digest`. */
  extraParams?: Partial<Record<Verb, Params>>;
  allowRead: Permission;
  allowWrite: Permission;
  /** Replaces `allowRead` or `allowWrite` for single routes. */
  allow?: Partial<Record<Verb, Permission>>;
  /** Filters the list. */
  visible?: (section: Section, call: Call) => boolean;
  /** The cluster lock that writes take. */
  lock?: string;
  /** Put before the errors of a write: "create storage failed: ". */
  errorPrefix?: Partial<Record<Verb, string>>;
  missing: (id: string, verb: Verb) => ApiError;
  exists: (id: string) => ApiError;
  deletingMissingSucceeds?: boolean;
  /** Create is a POST to the item instead of the collection. */
  createAtItem?: boolean;
  /** Which reads carry a `digest`. Both by default. */
  digestIn?: readonly ("list" | "read")[];
  /** Routes that the kind lacks, or that are written by hand. */
  omit?: readonly Verb[];
  only?: Major;
  /** Changes or refuses a section before it is stored. `previous` is absent at create. */
  beforeSave?: (section: Section, call: Call, previous?: Section) => void | Promise<void>;
  beforeDelete?: (section: Section, call: Call) => void | Promise<void>;
  /** Runs after each write; its result is the answer. */
  afterWrite?: (section: Section, call: Call, verb: Verb) => unknown;
  /** Shapes a copy of a section for a read. */
  present?: (section: Section, call: Call, verb: "list" | "read") => object;
}

export function sectionRoutes(kind: SectionKind): Route[] {
  const { idName, path, types } = kind;
  const item = `${path}/{${idName}}`;
  const id = { [idName]: required(kind.id ?? text()) };
  const typeFields = allOptional(Object.assign({}, ...Object.values(types ?? {})) as Params);
  const fields = { ...typeFields, ...kind.fields };
  const changeable = Object.fromEntries(
    Object.entries(allOptional(fields)).filter(([name]) => !kind.fixed?.includes(name)),
  );
  const type = types && oneOf(Object.keys(types).sort());

  const declare = (
    verb: Verb,
    method: Method,
    at: string,
    params: Params,
    handle: (call: Call) => unknown,
  ): Route[] => {
    if (kind.omit?.includes(verb)) return [];
    const allow = kind.allow?.[verb] ?? (method === "GET" ? kind.allowRead : kind.allowWrite);
    const options = { params: { ...params, ...kind.extraParams?.[verb] }, allow, only: kind.only, sections: kind };
    return [
      route(`${method} ${at as `/${string}`}`, options, (call) =>
        method === "GET" ? handle(call) : locked(kind, verb, call, handle),
      ),
    ];
  };
  return [
    ...declare("list", "GET", path, type ? { type } : {}, (call) => listSections(kind, call)),
    ...declare("read", "GET", item, id, (call) => present(kind, find(kind, call, "read"), call, "read")),
    ...declare(
      "create",
      "POST",
      kind.createAtItem ? item : path,
      { ...fields, ...id, ...(type && { type: required(type) }) },
      (call) => create(kind, fields, call),
    ),
    ...declare(
      "update",
      "PUT",
      item,
      { ...changeable, ...id, delete: list(), digest: text({ maxLength: 64 }) },
      (call) => update(kind, changeable, call),
    ),
    ...declare("delete", "DELETE", item, id, (call) => remove(kind, call)),
  ];
}

const storeOf = (kind: SectionKind, { cluster, params }: Call): Sections => kind.store(cluster, params);
const idOf = (kind: SectionKind, { params }: Call): string => String(params[kind.idName]);
const fieldsOf = (kind: SectionKind, section: Section): Params => ({
  ...kind.fields,
  ...kind.types?.[String(section.type)],
});

function locked(kind: SectionKind, verb: Verb, call: Call, handle: (call: Call) => unknown): Promise<unknown> {
  const work = (): Promise<unknown> =>
    call.cluster.locks.cfs(kind.lock ?? `file-${kind.path.split("/").at(-1)}_cfg`, () => handle(call));
  const prefix = kind.errorPrefix?.[verb];
  return prefix === undefined ? work() : prefixErrors(prefix, work);
}

function find(kind: SectionKind, call: Call, verb: Verb): Section {
  const section = storeOf(kind, call).get(idOf(kind, call));
  if (!section) throw kind.missing(idOf(kind, call), verb);
  return section;
}

function present(kind: SectionKind, section: Section, call: Call, verb: "list" | "read"): object {
  const copy = structuredClone(section);
  for (const name of kind.hidden ?? []) delete copy[name];
  if (kind.digestIn?.includes(verb) ?? true) copy.digest = digestOf(storeOf(kind, call));
  return kind.present?.(copy, call, verb) ?? copy;
}

function listSections(kind: SectionKind, call: Call): object[] {
  const { type } = call.params;
  return [...storeOf(kind, call).values()]
    .filter((section) => (type === undefined || section.type === type) && (kind.visible?.(section, call) ?? true))
    .map((section) => present(kind, section, call, "list"));
}

function assign(kind: SectionKind, section: Section, accepted: Params, params: Values): void {
  const own = fieldsOf(kind, section);
  for (const [name, value] of Object.entries(params)) {
    if (!(name in accepted)) continue;
    if (!(name in own)) throw failure(`unexpected property '${name}'`);
    section[name] = value;
  }
}

async function create(kind: SectionKind, fields: Params, call: Call): Promise<unknown> {
  const id = idOf(kind, call);
  const section: Section = { [kind.idName]: call.params[kind.idName], ...(kind.types && { type: call.params.type }) };
  assign(kind, section, fields, call.params);
  for (const [name, field] of Object.entries(fieldsOf(kind, section))) {
    const applies = (field.only ?? call.cluster.pve) === call.cluster.pve;
    if (field.required && applies && section[name] === undefined)
      throw failure(`missing value for required option '${name}'`);
  }
  if (storeOf(kind, call).has(id)) throw kind.exists(id);
  await kind.beforeSave?.(section, call);
  storeOf(kind, call).set(id, section);
  rereadRawFile(storeOf(kind, call).values(), [...(kind.escaped ?? []), ...(kind.hidden ?? [])]);
  return kind.afterWrite?.(section, call, "create");
}

async function update(kind: SectionKind, changeable: Params, call: Call): Promise<unknown> {
  checkDigest(call.params.digest, digestOf(storeOf(kind, call)));
  const previous = find(kind, call, "update");
  const section = structuredClone(previous);
  for (const name of splitList(call.params.delete)) {
    const field = fieldsOf(kind, section)[name];
    if (!field) throw failure(`no such option '${name}'`);
    if (field.required) throw failure(`unable to delete required option '${name}'`);
    if (kind.fixed?.includes(name)) throw failure(`unable to delete fixed option '${name}'`);
    if (call.params[name] !== undefined) throw failure(`cannot set and delete property '${name}' at the same time!`);
    delete section[name];
  }
  assign(kind, section, changeable, call.params);
  await kind.beforeSave?.(section, call, previous);
  storeOf(kind, call).set(idOf(kind, call), section);
  rereadRawFile(storeOf(kind, call).values(), [...(kind.escaped ?? []), ...(kind.hidden ?? [])]);
  return kind.afterWrite?.(section, call, "update");
}

async function remove(kind: SectionKind, call: Call): Promise<unknown> {
  if (kind.deletingMissingSucceeds && !storeOf(kind, call).has(idOf(kind, call))) return null;
  checkDigest(call.params.digest, digestOf(storeOf(kind, call)));
  const section = find(kind, call, "delete");
  await kind.beforeDelete?.(section, call);
  storeOf(kind, call).delete(idOf(kind, call));
  return kind.afterWrite?.(section, call, "delete");
}
