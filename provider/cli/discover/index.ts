import { suggest } from "../../fields";
import type { ResourceKind } from "../../lifecycle";
import { Cluster } from "../../pve";
import { resources as allKinds } from "../../resources";
import { defineCommand, exitCodes, UsageError, UserError } from "../command";
import { forceOption, writeFiles } from "../files";
import { stackSettings } from "../stack-settings";
import type { Terminal } from "../terminal";
import { stackResources } from "./managed";
import { withNames } from "./names";
import { type FalseReference, falseReferences } from "./references";
import { type Found, isGuestKind, survey } from "./survey";

const repeatable = (placeholder: string, description: string) =>
  ({ type: "string", multiple: true, placeholder, description }) as const;
const typeOf = (token: string): string => `proxmox:${token}`;
/** As a program writes it: `Pool`, `ha.Rule`. */
const displayName = (token: string): string => token.replace(/^index:/, "").replace(":", ".");
const PROGRESS_INTERVAL_MS = 1000;
const SHOWN_REFERENCES = 10;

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

function progressOn(terminal: Terminal): (done: number, total: number) => void {
  let last = 0;
  return (done, total) => {
    if (done < total && Date.now() - last < PROGRESS_INTERVAL_MS) return;
    last = Date.now();
    terminal.note(`Read ${done} of ${total}`);
  };
}

function printTable(terminal: Terminal, found: (Found & { name: string })[]): void {
  const rows = [
    ["NAME", "TYPE", "ID", "NODE"],
    ...found.map(({ name, token, id, node = "" }) => [name, displayName(token), id, node]),
  ];
  const widths = [0, 1, 2, 3].map((column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  for (const row of rows)
    terminal.print(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

function warnOfReferences(terminal: Terminal, references: FalseReference[]): void {
  if (references.length === 0) return;
  const lines = references
    .slice(0, SHOWN_REFERENCES)
    .map(({ resource, path, value, target }) => `  ${resource}: ${path} is "${value}", as is ${target}`);
  const more =
    references.length > SHOWN_REFERENCES
      ? [`  and ${references.length - SHOWN_REFERENCES} more, which --json lists`]
      : [];
  const advice =
    "pulumi import writes a reference for a text that equals another resource's name or id. Put the text back in the code for:";
  terminal.warn([advice, ...lines, ...more].join("\n"));
}

export const command = defineCommand({
  description:
    "Lists what the cluster has, and writes the file for `pulumi import --file`. It only reads.\n" +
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
    stack: {
      type: "string",
      short: "s",
      placeholder: "STACK",
      description: "The stack to use instead of the selected one",
    },
    force: forceOption,
  },
  examples: ["discover --pool prod --name 'web-*'", "discover --kind guests --kind ha", "discover --all --dry-run"],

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

    const cluster = new Cluster(settings);
    const pve = cluster.session({
      signal: new AbortController().signal,
      status: (text) => terminal.note(text),
      warn: (text) => terminal.warn(text),
    });
    terminal.note(`Reading ${settings.endpoints[0]} as ${pve.principal}`);
    const { found, problems, skipped } = await survey(
      { pve, settings, preview: false, planned: () => [] },
      {
        kinds,
        filters: { node, pool, tag, name },
        builtIn: options["built-in"],
        isManaged: (token, id) => managedKeys.has(`${typeOf(token)} ${id}`),
        progress: progressOn(terminal),
      },
    ).finally(() => cluster.close());

    const named = withNames(
      found,
      managed.map((resource) => resource.name),
    );
    const resources = named.map((item) => ({ type: typeOf(item.token), name: item.name, id: item.id }));
    const references = falseReferences(named);
    const file = resources.length > 0 && !options["dry-run"] ? out : undefined;
    const content = `${JSON.stringify({ resources }, undefined, 2)}\n`;
    if (file) await writeFiles(terminal, [{ path: file, content }], { force: options.force });

    if (json) terminal.printJson({ file, resources, skipped, problems, references });
    else if (named.length > 0) printTable(terminal, named);
    for (const problem of problems) terminal.warn(problem);
    warnOfReferences(terminal, references);
    if (skipped.builtIn > 0)
      terminal.note(`Left out ${skipped.builtIn} that PVE has by itself; --built-in includes them.`);
    if (skipped.managed > 0) terminal.note(`Left out ${skipped.managed} that the stack manages already.`);
    if (named.length === 0) terminal.note(`Found nothing to import. PVE lists only what ${pve.principal} may audit.`);
    if (file) terminal.note(`Wrote ${named.length} to ${file}. Next: pulumi import --file ${file} --out imported.ts`);
    return problems.length > 0 ? exitCodes.failure : exitCodes.success;
  },
});
