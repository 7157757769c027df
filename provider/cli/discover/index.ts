/* `pulumi-proxmox discover`: lists what a cluster has, for `pulumi import`. It reads through each kind's `list`. */
import { suggest } from "../../fields";
import type { ResourceKind } from "../../lifecycle";
import { resources as allKinds } from "../../resources";
import { defineCommand, exitCodes, UsageError, UserError } from "../command";
import { forceOption, writeFiles } from "../files";
import { stackSettings, stackOption } from "../stack-settings";
import { codeFile } from "./code-file";
import { stackResources } from "./managed";
import { withNames } from "./names";
import { falseReferences } from "./references";
import { displayName, importFile, printTable, progressOn, typeOf, warnOfReferences } from "./report";
import { reading } from "./session";
import { isGuestKind, survey } from "./survey";

const repeatable = (placeholder: string, description: string) =>
  ({ type: "string", multiple: true, placeholder, description }) as const;

function kindsNamed(word: string): ResourceKind[] {
  const wanted = displayName(word.replace(/^proxmox[.:]/, "")).toLowerCase();
  const kinds = allKinds.filter((kind) => {
    const name = displayName(kind.token).toLowerCase();
    return wanted === "guests" ? isGuestKind(kind) : name === wanted || name.startsWith(`${wanted}.`);
  });
  if (kinds.length > 0) return kinds;
  const names = allKinds.map(({ token }) => displayName(token));
  const modules = ["guests", ...new Set(names.map((name) => name.split(".")[0] ?? ""))];
  const meant =
    names.find((name) => name.toLowerCase().endsWith(`.${wanted}`)) ?? suggest(wanted, [...modules, ...names]);
  throw new UsageError(
    `There is no kind "${word}". ${meant ? `Did you mean ${meant}?` : `Use one such as ha.Rule, or: ${modules.join(", ")}.`}`,
  );
}

const nextStep = (file: string, code?: string): string =>
  code
    ? `pulumi import --file ${file} --generate-code=false\nThen move the code of ${code} into your program.`
    : `pulumi import --file ${file}`;

export const command = defineCommand({
  description:
    "Lists what the cluster has, and writes the file for `pulumi import --file` and the TypeScript for it. It only reads.\n" +
    "In a project's folder it uses the stack's configuration, and leaves out what the stack already manages.\n" +
    "A guest must fit every filter, and any one value of a filter that is repeated.",
  options: {
    node: repeatable("NODE", "Only guests on this node"),
    pool: repeatable("POOL", "Only guests in this pool, or in one nested in it"),
    tag: repeatable("TAG", "Only guests with this tag"),
    name: repeatable("PATTERN", "Only guests of this name; * and ? are wildcards"),
    kind: repeatable("KIND", "List a kind (Pool, ha.Rule), a module (storage) or guests, the default"),
    all: { type: "boolean", description: "List every kind" },
    "built-in": { type: "boolean", description: "Include what PVE ships with, such as its roles" },
    out: {
      type: "string",
      short: "o",
      placeholder: "FILE",
      description: "Where to write the file (default: import.json)",
    },
    "dry-run": { type: "boolean", description: "Only list; write no file" },
    stack: stackOption,
    force: forceOption,
  },
  examples: [
    "pulumi-proxmox discover --pool prod --name 'web-*'",
    "pulumi-proxmox discover --kind guests --kind ha",
    "pulumi-proxmox discover --all --dry-run",
  ],

  async run({ options, json, terminal }) {
    const { node, pool, tag, name, stack, out = "import.json" } = options;
    const chosen = (options.kind.length > 0 ? options.kind : ["guests"])
      .flatMap((words) => words.split(","))
      .flatMap(kindsNamed);
    const kinds = allKinds.filter((kind) => options.all || chosen.includes(kind));
    const { settings, problems: unusable, source, usesStack } = await stackSettings(terminal.env, { stack });
    if (unusable.length > 0)
      throw new UserError(`Cannot connect with the settings of ${source}.\n${unusable.join("\n")}`);
    const managed = usesStack ? await stackResources(terminal.env, stack) : [];
    const managedKeys = new Set(managed.map(({ type, id = "" }) => `${type} ${id}`));

    const { found, problems, skipped, principal } = await reading(settings, terminal, async (context) => ({
      principal: context.pve.principal,
      ...(await survey(context, {
        kinds,
        filters: { node, pool, tag, name },
        builtIn: options["built-in"],
        isManaged: (token, id) => managedKeys.has(`${typeOf(token)} ${id}`),
        progress: progressOn(terminal),
      })),
    }));

    const named = withNames(
      found,
      managed.map((resource) => resource.name),
    );
    const resources = named.map((item) => ({ type: typeOf(item.token), name: item.name, id: item.id }));
    const references = falseReferences(named);
    const file = resources.length > 0 && !options["dry-run"] ? out : undefined;
    const code = file ? await codeFile(file, named) : undefined;
    if (file) await writeFiles(terminal, [importFile(file, named), ...(code ? [code] : [])], { force: options.force });

    if (json) terminal.printJson({ file, code: code?.path, resources, skipped, problems, references });
    else if (named.length > 0)
      printTable(
        terminal,
        ["NAME", "TYPE", "ID", "NODE"],
        named.map((item) => [item.name, displayName(item.token), item.id, item.node ?? ""]),
      );
    for (const problem of problems) terminal.warn(problem);
    warnOfReferences(terminal, references, code?.path);
    if (skipped.builtIn > 0)
      terminal.note(`Left out ${skipped.builtIn} that PVE has by itself; --built-in includes them.`);
    if (skipped.managed > 0) terminal.note(`Left out ${skipped.managed} that the stack manages already.`);
    if (named.length === 0) terminal.note(`Found nothing to import. PVE lists only what ${principal} may audit.`);
    if (code?.isPrivate) terminal.warn(`${code.path} holds secrets. Move each pulumi.secret(…) to the configuration.`);
    if (file)
      terminal.note(
        `Wrote ${named.length} to ${file}${code ? ` and ${code.path}` : ""}. Next: ${nextStep(file, code?.path)}`,
      );
    return problems.length > 0 ? exitCodes.failure : exitCodes.success;
  },
});
