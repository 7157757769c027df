import { catalogue } from "../../provider/catalogue";
import type { FunctionKind, ResourceKind } from "../../provider/lifecycle";
import { exampleProgram, importCommand, summaryOf } from "../../provider/schema";
import { type ObjectType, FieldTables, table } from "./field-tables";
import type { Files } from "./sdks";

interface ResourceSpec extends ObjectType {
  description: string;
  inputProperties: ObjectType["properties"];
  requiredInputs?: string[];
}

interface Schema {
  provider: Pick<ResourceSpec, "inputProperties">;
  resources: Record<string, ResourceSpec>;
  functions: Record<string, { description: string; inputs?: ObjectType; outputs: ObjectType }>;
  types: Record<string, ObjectType>;
}

type Kind = ResourceKind | FunctionKind;

const NOTICE = '<!-- Written by "make generate" from the declarations in provider/. Do not edit. -->';

const moduleOf = ({ token }: Kind): string => token.replace(/:.*/, "");
const nameOf = ({ token }: Kind): string => token.replace(/.*:/, "");
const titleOf = ({ token }: Kind): string => token.replace(/^index:/, "").replace(":", ".");
const pageOf = (kind: Kind): string => `${titleOf(kind)}.md`;
const linkTo = (kind: Kind): string => `[\`${nameOf(kind)}\`](${pageOf(kind)})`;
const fence = (language: string, code: string): string => `\`\`\`${language}\n${code}\n\`\`\``;
const page = (title: string, ...blocks: (string | false)[]): string =>
  `${[NOTICE, `# ${title}`, ...blocks].filter(Boolean).join("\n\n")}\n`;

const LANGUAGES = { python: "Python", go: "Go", yaml: "YAML" };

/** The example as the schema has it. The other languages are folded, so that the fields stay near the top. */
function examples(kind: Kind, description: string): string[] {
  const others = Object.entries(LANGUAGES).flatMap(([language, title]) => {
    const [code] = new RegExp(`^\`\`\`${language}\n.*?^\`\`\`$`, "ms").exec(description) ?? [];
    return code ? [`<details><summary>${title}</summary>\n\n${code}\n\n</details>`] : [];
  });
  return [fence("ts", exampleProgram(kind)), ...others];
}

/** The functions that report a resource's own fields. */
const lookupsFor = ({ token }: ResourceKind): FunctionKind[] =>
  catalogue.functions.filter(({ reports }) => reports === token);

const resourceOf = ({ reports }: FunctionKind): ResourceKind | undefined =>
  catalogue.resources.find(({ token }) => token === reports);

/** The pages of docs/reference: an index, the provider's configuration, and one for each resource and function. */
export function generateReference(schemaText: string): Files {
  const schema = JSON.parse(schemaText) as Schema;
  return new Map([
    ["README.md", indexPage()],
    ["Provider.md", providerPage(schema)],
    ...catalogue.resources.map((kind) => [pageOf(kind), resourcePage(kind, schema)] as const),
    ...catalogue.functions.map((kind) => [pageOf(kind), functionPage(kind, schema)] as const),
  ]);
}

function indexPage(): string {
  const firstSentence = ({ description }: Kind): string => description.replace(/(?<=\.) [A-Z`].*/s, "");
  const modules = [...new Set(catalogue.resources.map(moduleOf))].flatMap((module) => [
    `## ${module === "index" ? "Guests and pools" : module}`,
    table(
      ["Resource", "Is", "Read with"],
      catalogue.resources
        .filter((kind) => moduleOf(kind) === module)
        .map((kind) => [linkTo(kind), firstSentence(kind), lookupsFor(kind).map(linkTo).join(", ")]),
    ),
  ]);
  const others = catalogue.functions.filter(({ reports }) => reports === undefined);
  return page(
    "Reference",
    "Names are TypeScript's: `proxmox.Pool`, `proxmox.access.User`. See [Other languages](../languages.md) for the " +
      "rest, and [`Provider`](Provider.md) for the configuration.",
    ...modules,
    "## Other functions",
    table(
      ["Function", "Gives"],
      others.map((kind) => [linkTo(kind), firstSentence(kind)]),
    ),
  );
}

function providerPage({ provider, types }: Schema): string {
  const tables = new FieldTables(types);
  return page(
    "Provider",
    "The keys of `pulumi config set proxmox:KEY`, which are also the inputs of an explicit `proxmox.Provider`. " +
      "[Connecting to a cluster](../authentication.md) explains them.",
    tables.inputs({ properties: provider.inputProperties }),
    ...tables.nested(),
  );
}

function resourcePage(kind: ResourceKind, { resources, types }: Schema): string {
  const { description, inputProperties, requiredInputs, ...outputs } = specOf(resources, kind);
  const tables = new FieldTables(types);
  const outputsOnly = Object.entries(outputs.properties).filter(([name]) => !(name in inputProperties));
  const lookups = lookupsFor(kind);
  return page(
    titleOf(kind),
    summaryOf(kind),
    ...examples(kind, description),
    lookups.length > 0 && `To read without managing, use ${lookups.map(linkTo).join(" or ")}.`,
    ...(kind.importId ? ["## Import", fence("sh", importCommand(kind))] : []),
    "## Inputs",
    tables.inputs({ properties: inputProperties, required: requiredInputs }, outputs),
    "## Outputs",
    "Each input is also an output. Where PVE holds the value, the output has it whether the program declares it or not.",
    outputsOnly.length > 0 && tables.outputs({ properties: Object.fromEntries(outputsOnly) }),
    ...tables.nested(),
  );
}

function functionPage(kind: FunctionKind, { functions, types }: Schema): string {
  const { description, inputs, outputs } = specOf(functions, kind);
  const tables = new FieldTables(types);
  const resource = resourceOf(kind);
  const describeResult = (): string => {
    if (!resource) return tables.outputs(outputs);
    const fields = `the fields of ${linkTo(resource)} that PVE holds or reports`;
    const [first = "", ...more] = Object.keys(outputs.properties);
    const isList = more.length === 0 && !(first in resource.fields);
    return isList ? `\`${first}\` is a list of objects with ${fields}.` : `An object with ${fields}.`;
  };
  return page(
    titleOf(kind),
    summaryOf(kind),
    ...examples(kind, description),
    `\`${nameOf(kind)}Output\` takes and gives Pulumi outputs. \`${nameOf(kind)}\` takes plain values and gives a promise.`,
    "## Arguments",
    inputs ? tables.inputs(inputs) : "None.",
    "## Result",
    describeResult(),
    ...tables.nested(),
  );
}

function specOf<Spec>(specs: Record<string, Spec>, { token }: Kind): Spec {
  const spec = specs[`proxmox:${token}`];
  if (!spec) throw new Error(`The schema has no ${token}.`);
  return spec;
}
