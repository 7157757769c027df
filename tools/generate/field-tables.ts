interface Property {
  type?: string;
  $ref?: string;
  items?: Property;
  additionalProperties?: Property;
  description?: string;
  secret?: boolean;
}

/** A named type of Pulumi's schema. An enum has `enum` in place of `properties`. */
export interface ObjectType {
  properties: Record<string, Property>;
  required?: string[];
  enum?: { value: string }[];
}

interface Section {
  path: string;
  input?: ObjectType;
  output?: ObjectType;
}

/** Outside code, a description's `<` and `*` are text. A `|` would end the cell anywhere. */
const asCell = (text: string): string =>
  text.replace(/`[^`]*`|[<*]/g, (found) => (found.length > 1 ? found : `\\${found}`)).replaceAll("|", "\\|");

export function table(heads: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map(asCell).join(" | ")} |`;
  return [line(heads), `|${"---|".repeat(heads.length)}`, ...rows.map(line)].join("\n");
}

const elementOf = (property?: Property): Property | undefined => property?.items ?? property?.additionalProperties;

/** Writes one page's tables of fields. An object inside them links to a section of its own, which `nested` gives. */
export class FieldTables {
  private readonly sections = new Map<ObjectType, Section>();

  constructor(private readonly types: Record<string, ObjectType>) {}

  /** `output` tells which fields the nested objects report besides. */
  inputs(input: ObjectType, output?: ObjectType): string {
    return this.table(Object.keys(input.properties), { path: "", input, output });
  }

  outputs(output: ObjectType): string {
    return this.table(Object.keys(output.properties), { path: "", output });
  }

  nested(): string[] {
    const blocks: string[] = [];
    // A section's table may add further sections, which this loop then reaches.
    for (const section of this.sections.values()) {
      const names = Object.keys({ ...section.input?.properties, ...section.output?.properties });
      blocks.push(`### \`${section.path}\``, this.table(names, section));
    }
    return blocks.length > 0 ? ["## Objects", ...blocks] : [];
  }

  private table(names: string[], { path, input, output }: Section): string {
    const rows = names.map((name) => {
      const [given, reported] = [input?.properties[name], output?.properties[name]];
      const { description, secret } = given ?? reported ?? {};
      const marks = [
        input?.required?.includes(name) && "required",
        secret && "secret",
        input && !given && "output only",
      ];
      const type = this.typeOf(path ? `${path}.${name}` : name, given, reported);
      return [`\`${name}\``, [type, ...marks].filter(Boolean).join("; "), description ?? ""];
    });
    return table(["Field", "Type", "Description"], rows);
  }

  private typeOf(path: string, given?: Property, reported?: Property): string {
    const property = given ?? reported ?? {};
    if (elementOf(property)) {
      return `${property.items ? "list" : "map"} of ${this.typeOf(path, elementOf(given), elementOf(reported))}`;
    }
    const named = this.resolve(property);
    if (!named) return property.type ?? property.$ref?.replace(/.*\//, "").toLowerCase() ?? "";
    if (named.enum) return named.enum.map(({ value }) => `\`"${value}"\``).join(", ");
    // Two fields of one type share a section.
    const key = this.resolve(reported) ?? named;
    const section = this.sections.get(key) ?? { path, input: this.resolve(given), output: this.resolve(reported) };
    this.sections.set(key, section);
    return `[object](#${section.path.replaceAll(".", "").toLowerCase()})`;
  }

  private resolve(property?: Property): ObjectType | undefined {
    return this.types[property?.$ref?.replace("#/types/", "") ?? ""];
  }
}
