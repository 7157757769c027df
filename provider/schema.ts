import converted from "./examples.json";
import { SchemaWriter } from "./fields/schema";
import { allFunctions } from "./functions";
import { type FunctionKind, type ResourceKind, listFields } from "./lifecycle";
import { providerFields } from "./settings";
import { type Publication, publication } from "./repository";
import { resources } from "./resources";
import { version } from "./version";

type Documented = Pick<ResourceKind, "token" | "description" | "example" | "since">;

/** Examples by token and language. `make generate` converts them from TypeScript, and keeps them in examples.json. */
export type Translations = Readonly<Record<string, Readonly<Record<string, string>> | undefined>>;

export const summaryOf = ({ description, since }: Documented): string =>
  since ? `${description} Needs PVE ${since}.` : description;

/** A kind's example, with the imports that it uses. */
export const exampleProgram = ({ example }: Documented): string =>
  [
    ...(/\bpulumi\./.test(example) ? ['import * as pulumi from "@pulumi/pulumi";'] : []),
    'import * as proxmox from "pulumi-proxmox";',
    "",
    example.trim(),
  ].join("\n");

export const importCommand = ({ token, importId }: ResourceKind): string =>
  `pulumi import proxmox:${token} example '${importId}'`;

/** The markup from which Pulumi's generators take the example for each language's tooltips. */
const withExample = (kind: Documented, translations: Translations): string =>
  [
    summaryOf(kind),
    "",
    "{{% examples %}}",
    "{{% example %}}",
    // Inside, so that a language without an example loses the heading too.
    "## Example Usage",
    "```typescript",
    exampleProgram(kind),
    "```",
    ...Object.entries(translations[kind.token] ?? {}).flatMap(([language, code]) => [
      `\`\`\`${language}`,
      code.trim(),
      "```",
    ]),
    "{{% /example %}}",
    "{{% /examples %}}",
  ].join("\n");

function resourceSpec(writer: SchemaWriter, kind: ResourceKind, translations: Translations): object {
  const token = `proxmox:${kind.token}`;
  const inputs = writer.object(token, kind.fields, "input");
  const filters = listFields(kind);
  return {
    description:
      withExample(kind, translations) + (kind.importId && `\n\n## Import\n\n\`\`\`sh\n${importCommand(kind)}\n\`\`\``),
    type: "object",
    ...writer.object(token, kind.fields, "output"),
    inputProperties: inputs.properties,
    requiredInputs: inputs.required,
    listInputs: filters && { type: "object", ...writer.object(`${token}List`, filters, "input") },
    aliases: kind.predecessor?.types.map((type) => ({ type })),
  };
}

function functionSpec(writer: SchemaWriter, kind: FunctionKind, translations: Translations): object {
  const takesArgs = Object.keys(kind.args).length > 0;
  return {
    description: withExample(kind, translations),
    inputs: takesArgs ? { type: "object", ...writer.object(`proxmox:${kind.token}`, kind.args, "input") } : undefined,
    outputs: { type: "object", ...writer.object(`proxmox:${kind.typeOwner ?? kind.token}`, kind.result, "output") },
  };
}

/** The package's schema, from which every SDK is generated. */
export function packageSchema({
  translations = converted,
  published = publication,
}: { translations?: Translations; published?: Publication } = {}): object {
  const writer = new SchemaWriter();
  const config = writer.object("proxmox:index:Provider", providerFields, "input").properties;
  const byToken = <Kind extends { token: string }>(
    kinds: readonly Kind[],
    spec: (writer: SchemaWriter, kind: Kind, translations: Translations) => object,
  ): object => Object.fromEntries(kinds.map((kind) => [`proxmox:${kind.token}`, spec(writer, kind, translations)]));
  return {
    name: "proxmox",
    version,
    displayName: "Proxmox VE",
    description: "A native Pulumi provider for Proxmox VE.",
    license: "Apache-2.0",
    repository: published.repository,
    publisher: published.owner,
    homepage: published.repository,
    pluginDownloadURL: published.pluginDownloadURL,
    keywords: ["pulumi", "proxmox", "category/infrastructure", "kind/native"],
    language: {
      nodejs: { packageName: "pulumi-proxmox", respectSchemaVersion: true },
      python: { packageName: "pulumi_proxmox_native", respectSchemaVersion: true, pyproject: { enabled: true } },
      go: { importBasePath: `${published.goModule}/proxmox`, respectSchemaVersion: true },
      // On NuGet, names that start with "Pulumi." are Pulumi's own.
      csharp: { rootNamespace: "PulumiNative", respectSchemaVersion: true },
    },
    config: { variables: config },
    provider: { description: "A connection to one PVE cluster.", type: "object", inputProperties: config },
    resources: byToken(resources, resourceSpec),
    functions: byToken(allFunctions(), functionSpec),
    types: writer.types,
  };
}
