import type { GuestEvent } from "../../../simulator/copy";
import type { Terminal } from "../terminal";
import type { Outcome, Step } from "./engine";
import type { Scope } from "./scope";
import type { StandIn } from "./stand-in";
import { isOurs, label } from "./state";

export interface Runs extends Partial<Pick<Scope, "leftAlone" | "notRehearsed">> {
  preview: Outcome;
  applied?: Outcome;
  again?: Outcome;
}

interface Change {
  op: string;
  resource: string;
  paths: string[];
}

/** A guest that takes the place of another is `rebuilt`, not `created`. */
type Event =
  GuestEvent | (Pick<GuestEvent, "vmId" | "type" | "name"> & { event: "rebuilt"; node: string; replaces: number });

/** As `--json` prints it. */
export interface Report extends Pick<Scope, "leftAlone" | "notRehearsed"> {
  passed: boolean;
  stack: string;
  operation: "up" | "destroy";
  failedAt?: "preview" | "apply" | "second preview";
  outage: GuestEvent[];
  events: Event[];
  changes: Change[];
  secondPreview?: { empty: boolean; changes: Change[] };
  notCopied: string[];
  warnings: string[];
  errors: string[];
}

const CHANGES = ["create", "update", "replace", "delete", "import"];
/** What to do about the errors that only a rehearsal has. */
const ADVICE: [RegExp, string][] = [
  [
    /not specified in --target/,
    "A rehearsal cannot create other providers' resources. Create that one first, with `pulumi up --target`.",
  ],
  [
    /organization name must be 'organization'/,
    "A rehearsal cannot follow a StackReference whose name has a Pulumi Cloud organization in it.",
  ],
];

export const changeOf = ({ op, urn, type, paths }: Step): Change[] =>
  isOurs(type) && CHANGES.includes(op) ? [{ op, resource: label(urn), paths }] : [];

function withRebuilds(events: readonly GuestEvent[], steps: readonly Step[]): Event[] {
  const guestSteps = steps.filter(({ type }) => /:index:(VirtualMachine|Container)$/.test(type));
  const successors = guestSteps.filter(({ op }) => op === "create-replacement");
  const replaced = new Map(successors.map((step) => [Number(step.new?.id), Number(step.old?.id)]));
  return events.map((event) => {
    const replaces = replaced.get(event.vmId);
    return event.event === "created" && replaces ? { ...event, event: "rebuilt", replaces } : event;
  });
}

export function reportOf(head: Pick<Report, "stack" | "operation">, runs: Runs, standIns: readonly StandIn[]): Report {
  const { preview, applied, again, leftAlone = [], notRehearsed = [] } = runs;
  const { errors } = again ?? applied ?? preview;
  const remaining = again?.errors.length === 0 ? again.steps.flatMap(changeOf) : undefined;
  const advice = ADVICE.flatMap(([pattern, text]) => (errors.some((error) => pattern.test(error)) ? [text] : []));
  return {
    passed: errors.length === 0 && notRehearsed.length === 0 && !remaining?.length,
    ...head,
    failedAt: errors.length === 0 ? undefined : again ? "second preview" : applied ? "apply" : "preview",
    outage: standIns.flatMap(({ outage }) => outage),
    events: withRebuilds(
      standIns.flatMap(({ journal }) => journal.take()),
      applied?.steps ?? [],
    ),
    changes: applied?.steps.flatMap(changeOf) ?? [],
    secondPreview: remaining && { empty: remaining.length === 0, changes: remaining },
    leftAlone,
    notRehearsed,
    notCopied: standIns.flatMap(({ gaps }) => gaps),
    warnings: [...new Set([...preview.warnings, ...(applied?.warnings ?? [])])],
    errors: [...errors, ...advice],
  };
}

function sentence(event: Event): string {
  const guest = event.type
    ? `${event.type} ${event.vmId}${event.name ? ` (${event.name})` : ""}`
    : `Owner ${event.vmId}`;
  switch (event.event) {
    case "created":
      return `${guest} was created on ${event.node}`;
    case "rebuilt":
      return `${guest} was rebuilt on ${event.node}${event.replaces === event.vmId ? "" : `, in place of ${event.replaces}`}`;
    case "started":
    case "stopped":
      return `${guest} ${event.event} on ${event.node}`;
    case "moved":
      return `${guest} moved from ${event.from} to ${event.node}${event.live ? ", live" : ""}`;
    case "destroyed":
      return `${guest} was DESTROYED${event.volumes.length > 0 ? `, and with it ${event.volumes.join(", ")}` : ""}`;
    case "disk-erased":
      return `${guest} lost a disk: ${event.volume} was ERASED`;
    case "disk-detached":
      return `${guest} lost a disk: ${event.volume} was detached, and keeps its data`;
    case "disk-moved":
      return `${guest} had its disk ${event.volume} moved to ${event.to}`;
  }
}

const changeLine = ({ op, resource, paths }: Change): string =>
  `${op.padEnd(8)}${resource}${paths.length > 0 ? ` (${paths.join(", ")})` : ""}`;

function verdict({ failedAt, operation, secondPreview, notRehearsed }: Report): string {
  if (failedAt === "preview") return "The rehearsal failed: the preview refused, so nothing would be changed.";
  if (failedAt === "apply") return `The rehearsal failed: pulumi ${operation} stopped after the changes above.`;
  if (failedAt) return "The rehearsal failed: pulumi up worked, but the second preview did not.";
  if (secondPreview?.empty === false) return "The rehearsal failed: the second preview was not empty.";
  const outcome = `pulumi ${operation} worked${secondPreview ? ", and the second preview was empty" : ""}`;
  return notRehearsed.length > 0
    ? `The rehearsal is incomplete. For the rest, ${outcome}.`
    : `The rehearsal passed: ${outcome}.`;
}

export function printReport(terminal: Terminal, report: Report): void {
  const section = (title: string, lines: readonly string[]): void => {
    if (lines.length > 0)
      terminal.print(`\n${terminal.paint("bold", title)}\n${lines.join("\n").replace(/^/gm, "  ")}`);
  };
  const numbered = (events: readonly Event[]): string[] =>
    events.map((event, index) => `${index + 1}. ${sentence(event)}`);
  const would = (op: string): string => (CHANGES.includes(op) ? `: the real run would ${op} it` : "");

  section("Not copied", report.notCopied);
  section(
    "Other providers' resources, left alone",
    report.leftAlone.map(({ resource, op }) => resource + would(op)),
  );
  section(
    "Not rehearsed",
    report.notRehearsed.map(({ resource, needs }) => `${resource} needs ${needs}, which does not exist yet`),
  );
  section("Warnings", report.warnings);
  section("What the outage did", numbered(report.outage));
  section("Changes", report.changes.map(changeLine));
  const quiet = report.failedAt === "preview" ? [] : ["No guest stopped, moved, was rebuilt or lost a disk."];
  section("What happened to the guests", report.events.length > 0 ? numbered(report.events) : quiet);
  section("The second preview still has", report.secondPreview?.changes.map(changeLine) ?? []);
  section("Errors", report.errors);
  terminal.print(`\n${terminal.paint(report.passed ? "green" : "red", verdict(report))}`);
}
