import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { label, type Resource } from "./state";

export interface Step {
  op: string;
  urn: string;
  type: string;
  /** The properties that differ. */
  paths: string[];
  /** A preview has the whole of each state, and an update little more than the ids. */
  old?: Resource;
  new?: Resource;
}

export interface Outcome {
  steps: Step[];
  warnings: string[];
  /** Never empty after a failure. */
  errors: string[];
}

interface Diagnostic {
  urn?: string;
  message: string;
  severity: string;
}

interface Digest {
  steps?: { op: string; urn: string; oldState?: Resource; newState?: Resource; detailedDiff?: object | null }[];
  diagnostics?: Diagnostic[];
}

interface EngineEvent {
  resOutputsEvent?: { metadata: Omit<Step, "paths"> & { detailedDiff?: object | null } };
  diagnosticEvent?: Diagnostic;
}

function jsonIn<T>(line: string): Partial<T> {
  try {
    return JSON.parse(line) as T;
  } catch {
    return {};
  }
}

function outcomeOf(steps: Step[], diagnostics: Diagnostic[], failure: string | undefined): Outcome {
  const messages = (wanted: string): string[] =>
    diagnostics
      .filter(({ severity }) => severity === wanted)
      .map(({ urn, message }) => {
        const plain = message
          .replace(/<\{%.*?%\}>/g, "")
          .replace(/^(error|warning): (Preview failed: )?/, "")
          .trim();
        return urn && !urn.includes("::pulumi:pulumi:Stack::") ? `${label(urn)}: ${plain}` : plain;
      });
  const errors = messages("error").filter((message) => !/^(preview|update) failed$/.test(message));
  if (failure !== undefined && errors.length === 0) errors.push(...messages("info#err"), failure);
  return { steps, warnings: messages("warning"), errors: failure === undefined ? [] : errors };
}

/** The Pulumi CLI in the project's folder, with one stack of the scratch backend. */
export class Engine {
  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly commonArgs: readonly string[],
    private readonly signal: AbortSignal,
  ) {}

  async preview(command: "preview" | "destroy", args: readonly string[]): Promise<Outcome> {
    const { output, failure } = this.start([
      command,
      command === "destroy" ? "--preview-only" : "--show-sames",
      ...args,
    ]);
    const [printed, failed] = await Promise.all([text(output), failure]);
    const { steps = [], diagnostics = [] } = jsonIn<Digest>(printed);
    const planned = steps.map(({ op, urn, oldState, newState, detailedDiff }) => {
      const type = (newState ?? oldState)?.type ?? "";
      return { op, urn, type, old: oldState, new: newState, paths: Object.keys(detailedDiff ?? {}) };
    });
    return outcomeOf(planned, diagnostics, failed);
  }

  async apply(command: "up" | "destroy", args: readonly string[], onStep: (step: Step) => void): Promise<Outcome> {
    const { output, failure } = this.start([command, "--yes", "--skip-preview", ...args]);
    const steps: Step[] = [];
    const diagnostics: Diagnostic[] = [];
    createInterface({ input: output }).on("line", (line) => {
      const { resOutputsEvent, diagnosticEvent } = jsonIn<EngineEvent>(line);
      if (diagnosticEvent) diagnostics.push(diagnosticEvent);
      if (!resOutputsEvent) return;
      const step = { ...resOutputsEvent.metadata, paths: Object.keys(resOutputsEvent.metadata.detailedDiff ?? {}) };
      steps.push(step);
      onStep(step);
    });
    return outcomeOf(steps, diagnostics, await failure);
  }

  private start(args: string[]): { output: NodeJS.ReadableStream; failure: Promise<string | undefined> } {
    this.signal.throwIfAborted();
    const all = [...args, ...this.commonArgs, "--json", "--non-interactive", "--color=never"];
    const child = spawn("pulumi", all, { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    const end = (): void => void child.kill("SIGINT");
    this.signal.addEventListener("abort", end);
    const failure = Promise.all([text(child.stderr), once(child, "close")]).then(([complaint]) => {
      this.signal.removeEventListener("abort", end);
      this.signal.throwIfAborted();
      if (child.exitCode === 0) return undefined;
      return complaint.replace(/^error: /, "").trim() || `pulumi ${args[0]} ended with code ${child.exitCode}.`;
    });
    return { output: child.stdout, failure };
  }
}
