import {
  type Fields,
  type Finding,
  type Path,
  type Tree,
  formatPath,
  isOption,
  isSetting,
  isWithin,
  parsePath,
  problemsOf,
  rootOf,
  spotAt,
  statedIn,
  strangerMessage,
  validate,
  valueAt,
  withValue,
  isLeaf,
} from "../fields";
import { declaredPaths } from "../plan";
import type { CheckRequest } from "../plugin/protocol";
import { type WireObject, markSecret, unwrap } from "../plugin/values";
import { promoteExtraConfig } from "./extra-config";
import { Findings } from "./findings";
import type { ResourceKind } from "./kind";
import { DECLARED_KEY, NAME_KEY, Program, autoNamed } from "./program";
import { declaredInput } from "./secrets";

export interface Checked {
  inputs: WireObject;
  findings: Findings;
  /** The inputs less their invalid values, for finding further mistakes. */
  usable: { values: Tree; unknown: Path[] };
}

/** All that can be said of a resource's inputs without a request. */
export function check(kind: ResourceKind, request: CheckRequest, pulumiName: string): Checked {
  const findings = new Findings();
  const { news, warnings } = promoteExtraConfig(kind.fields, request.news);
  findings.warnings.push(...warnings);
  const named = withName(kind.fields, { ...request, news }, pulumiName, findings);
  const program = new Program(kind.fields, named);
  const invalid = validate(kind.fields, program.values, program.unknown);
  findings.refusals.push(...invalid);

  const dropped = invalid.map(({ path }) => upToList(path));
  const usable = {
    values: dropped.reduce((values, path) => withValue(values, path, undefined), program.values),
    unknown: [...program.unknown, ...dropped],
  };
  findings.refusals.push(...removalProblems(kind.fields, usable.values));
  findings.warnings.push(...secretIds(program));
  kind.validate?.(findings.inspect(usable.values, usable.unknown));

  const inputs = program.secret.reduce(markSecret, {
    ...named,
    [DECLARED_KEY]: declaredInput(program, declaredPaths(kind.fields, program.values)),
  });
  return { inputs, findings, usable };
}

function secretIds({ fields, secret }: Program): Finding[] {
  const message = "is secret, but is part of the resource's id, which Pulumi stores and shows in clear.";
  return secret.flatMap((path) => {
    const spot = spotAt(fields, path);
    return spot && isLeaf(spot) && spot.node.role === "identifier" ? [{ path, message }] : [];
  });
}

export function upToList(path: Path): Path {
  const position = path.findIndex((step) => typeof step === "number");
  return position < 0 ? path : path.slice(0, position);
}

/** An identifier's default becomes an input. Any other name acts at create only, so it stays hidden. */
function withName(
  fields: Fields,
  { news, olds, autoNaming }: CheckRequest,
  pulumiName: string,
  findings: Findings,
): WireObject {
  const spot = autoNamed(rootOf(fields));
  if (!spot || !isOption(spot)) return news;
  const field = String(spot.path[0]);
  if ((news[field] ?? undefined) !== undefined) return news;

  const key = spot.node.role === "identifier" ? field : NAME_KEY;
  if (olds[key] !== undefined) return { ...news, [key]: olds[key] };
  if (autoNaming?.disabled && Object.keys(olds).length === 0) {
    findings.refusals.push({
      path: spot.path,
      message: "is required, because auto-naming is disabled for this stack.",
    });
    return news;
  }
  const name = spot.node.options.autoName?.(autoNaming?.proposedName || pulumiName, unwrap(news).values);
  const [problem] = problemsOf(spot, name);
  if (autoNaming?.enforced && name !== autoNaming.proposedName) {
    const message = `cannot be "${autoNaming.proposedName}", which the stack's auto-naming enforces. Set it, or change the pattern to give a name such as "${name}".`;
    findings.refusals.push({ path: spot.path, message });
    return news;
  }
  if (problem === undefined) return { ...news, [key]: name };
  findings.refusals.push({
    path: spot.path,
    message: `${problem.message}. It defaults to the resource's Pulumi name: set it, or rename the resource.`,
  });
  return news;
}

function wrongStep(fields: Fields, path: Path): string {
  const index = path.findIndex((_, last) => !spotAt(fields, path.slice(0, last + 1)));
  const parent = index < 0 ? undefined : spotAt(fields, path.slice(0, index));
  if (!parent || isLeaf(parent)) return ". Write its path as the program would state it.";
  return `: "${path[index]}" ${strangerMessage(parent.node, String(path[index]))}`;
}

function removalProblems(fields: Fields, values: Tree): Finding[] {
  const removals = (valueAt(values, ["remove"]) ?? []) as string[];
  const stated = statedIn(fields, values).filter(({ spot }) => !isSetting(spot));
  return removals.flatMap((entry, index) => {
    const problem = (message: string): Finding[] => [
      { path: ["remove", index], message: `is "${entry}", which ${message}` },
    ];
    const spot = spotAt(fields, parsePath(entry));
    if (!spot || spot.path.length === 0) return problem(`is no field or device${wrongStep(fields, parsePath(entry))}`);
    if (isLeaf(spot)) {
      const { options } = spot.node;
      if (!isOption(spot)) return problem("PVE does not hold. Leave it out of the program instead.");
      if (options.keep ?? options.needed ?? options.required ?? options.effect === "replace")
        return problem("cannot be unset. Declare the value that it should have.");
    }
    const clash = stated.find((other) => isWithin(other.spot.path, spot.path));
    return clash ? problem(`the program also declares (${formatPath(clash.spot.path)}). Keep one of the two.`) : [];
  });
}
