/*
 * `pulumi-proxmox migrate`: turns another provider's state into the steps that move it here. It changes nothing in
 * PVE.
 */
import { resolve } from "node:path";
import { defineCommand, exitCodes, UsageError, UserError } from "../command";
import { stackResources } from "../discover/managed";
import { withNames } from "../discover/names";
import { falseReferences } from "../discover/references";
import { displayName, importFile, printTable, progressOn, typeOf, warnOfReferences } from "../discover/report";
import { reading } from "../discover/session";
import { isGuestKind } from "../discover/survey";
import { type NewFile, forceOption, writeFiles } from "../files";
import { stackSettings, stackOption } from "../stack-settings";
import type { Terminal } from "../terminal";
import type { Entry, ForeignState } from "./entry";
import { type Move, type Remark, planMoves, readMoves } from "./moves";
import { isOldType } from "./pulumi";
import { readState } from "./state-file";

function ofProviders(terminal: Terminal, entries: Entry[], wanted: string[]): Entry[] {
  const names = [...new Set(entries.map(({ provider }) => provider))].sort();
  const stranger = wanted.find((name) => !names.includes(name));
  if (stranger !== undefined)
    throw new UsageError(`The state has no provider "${stranger}". It has: ${names.join(", ")}.`);
  if (wanted.length > 0) return entries.filter(({ provider }) => wanted.includes(provider));
  if (names.length > 1) {
    terminal.warn(
      `The state has several providers (${names.join(", ")}), and all are taken to be one cluster. If they are not, move one at a time with --provider.`,
    );
  }
  return entries;
}

/** Leaves out what the stack has imported already, and what cannot be read. */
async function checked(terminal: Terminal, moves: Move[], stack: string | undefined) {
  const { settings, problems: unusable, source, usesStack } = await stackSettings(terminal.env, { stack });
  const held = usesStack ? await stackResources(terminal.env, stack) : [];
  const heldKeys = new Set(held.map(({ type, id }) => `${type} ${id}`));
  const wanted = moves.filter(({ token, id }) => !heldKeys.has(`${typeOf(token)} ${id}`));
  const inUse = held.filter(({ type }) => !isOldType(type)).map(({ name }) => name);
  const known = { managed: moves.length - wanted.length, inUse };
  if (settings.endpoints.length === 0) {
    terminal.warn(
      `Nothing was looked up in PVE, as there is no endpoint in ${source}. "pulumi-proxmox init" sets one.`,
    );
    return { ...known, moves: wanted, problems: [] };
  }
  if (unusable.length > 0)
    throw new UserError(
      `Cannot connect with the settings of ${source}. Mend them, or pass --offline.\n${unusable.join("\n")}`,
    );
  return {
    ...known,
    ...(await reading(settings, terminal, (context) => readMoves(context, wanted, progressOn(terminal)))),
  };
}

function nextSteps(file: string | undefined, handover: string | undefined, state: ForeignState): string[] {
  const steps = [
    state.isBridged &&
      'Take "proxmox" out of "packages" in Pulumi.yaml, and its "proxmox:" keys that are not ours out of the configuration: both packages have that name.',
    handover &&
      `pulumi stack import --file ${handover}\n   Without this, the other provider deletes from PVE whatever leaves the program.`,
    file && `pulumi import --file ${file} --out imported.ts`,
    state.handover
      ? 'Replace the old resources in the program, and run "pulumi up". Each delete in its preview must say [retain].'
      : 'Take them out of Terraform\'s state with "terraform state rm", and only then out of its files: otherwise it deletes them.',
  ];
  return steps.filter(Boolean).map((step, index) => `${index + 1}. ${step}`);
}

const toJson = ({ entry, message }: Remark) => ({ from: entry.address, message });

export const command = defineCommand({
  description:
    "FILE is an exported stack of @muhlba91/pulumi-proxmoxve, or a stack or a Terraform state of bpg or Telmate; - is standard input.\n" +
    "It writes the file for `pulumi import --file`, lists what it cannot carry over, and then exits with 1 if there is any.\n" +
    "With a connection, from the project's stack or from PROXMOX_VE_*, it makes sure that each object can be imported. It only reads.",
  positionals: ["FILE"],
  options: {
    out: {
      type: "string",
      short: "o",
      placeholder: "FILE",
      description: "Where to write the file (default: import.json)",
    },
    handover: {
      type: "string",
      placeholder: "FILE",
      description:
        "Where to write the copy of a Pulumi stack in which the old resources are retained (default: handover.json)",
    },
    "alias-guests": {
      type: "boolean",
      description: "Leave out a Pulumi stack's guests, which keep their names and move by alias",
    },
    provider: {
      type: "string",
      multiple: true,
      placeholder: "NAME",
      description: "Only the resources of this provider in the state",
    },
    offline: { type: "boolean", description: "Read nothing but FILE" },
    "dry-run": { type: "boolean", description: "Only list; write no file" },
    stack: stackOption,
    force: forceOption,
  },
  examples: [
    "pulumi-proxmox migrate old-stack.json --alias-guests",
    "pulumi-proxmox migrate terraform.tfstate",
    "pulumi-proxmox migrate terraform.tfstate --offline --dry-run",
  ],

  async run({ options, positionals: [path = ""], json, terminal }) {
    const { out = "import.json", handover: handoverPath = "handover.json" } = options;
    const state = await readState(path);
    const paths = [path, out, ...(state.handover ? [handoverPath] : [])].map((name) => resolve(name));
    if (new Set(paths).size < paths.length) throw new UsageError("FILE, --out and --handover must be different files.");
    if (options["alias-guests"] && !state.handover)
      throw new UsageError("--alias-guests is for a Pulumi stack. Guests in a Terraform state have to be imported.");
    if (options["alias-guests"] && state.isBridged)
      throw new UsageError(
        "--alias-guests is for @muhlba91/pulumi-proxmoxve. This stack's guests have to be imported.",
      );
    if (state.entries.length === 0)
      throw new UserError(
        "The state has no resource of @muhlba91/pulumi-proxmoxve, bpg/proxmox or Telmate/proxmox. Is it the right stack or workspace?",
      );

    const planned = planMoves(ofProviders(terminal, state.entries, options.provider));
    const aliased = options["alias-guests"] ? planned.moves.filter(isGuestKind) : [];
    const imported = planned.moves.filter((move) => !aliased.includes(move));
    const { moves, managed, inUse, ...read } = options.offline
      ? { moves: imported, problems: [], managed: 0, inUse: [] }
      : await checked(terminal, imported, options.stack);
    const named = withNames(moves, [...inUse, ...aliased.map(({ entry }) => entry.label)]);
    const problems = [...planned.problems, ...read.problems];
    const notes = [...planned.notes, ...named.flatMap(({ entry, note }) => (note ? [{ entry, message: note }] : []))];

    const files: NewFile[] = [];
    const file = named.length > 0 && !options["dry-run"] ? out : undefined;
    if (file) files.push(importFile(file, named));
    const handover = state.handover && !options["dry-run"] ? handoverPath : undefined;
    if (handover) {
      const moving = new Set([...imported, ...planned.notes].map(({ entry }) => entry.address));
      files.push({
        path: handover,
        content: `${JSON.stringify(state.handover?.(moving), undefined, 2)}\n`,
        isPrivate: true,
      });
    }
    await writeFiles(terminal, files, { force: options.force });

    const references = falseReferences(named);
    if (json) {
      terminal.printJson({
        file,
        handover,
        resources: named.map(({ token, name, id, entry }) => ({ type: typeOf(token), name, id, from: entry.address })),
        aliased: aliased.map(({ entry }) => entry.address),
        skipped: { managed, otherProviders: state.others },
        problems: problems.map(toJson),
        notes: notes.map(toJson),
        references,
      });
    } else if (named.length > 0) {
      const rows = named.map(({ name, token, id, entry }) => [name, displayName(token), id, entry.shown]);
      printTable(terminal, ["NAME", "TYPE", "ID", "FROM"], rows);
    }
    for (const { entry, message } of notes) terminal.note(`${entry.shown}: ${message}`);
    for (const { entry, message } of problems) terminal.warn(`${entry.shown} is not carried over. ${message}`);
    warnOfReferences(terminal, references);
    if (aliased.length > 0)
      terminal.note(
        `These move by alias, and must keep their Pulumi names and parents: ${aliased.map(({ entry }) => entry.label).join(", ")}.`,
      );
    if (managed > 0) terminal.note(`Left out ${managed} that the stack has imported already.`);
    if (state.others > 0) terminal.note(`Left out ${state.others} of other providers.`);
    if (files.length > 0) {
      const written = files.map((item) => item.path).join(" and ");
      terminal.note([`Wrote ${written}. Next:`, ...nextSteps(file, handover, state)].join("\n"));
    }
    return problems.length > 0 ? exitCodes.failure : exitCodes.success;
  },
});
