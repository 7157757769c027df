import { readText } from "../support/files";

export interface Step {
  /** `create`, `update`, `delete`, `replace`, `import`, `same` and so on. */
  op: string;
  type: string;
  name: string;
  /** Property paths that differ. */
  paths: string[];
}

export interface Events {
  /** Every step but `same`, leaving out the stack itself and default providers. */
  steps: Step[];
  /** The engine's summary without `same`, such as `{ create: 3 }`. Creating the stack itself counts as one. */
  changes: Record<string, number>;
  warnings: string[];
  errors: string[];
}

interface StepEvent {
  metadata: { op: string; urn: string; type: string; diffs?: string[]; detailedDiff?: object | null };
}

interface EngineEvent {
  resourcePreEvent?: StepEvent;
  resOutputsEvent?: StepEvent;
  diagnosticEvent?: { severity: string; message: string };
  summaryEvent?: { resourceChanges: Record<string, number> | null };
}

/** Reads the file that `--event-log` wrote. */
export function readEvents(path: string): Events {
  // A killed engine may leave half a line at the end.
  const lines = (readText(path) ?? "").split("\n").slice(0, -1);
  const events = lines.map((line) => JSON.parse(line) as EngineEvent);
  const messages = (severity: string): string[] =>
    events.flatMap(({ diagnosticEvent: event }) =>
      event?.severity === severity ? [event.message.replace(/<\{%.*?%\}>/g, "").trim()] : [],
    );
  const { same, ...changes } = events.findLast((event) => event.summaryEvent)?.summaryEvent?.resourceChanges ?? {};
  return { steps: stepsOf(events), changes, warnings: messages("warning"), errors: messages("error") };
}

function stepsOf(events: EngineEvent[]): Step[] {
  const steps = new Map<string, Step>();
  for (const { resourcePreEvent, resOutputsEvent } of events) {
    const metadata = (resourcePreEvent ?? resOutputsEvent)?.metadata;
    if (!metadata) continue;
    const { op, urn, type, diffs, detailedDiff } = metadata;
    const name = urn.split("::").slice(3).join("::");
    const implicit =
      type === "pulumi:pulumi:Stack" || (type.startsWith("pulumi:providers:") && name.startsWith("default"));
    // A refresh starts as `refresh`, and ends under the name of what it found.
    if (implicit || op === "same" || op === "refresh") continue;
    steps.set(`${op} ${urn}`, { op, type, name, paths: detailedDiff ? Object.keys(detailedDiff) : (diffs ?? []) });
  }
  return [...steps.values()];
}
