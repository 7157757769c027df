import {
  type Config,
  type Finding,
  type Tree,
  describe,
  formatPath,
  isOption,
  isSecret,
  rawAt,
  spotAt,
  validate,
  valueAt,
  withValue,
} from "../fields";
import { upToList } from "./check";
import { Findings, describeFinding } from "./findings";
import type { ResourceKind } from "./kind";

function refusalsOf(kind: ResourceKind, inputs: Tree): Finding[] {
  const invalid = validate(kind.fields, inputs);
  if (invalid.length > 0) return invalid;
  const findings = new Findings();
  kind.validate?.(findings.inspect(inputs, []));
  return findings.refusals;
}

/**
 * What an import writes into the program. A value that the check would refuse, as a newer PVE may hold, is left out and
 * so stays as it is. `lacking` is what the check would still refuse. Throws if no program could state the object.
 */
export function importedInputs(kind: ResourceKind, live: Config): { inputs: Tree; lacking: string[] } {
  let inputs: Tree = describe(kind.fields, live);
  let refusals = refusalsOf(kind, inputs);
  for (const { path } of refusals) {
    const spot = spotAt(kind.fields, path);
    if (!spot || !isOption(spot)) continue;
    const raw = rawAt(spot, live);
    if (!spot.node.options.required || raw === undefined || valueAt(inputs, path) !== undefined) continue;
    throw new Error(
      `Its ${formatPath(path)} ${isSecret(spot.node) ? "has a value" : `is ${JSON.stringify(raw)},`} which this ` +
        "release cannot state. Upgrade pulumi-proxmox, or leave the object out.",
    );
  }
  for (;;) {
    const spare = refusals
      .map(({ path }) => upToList(path))
      .find((path) => {
        const spot = spotAt(kind.fields, path);
        return (
          spot &&
          isOption(spot) &&
          spot.node.role === "option" &&
          !spot.node.options.required &&
          valueAt(inputs, path) !== undefined
        );
      });
    if (!spare) return { inputs, lacking: refusals.map(describeFinding) };
    inputs = withValue(inputs, spare, undefined);
    refusals = refusalsOf(kind, inputs);
  }
}
