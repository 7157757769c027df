interface TypeSpec {
  type?: string;
  $ref?: string;
  items?: TypeSpec;
  additionalProperties?: TypeSpec;
  secret?: boolean;
}

interface ObjectSpec {
  properties?: Record<string, TypeSpec>;
  required?: string[];
  enum?: { name?: string; value: unknown }[];
}

interface ResourceSpec extends ObjectSpec {
  inputProperties?: Record<string, TypeSpec>;
  requiredInputs?: string[];
}

export interface Schema {
  language?: Record<string, Record<string, unknown>>;
  config?: { variables?: Record<string, TypeSpec>; defaults?: string[] };
  provider?: ResourceSpec;
  resources?: Record<string, ResourceSpec>;
  functions?: Record<string, { inputs?: ObjectSpec; outputs?: ObjectSpec }>;
  types?: Record<string, ObjectSpec>;
}

type Direction = "input" | "output";

/** Everything that would stop a program written against `released` from compiling or running, in any language. */
export function breakingChanges(released: Schema, current: Schema): string[] {
  const problems = new Set<string>();
  const comparedTypes = new Set<string>();

  function compareObjects(where: string, direction: Direction, before: ObjectSpec = {}, after: ObjectSpec = {}): void {
    for (const [name, old] of Object.entries(before.properties ?? {})) {
      const now = after.properties?.[name];
      const report = (problem: string): unknown => problems.add(`${where}: ${direction} ${name} ${problem}`);
      if (!now) report("was removed");
      else if (spelled(old) !== spelled(now)) report(`changed from ${spelled(old)} to ${spelled(now)}`);
      else if (old.secret && !now.secret) report("is no longer secret");
      else if (isRequired(before, name) !== isRequired(after, name)) {
        // Go spells an optional field as a pointer, so an output breaks in both directions.
        if (isRequired(after, name)) report("became required");
        else if (direction === "output") report("became optional");
      }
      if (now && spelled(old) === spelled(now)) compareNamedType(old, direction);
    }
    for (const name of direction === "input" ? (after.required ?? []) : []) {
      if (!before.properties?.[name]) problems.add(`${where}: new input ${name} is required`);
    }
    for (const { name, value } of before.enum ?? []) {
      const kept = after.enum?.some((member) => member.value === value && member.name === name);
      if (!kept) problems.add(`${where}: value ${JSON.stringify(value)} was removed or renamed`);
    }
  }

  function compareNamedType(type: TypeSpec, direction: Direction): void {
    const element = type.items ?? type.additionalProperties;
    if (element) return compareNamedType(element, direction);
    const token = type.$ref?.match(/^#\/types\/(.+)/)?.[1];
    if (!token || comparedTypes.has(`${direction} ${token}`)) return;
    comparedTypes.add(`${direction} ${token}`);
    compareObjects(token, direction, released.types?.[token], current.types?.[token]);
  }

  function compareResources(token: string, before: ResourceSpec = {}, after: ResourceSpec = {}): void {
    const inputs = (spec: ResourceSpec): ObjectSpec => ({
      properties: spec.inputProperties,
      required: spec.requiredInputs,
    });
    compareObjects(token, "input", inputs(before), inputs(after));
    compareObjects(token, "output", before, after);
  }

  const config = ({ config }: Schema): ObjectSpec => ({ properties: config?.variables, required: config?.defaults });
  compareObjects("config", "input", config(released), config(current));
  compareResources("provider", released.provider, current.provider);
  for (const [token, before] of Object.entries(released.resources ?? {})) {
    const after = current.resources?.[token];
    if (after) compareResources(token, before, after);
    else problems.add(`${token}: the resource was removed`);
  }
  for (const [token, before] of Object.entries(released.functions ?? {})) {
    const after = current.functions?.[token];
    if (!after) {
      problems.add(`${token}: the function was removed`);
      continue;
    }
    // Generators give a function without inputs no argument, so its options would move.
    if (!hasProperties(before.inputs) && hasProperties(after.inputs)) problems.add(`${token}: gained its first input`);
    compareObjects(token, "input", before.inputs, after.inputs);
    compareObjects(token, "output", before.outputs, after.outputs);
  }
  for (const [language, settings] of Object.entries(released.language ?? {})) {
    for (const key of ["packageName", "importBasePath"]) {
      if (settings[key] !== current.language?.[language]?.[key]) problems.add(`${language}: ${key} changed`);
    }
  }
  return [...problems];
}

const isRequired = (spec: ObjectSpec, name: string): boolean => spec.required?.includes(name) ?? false;
const hasProperties = (spec?: ObjectSpec): boolean => Object.keys(spec?.properties ?? {}).length > 0;

function spelled({ type, $ref, items, additionalProperties }: TypeSpec): string {
  if (items) return `list of ${spelled(items)}`;
  if (additionalProperties) return `map of ${spelled(additionalProperties)}`;
  return $ref?.replace("#/types/", "") ?? String(type);
}
