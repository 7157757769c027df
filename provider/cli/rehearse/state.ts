/** Which resources take part in a rehearsal, and the edits to its state that keep the others out of it. */
import { parseUrn } from "../../plugin/protocol";
import { resources as kinds } from "../../resources";

export interface Resource {
  urn: string;
  type: string;
  custom?: boolean;
  id?: string;
  external?: boolean;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
  parent?: string;
  /** A URN, two colons and an id. */
  provider?: string;
  dependencies?: string[];
  propertyDependencies?: Record<string, string[] | null>;
  deletedWith?: string;
  replaceWith?: string[];
  retainOnDelete?: boolean;
}

export interface Exported {
  version: number;
  features?: string[];
  deployment?: { resources?: Resource[] | null };
}

/** By module, as another package may be named `proxmox` too: bpg's provider is, with types like `proxmox:index/x:X`. */
const OUR_PREFIXES = [...new Set(kinds.map(({ token }) => `proxmox:${token.replace(/:.*/, ":")}`))];

export const isOurs = (type: string): boolean => OUR_PREFIXES.some((prefix) => type.startsWith(prefix));

/** A resource that another provider would change for real. Components, providers and stack references change nothing. */
export const isForeign = ({ custom, type }: Resource): boolean =>
  Boolean(custom) && !isOurs(type) && !/^pulumi:(providers|pulumi):/.test(type);

export const OUR_URNS = OUR_PREFIXES.flatMap((prefix) => [
  `urn:pulumi:*::*::${prefix}*::**`,
  `urn:pulumi:*::*::**$${prefix}*::**`,
]);

export const dependenciesOf = ({ dependencies = [], parent, provider, deletedWith }: Resource): string[] => [
  ...dependencies,
  ...[parent, deletedWith, provider?.replace(/::[^:]*$/, "")].filter((urn) => urn !== undefined),
];

/** "VirtualMachine web", or "random:index/randomId:RandomId suffix" */
export function label(urn: string): string {
  const { type, name } = parseUrn(urn);
  return `${isOurs(type) ? type.replace(/^proxmox:(index:)?/, "").replace(":", ".") : type} ${name}`;
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  // An export holds a secret as JSON text.
  if ("plaintext" in value && typeof value.plaintext === "string") return textsIn(JSON.parse(value.plaintext));
  return Object.values(value).flatMap(textsIn);
}

/** By VMID, every text in the outputs of the stack's guests. */
export function guestTexts(resources: readonly Resource[]): Map<number, string[]> {
  const texts = new Map<number, string[]>();
  for (const { type, id, outputs } of resources) {
    if (!/^proxmox:index:(VirtualMachine|Container)$/.test(type)) continue;
    const vmid = Number(id);
    texts.set(vmid, [...(texts.get(vmid) ?? []), ...textsIn(outputs)]);
  }
  return texts;
}

/** The engine never asks a provider to delete what is retained, whatever the reason for the deletion. */
export const withForeignRetained = (resources: readonly Resource[]): Resource[] =>
  resources.map((resource) => (isForeign(resource) ? { ...resource, retainOnDelete: true } : resource));

/**
 * The state for an update that targets our resources alone. The engine would refuse to delete what an untargeted
 * resource depends on, so those lose their dependencies. The ones that the program drops leave, and so do those that
 * were only read, which the engine would create, targeted or not, if the program now manages them.
 */
export function forTargetedUpdate(resources: readonly Resource[], deleted: ReadonlySet<string>): Resource[] {
  const parents = new Set<string | undefined>();
  const kept = resources.toReversed().filter((resource) => {
    const leaves =
      isForeign(resource) && (resource.external || deleted.has(resource.urn)) && !parents.has(resource.urn);
    if (!leaves) parents.add(resource.parent);
    return !leaves;
  });
  const urns = new Set(kept.map(({ urn }) => urn));
  return withForeignRetained(kept.reverse()).map((resource) => {
    const stays = (urn: string): boolean => !isForeign(resource) && urns.has(urn);
    const byProperty = Object.entries(resource.propertyDependencies ?? {});
    return {
      ...resource,
      dependencies: resource.dependencies?.filter(stays),
      propertyDependencies: Object.fromEntries(byProperty.map(([key, list]) => [key, list?.filter(stays) ?? []])),
      replaceWith: resource.replaceWith?.filter(stays),
      deletedWith: [resource.deletedWith ?? ""].find(stays),
    };
  });
}
