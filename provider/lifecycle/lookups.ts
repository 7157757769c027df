import { type Fields, type Tree, type Values, decode, objects, output, setting } from "../fields";
import { withWriteOnly } from "../plan";
import type { Context, FunctionKind, ResourceKind } from "./kind";
import type { PlainKind } from "./plain";

/** The fields of a resource that a function can report: all but the settings. */
export const reported = ({ fields }: ResourceKind): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, node]) => !isOnlySettings(node)));

const isOnlySettings = (node: Fields[string]): boolean =>
  node.kind === "leaf"
    ? node.role === "setting"
    : node.kind === "group" && Object.values(node.fields).every(isOnlySettings);

export function namesOf({ token }: ResourceKind): {
  module: string;
  name: string;
  plural: string;
  listField: string;
  prefix: string;
} {
  const [module = "", name = ""] = token.split(":");
  const plural = /(s|x|ch)$/.test(name)
    ? name === "Alias"
      ? "Aliases"
      : `${name}List`
    : name.replace(/([^aeiou])y$/, "$1ie") + "s";
  const listField = plural.charAt(0).toLowerCase() + plural.slice(1);
  return { module, name, plural, listField, prefix: module === "index" ? "proxmox" : `proxmox.${module}` };
}

/** `getX` and `getXs` for a plain kind. */
export function lookupsOf(kind: PlainKind): FunctionKind[] {
  const { module, name, plural, listField, prefix } = namesOf(kind);
  const { identity } = kind;
  const fields = reported(kind);
  const find = async (context: Context, key: Tree): Promise<Values<Fields> | undefined> => {
    const config = await kind.find(context, key, { inputs: {}, memo: {} });
    return config && decode(fields, withWriteOnly(fields, config, {}));
  };
  const keyArgs = Object.entries(identity.fields).map(([field, { type, description, options }]) => [
    field,
    setting(type, description.replace(/ Defaults to the resource's Pulumi name\.$/, ""), { required: options.always }),
  ]);
  const sample = JSON.stringify(identity.keyOf(kind.importId))
    .replace(/"(\w+)":/g, " $1: ")
    .replace(/(.)}$/, "$1 }")
    .replace("{ }", "");

  const one: FunctionKind = {
    token: `${module}:get${name}`,
    description: `Reads one \`${name}\`, whoever made it.`,
    example: `export const found = ${prefix}.get${name}Output(${sample});`,
    args: Object.fromEntries(keyArgs) as Fields,
    result: fields,
    typeOwner: kind.token,
    reports: kind.token,
    async run(context, args) {
      const key = identity.keyIn(args);
      const found = await find(context, key);
      if (!found)
        throw new Error(`There is no ${name} "${identity.idOf(key)}". ${prefix}.get${plural} lists those that exist.`);
      return found;
    },
  };
  const all: FunctionKind = {
    token: `${module}:get${plural}`,
    description: `Lists every \`${name}\` that the login may see.`,
    example: `export const all = ${prefix}.get${plural}Output().${listField};`,
    args: {},
    result: { [listField]: output(listField, objects(name, fields), "In the order of their ids.", { always: true }) },
    typeOwner: `${module}:`,
    reports: kind.token,
    async run(context) {
      const ids = (await kind.list(context)).map(({ id }) => id).sort();
      const found = await Promise.all(ids.map((id) => find(context, identity.keyOf(id))));
      return { [listField]: found.filter((item) => item !== undefined) };
    },
  };
  return [one, all];
}
