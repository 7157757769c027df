import { UNKNOWN, asSecret } from "../../provider/plugin/values";

export interface Declaration {
  /** "VirtualMachine" or "access:User" */
  type: string;
  inputs: Record<string, unknown>;
  dependsOn?: string[];
  ignoreChanges?: string[];
  import?: string;
  deleteBeforeReplace?: boolean;
  replaceOnChanges?: string[];
  replacementTrigger?: unknown;
  retainOnDelete?: boolean;
  /** Its earlier Pulumi names. */
  aliases?: string[];
  timeoutSeconds?: number;
}

/** Resources by their Pulumi name. A resource may refer only to those before it. */
export type Program = Record<string, Declaration>;

export const declare = (type: string, inputs = {}, options: Partial<Declaration> = {}): Declaration => ({
  type,
  inputs,
  ...options,
});

export class Reference {
  constructor(
    readonly name: string,
    readonly path: string[],
  ) {}
}

export class Late {
  constructor(readonly value: unknown) {}
}

/** A value that is unknown in the preview, like the output of a resource that does not exist yet. */
export const unknownUntilUp = (value: unknown) => new Late(value);

/** Another resource's output: `ref("web", "networks.net0.macAddress")`. */
export const ref = (name: string, path: string) => new Reference(name, path.split("."));
export const secret = asSecret;

export const tokenOf = ({ type }: Declaration) => `proxmox:${type.includes(":") ? type : `index:${type}`}`;

export function mapReferences(value, replace: (reference: Reference) => unknown, preview = false) {
  if (value instanceof Reference) return replace(value);
  if (value instanceof Late) return preview ? UNKNOWN : mapReferences(value.value, replace);
  if (Array.isArray(value)) return value.map((item) => mapReferences(item, replace, preview));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapReferences(item, replace, preview)]));
}

export function dependenciesOf({ inputs, dependsOn = [] }: Pick<Declaration, "inputs" | "dependsOn">) {
  const names = [...dependsOn];
  mapReferences(inputs, ({ name }) => names.push(name));
  return names;
}

/** The same program for the real engine. */
export function toTypeScript(program: Program) {
  const literal = (value): string => {
    if (value instanceof Reference) return `r[${JSON.stringify(value.name)}].${value.path.join(".")}`;
    if (value instanceof Late)
      return `pulumi.output(pulumi.runtime.isDryRun() ? (pulumi as any).unknown : ${literal(value.value)})`;
    if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    if (JSON.stringify(value) === JSON.stringify(asSecret(value.value)))
      return `pulumi.secret(${literal(value.value)})`;
    return `{ ${Object.entries(value)
      .map(([key, item]) => `${JSON.stringify(key)}: ${literal(item)}`)
      .join(", ")} }`;
  };
  const statements = Object.entries(program).map(
    ([name, { type, inputs, dependsOn = [], timeoutSeconds: _, aliases, ...rest }]) => {
      const options = { ...rest, ...(aliases && { aliases: aliases.map((name) => ({ name })) }) };
      const after = dependsOn.map((other) => `r[${JSON.stringify(other)}]`).join(", ");
      const constructor = `proxmox.${type.replace(/^index:/, "").replace(":", ".")}`;
      return `r[${JSON.stringify(name)}] = new ${constructor}(${JSON.stringify(name)}, ${literal(inputs)}, { ...${literal(options)}, dependsOn: [${after}] });`;
    },
  );
  return [
    'import * as pulumi from "@pulumi/pulumi";',
    'import * as proxmox from "pulumi-proxmox";',
    "const r: Record<string, any> = {};",
    ...statements,
  ].join("\n");
}
