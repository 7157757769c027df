import { type Path, type Tree, isTree } from "../../fields";

/** Stands for a secret that the export does not show. */
export const ENCRYPTED = Symbol("encrypted");

/** One resource of another provider. */
export interface Entry {
  /** How its tool addresses it: a URN, or `module.k8s.proxmox_vm_qemu.node[0]`. */
  address: string;
  /** A short form of that, for people. */
  shown: string;
  /** The words that its Pulumi name is made from. */
  label: string;
  /** Its Terraform type without the provider's prefix: `vm`, `storage_nfs`, `vm_qemu`. */
  kind: string;
  /** The name of the provider configuration that manages it. */
  provider: string;
  /** Its state, `id` included, with the top-level names in camel case. */
  values: Tree;
  /** The paths of the inputs that its program made secret. */
  secrets?: Path[];
  /** Its tool has replaced it, but has not deleted it yet. */
  superseded?: boolean;
  /** Its tool did not finish making it. */
  unfinished?: boolean;
}

export interface ForeignState {
  entries: Entry[];
  /** How many resources belong to other providers. */
  others: number;
  /** A Pulumi stack that uses a Terraform provider directly, under our package's name. */
  isBridged?: boolean;
  /** For a Pulumi stack: the export again, in which a delete of these resources only forgets them. */
  handover?: (moving: ReadonlySet<string>) => unknown;
}

export const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
export const textOf = (value: unknown): string =>
  typeof value === "string" || typeof value === "number" ? String(value) : "";
export const treesIn = (list: unknown): Tree[] => (Array.isArray(list) ? list.filter(isTree) : []);
