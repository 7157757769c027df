import { type Fields, type Values, decodeLeaf, describe, isLeaf, isOption, parsePath, withValue } from "../fields";
import type { Saved } from "../plugin/protocol";
import { type WireObject, wrap } from "../plugin/values";
import { enterCluster } from "./cluster";
import { importedInputs } from "./imported";
import { meet, observe } from "./job";
import type { Context, ResourceKind } from "./kind";
import type { Ledger } from "./ledger";
import { stateOf } from "./outputs";
import { DECLARED_KEY, NAME_KEY, type Planning, Program } from "./program";
import { declaredInput } from "./secrets";
import { type Former, takeOver } from "./takeover";

type Found = Saved & { inputs: WireObject };

export async function importResource(context: Context, kind: ResourceKind, id: string): Promise<Found | undefined> {
  const ledger = await meet(context, kind, id);
  if (!ledger) return undefined;
  await enterCluster(context, ledger);
  await kind.report?.(context, ledger, {});
  const { inputs, lacking } = importedInputs(kind, ledger.live);
  for (const problem of lacking) context.pve.warn(`Complete the imported code by hand: ${problem}`);
  return { id, inputs, state: stateOf(new Program(kind.fields, inputs), ledger) };
}

/** Under `--run-program` an alias brings another provider's state to a refresh, which then works like an import. */
export async function refreshFormer(context: Context, kind: ResourceKind, former: Former): Promise<Found | undefined> {
  const ledger = await takeOver(context, kind, former);
  if (!ledger) return undefined;
  const inputs = wrap({
    values: describe(kind.fields, ledger.live),
    secret: ledger.secret.map(parsePath),
    unknown: [],
  });
  return { id: ledger.id, inputs, state: stateOf(new Program(kind.fields, inputs), ledger) };
}

/** The inputs that it returns are the stored ones, in the user's spelling, with live values wherever they drifted. */
export async function refresh(context: Context, planning: Planning, ledger: Ledger): Promise<Found | undefined> {
  const { kind, program } = planning;
  await enterCluster(context, ledger, { refreshing: true });
  if (!(await observe(context, kind, ledger, program.values))) return undefined;
  await kind.report?.(context, ledger, program.values as Values<Fields>);

  const { changes } = planning.plan(ledger, { forget: true });
  const drifted = changes
    .flatMap(({ edits, added }) => edits.filter(({ spot, cause }) => cause === "declared" && !(added && isLeaf(spot))))
    .map(({ spot }) => spot);
  const values = drifted.reduce(
    (tree, spot) => withValue(tree, spot.path, isOption(spot) ? decodeLeaf(spot, ledger.live) : undefined),
    program.values,
  );
  const hidden = { [DECLARED_KEY]: declaredInput(program, program.declared), [NAME_KEY]: program.defaultName };
  const inputs = { ...wrap({ values, secret: program.secret, unknown: [] }), ...hidden };
  return { id: ledger.id, inputs, state: stateOf(program, ledger) };
}
