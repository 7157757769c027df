/** Plausible values for the outputs that only a cluster would know. */
import { type Config, type Fields, type Tree, isLeaf, rootOf, spotsIn, valueAt, withValue } from "../fields";
import type { FunctionKind, ResourceKind } from "../lifecycle";
import { nameFile } from "../resources/storage/files/naming";
import { VERSION } from "./review";

export const NODE = "pve1";
export const STORAGE = "local-lvm";
const TOKEN_SECRET = "00000000-0000-4000-8000-000000000000";

type Texts = Record<string, string | undefined>;

function file(values: Texts, pulumiName: string): Tree {
  const { node = NODE, storage = "local", url = "", appliance, reference } = values;
  const source = appliance
    ? "template.tar.zst"
    : reference
      ? "image.tar"
      : url.replace(/[?#].*/, "").replace(/.*\//, "");
  const { content, names } = nameFile(values, appliance ?? pulumiName, source, "snippets");
  const [name] = names;
  return { node, storage, content, name, volumeId: `${storage}:${content}/${name}`, size: "1M" };
}

function volume({ node = NODE, storage = STORAGE, format = "raw", ownerVmId, name }: Texts, pulumiName: string): Tree {
  return {
    node,
    storage,
    format,
    name: name ?? pulumiName,
    volumeId: `${storage}:vm-${ownerVmId}-${name ?? pulumiName}`,
  };
}

const OUTPUTS: Record<string, (values: Texts, pulumiName: string) => Tree> = {
  "storage:File": file,
  "storage:Download": file,
  "storage:OciImage": file,
  "storage:Volume": volume,
  "access:Token": ({ user, name }) => ({
    fullId: `${user}!${name}`,
    value: TOKEN_SECRET,
    apiToken: `${user}!${name}=${TOKEN_SECRET}`,
  }),
  "ha:Guest": ({ vmId }) => ({ sid: `vm:${vmId}` }),
  "ha:Rule": ({ nodes }) => ({ type: nodes?.length ? "node-affinity" : "resource-affinity" }),
  "node:Directory": ({ name }) => ({ path: `/mnt/pve/${name}` }),
  "cluster:CephPool": ({ name }) => ({ pool: name }),
  "cluster:CpuModel": ({ name }) => ({ cpuType: `custom-${name}` }),
};

export const madeUpValues = ({ token }: ResourceKind, values: Tree, pulumiName: string): Tree => ({
  ...values,
  ...OUTPUTS[token]?.(values as Texts, pulumiName),
});

const RESULTS: Record<string, Tree> = {
  "index:getVersion": { version: VERSION.version, release: VERSION.release, repositoryId: VERSION.repoid },
  "index:getNodes": { names: [NODE], nodes: [{ name: NODE, online: true, cpus: 32, memory: "128G" }] },
};

/** `made` is what the program has made of the kind that the function reports. */
export function madeUpResult({ token, result, reports }: FunctionKind, args: Tree, made: readonly Tree[]): Tree {
  const shared = Object.entries(args).filter(([name]) => Object.hasOwn(result, name));
  if (!reports) return { ...Object.fromEntries(shared), ...RESULTS[token] };
  const fitting = made.filter((values) =>
    Object.entries(args).every(([name, value]) => (values[name] ?? value) === value),
  );
  const [list, ...more] = Object.keys(result);
  const isList = list !== undefined && more.length === 0;
  return isList ? { [list]: fitting } : { vmId: 100, node: NODE, ...Object.fromEntries(shared), ...fitting[0] };
}

/** Gives a value of the right type to every output that the SDK's types promise. */
export function withRequiredOutputs(fields: Fields, values: Tree, config: Config, text: string): Tree {
  return spotsIn(rootOf(fields), config).reduce((filled, spot) => {
    if (!isLeaf(spot) || !spot.node.options.always || valueAt(filled, spot.path) !== undefined) return filled;
    const { shape } = spot.node.type;
    const blanks: Record<string, unknown> = { string: text, integer: 0, number: 0, boolean: false, list: [] };
    return withValue(filled, spot.path, shape.kind === "enum" ? shape.values[0] : (blanks[shape.kind] ?? {}));
  }, values);
}
