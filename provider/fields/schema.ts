import type { FieldNode, Fields, Leaf } from "./nodes";
import { isVirtual } from "./formats";
import { type Spot, childOf, isLeaf, isSecret, rootOf } from "./spots";
import type { Shape } from "./types";

export type Direction = "input" | "output";
type Spec = Record<string, unknown>;

export interface ObjectSpec {
  properties: Record<string, Spec>;
  required?: string[];
}

const capitalise = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);
/** Go's generator makes types with these endings for every resource and object. */
const TAKEN_ENDINGS = /^(State|Args|Input|Output|Map|Array|Ptr)$/;

/** Turns fields into Pulumi's schema. Named types collect in `types`; inputs and outputs get separate ones. */
export class SchemaWriter {
  readonly types: Record<string, Spec> = {};

  /** `owner` is a token such as `proxmox:index:VirtualMachine`; it prefixes the names of the types. */
  object(owner: string, fields: Fields, direction: Direction, parent: Spot = rootOf(fields)): ObjectSpec {
    const spots = Object.keys(fields)
      .flatMap((name) => childOf(parent, name) ?? [])
      .filter(({ node }) => direction === "output" || !isOutputOnly(node));
    const nameOf = (spot: Spot): string => String(spot.path.at(-1));
    const required = spots.filter(({ node }) => isRequired(node, direction)).map(nameOf);
    const properties = spots.map((spot): [string, Spec] => [
      nameOf(spot),
      {
        ...this.typeOf(owner, nameOf(spot), spot, direction),
        description: descriptionOf(spot),
        ...(isLeaf(spot) && isSecret(spot.node) && { secret: true }),
      },
    ]);
    return { properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
  }

  private typeOf(owner: string, name: string, spot: Spot, direction: Direction): Spec {
    const { node } = spot;
    if (node.kind === "leaf") return this.shapeOf(owner, name, node.type.shape, direction);
    if (node.kind !== "map") return this.named(owner, name, node.fields, direction, spot);
    const format = "format" in node.element.options ? node.element.options.format : undefined;
    const element = { ...spot, node: node.element, format };
    return { type: "object", additionalProperties: this.typeOf(owner, node.name, element, direction) };
  }

  private shapeOf(owner: string, name: string, shape: Shape, direction: Direction): Spec {
    switch (shape.kind) {
      case "any":
        return { $ref: "pulumi.json#/Any" };
      case "asset":
        return { $ref: "pulumi.json#/Asset" };
      case "archive":
        return { $ref: "pulumi.json#/Archive" };
      case "list":
        return { type: "array", items: this.shapeOf(owner, name, shape.of, direction) };
      case "map":
        return { type: "object", additionalProperties: this.shapeOf(owner, name, shape.of, direction) };
      case "object":
        return this.named(owner, shape.name, shape.fields, direction);
      case "enum": {
        // PVE may report a value that is newer than we are.
        if (direction === "output") return { type: "string" };
        const members = shape.values.map((value) => ({ name: memberName(value), value }));
        return this.define(typeToken(owner, name), { type: "string", enum: members });
      }
      default:
        return { type: shape.kind };
    }
  }

  private named(owner: string, name: string, fields: Fields, direction: Direction, spot?: Spot): Spec {
    const token = typeToken(owner, name);
    const spec = { type: "object", ...this.object(token, fields, direction, spot) };
    return this.define(direction === "output" ? `${token}Info` : token, spec);
  }

  define(token: string, spec: Spec): Spec {
    if (token in this.types && JSON.stringify(this.types[token]) !== JSON.stringify(spec)) {
      throw new Error(`Two different types are both named ${token}.`);
    }
    this.types[token] = spec;
    return { $ref: `#/types/${token}` };
  }
}

function typeToken(owner: string, name: string): string {
  const suffix = capitalise(name);
  return owner + (TAKEN_ENDINGS.test(suffix) ? `${suffix}Value` : suffix);
}

function memberName(value: string): string {
  const name = value
    .split(/[^A-Za-z0-9]+/)
    .map(capitalise)
    .join("");
  return /^[A-Z]/.test(name) ? name : `Value${name}`;
}

const isOutputOnly = (node: FieldNode): boolean => node.kind === "leaf" && node.role === "output";

function isRequired(node: FieldNode, direction: Direction): boolean {
  if (node.kind !== "leaf") return direction === "output" && node.kind !== "device";
  const { required, always, absent } = node.options;
  if (direction === "input") return required === true;
  return always === true || absent !== undefined || (required === true && node.role !== "setting" && !isSecret(node));
}

/** Ours, then what follows from the declaration, so that it cannot go stale. */
function descriptionOf(spot: Spot): string {
  const { node } = spot;
  const own: Spot["traits"] = node.options;
  const notes = [
    node.description,
    node.kind === "map" && `Keys: ${node.slots.summary}.`,
    pveName(spot) && `PVE: \`${pveName(spot)}\`.`,
    isLeaf(spot) && defaultNote(spot),
    own.since && `Needs PVE ${own.since}.`,
    own.rootOnly === true && "Only a password login as root@pam may set it.",
    own.source && "Matters at create only.",
    own.effect === "replace" && "Changing it replaces the resource.",
  ];
  return notes.filter(Boolean).join(" ");
}

function pveName({ node, key, part }: Spot): string | undefined {
  if (node.kind === "device") return key !== undefined && !isVirtual(key) ? key : undefined;
  if (node.kind !== "leaf" || node.name === undefined || node.role === "output") return undefined;
  if (isVirtual(node.name) || (key !== undefined && isVirtual(key))) return undefined;
  return node.holder ? `${key}: ${part}=` : part === undefined ? key : `${part}=`;
}

function defaultNote(spot: Spot<Leaf>): string | undefined {
  const { role, options } = spot.node;
  const { absent } = options;
  if (absent === undefined || role === "output" || absent === "" || (Array.isArray(absent) && absent.length === 0))
    return undefined;
  const value = JSON.stringify(absent);
  // In a comment, Pulumi's generators spell this with an entity, which a code span would show as it is.
  const shown = value.includes("*/") ? value : `\`${value}\``;
  return `${pveName(spot) ? "PVE's default" : "Default"}: ${shown}.`;
}
