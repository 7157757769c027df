import { type Tree, isTree, valueAt } from "../../fields";
import { type Entry, type ForeignState, camelCase, textOf, treesIn } from "./entry";

/** bpg has most kinds under both prefixes; Telmate has the short one. */
const PREFIX = /^proxmox_(virtual_environment_)?/;
/** What a module calls its only resource of a type. */
const PLACEHOLDER = /^(this|main|default)$/;

interface Instance {
  /** `module.k8s["a"]`, or empty. */
  module: string;
  resource: Tree;
  /** From `count` or `for_each`. */
  key: unknown;
  attributes: unknown;
  provider: string;
  superseded: boolean;
  unfinished: boolean;
}

function entryOf({ module, resource, key, attributes, ...rest }: Instance): Entry {
  const [type, name] = [textOf(resource.type), textOf(resource.name)];
  const index = textOf(key) === "" ? "" : `[${JSON.stringify(key)}]`;
  const address = `${module && `${module}.`}${type}.${name}${index}`;
  const words = [module.replace(/(^|\.)module\./g, " "), module && PLACEHOLDER.test(name) ? "" : name, textOf(key)];
  const values = Object.entries(isTree(attributes) ? attributes : {}).map(
    ([field, value]) => [camelCase(field), value] as const,
  );
  return {
    address,
    shown: address,
    label: words.join(" "),
    kind: type.replace(PREFIX, ""),
    values: Object.fromEntries(values),
    ...rest,
  };
}

function stateOf(instances: Instance[]): ForeignState {
  const managed = instances.filter(({ resource }) => resource.mode !== "data");
  const entries = managed.filter(({ resource }) => PREFIX.test(textOf(resource.type))).map(entryOf);
  return { entries, others: managed.length - entries.length };
}

/** `module.a.provider["registry.terraform.io/bpg/proxmox"].lab` is `module.a.proxmox.lab`. */
const providerName = (address: unknown): string => textOf(address).replace(/provider\["[^"]*\/([^"/]+)"\]/, "$1");

/** A state file of Terraform 0.12 or later, or of OpenTofu. */
export function fromTerraformState({ resources }: Tree): ForeignState {
  return stateOf(
    treesIn(resources).flatMap((resource) =>
      treesIn(resource.instances).map((instance) => ({
        module: textOf(resource.module),
        resource,
        key: instance.index_key,
        attributes: instance.attributes,
        provider: providerName(resource.provider),
        superseded: Boolean(instance.deposed),
        unfinished: instance.status === "tainted",
      })),
    ),
  );
}

function instancesIn(module: Tree): Instance[] {
  const own = treesIn(module.resources).map((resource) => ({
    module: textOf(module.address),
    resource,
    key: resource.index,
    attributes: resource.values,
    provider: "proxmox",
    superseded: Boolean(resource.deposed_key),
    unfinished: resource.tainted === true,
  }));
  return [...own, ...treesIn(module.child_modules).flatMap(instancesIn)];
}

/** The output of `terraform show -json`, which does not tell provider configurations apart. */
export function fromTerraformShow(file: Tree): ForeignState {
  return stateOf(treesIn([valueAt(file, ["values", "root_module"])]).flatMap(instancesIn));
}
