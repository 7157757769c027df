import { type Fields, type Finding, type Path, type Tree, formatPath, isWithin, valueAt } from "../fields";
import type { Inspection } from "./kind";
import { toPath } from "./program";

export const describeFinding = ({ path, message }: Finding): string =>
  path.length > 0 ? `${formatPath(path)} ${message}` : message;

/** What was found wrong before anything changed. */
export class Refusal extends Error {
  constructor(readonly findings: readonly Finding[]) {
    const lines = [...new Set(findings.map(describeFinding))];
    super(
      lines.length === 1 ? lines[0] : `${lines.length} problems:\n${lines.map((line) => `  - ${line}`).join("\n")}`,
    );
  }
}

/** Collects what a kind has to say about some inputs. */
export class Findings {
  readonly refusals: Finding[] = [];
  readonly warnings: Finding[] = [];

  inspect(inputs: Tree, unknown: readonly Path[]): Inspection<Fields> {
    const isUnknown: Inspection<Fields>["isUnknown"] = (path) =>
      unknown.some((other) => isWithin(toPath(path), other) || isWithin(other, toPath(path)));
    return {
      inputs: inputs as Inspection<Fields>["inputs"],
      isUnknown,
      isStated: (path) => isUnknown(path) || valueAt(inputs, toPath(path)) !== undefined,
      refuse: (path, message) => void this.refusals.push({ path: toPath(path), message }),
      warn: (path, message) => void this.warnings.push({ path: toPath(path), message }),
    };
  }
}

/** A resource that got another Pulumi name meets its own object as if it were a stranger's. */
export const IF_RENAMED = 'If you renamed the resource, give it the option aliases: [{ name: "<its old name>" }].';
