import { type Pve, lookThenRetry, needsALook } from "../../pve";
import { type RuleEdit, applyEdit, planEdits } from "./edits";
import { type Rule, describeRule, fromPve, sameRules, toPve } from "./rule";
import { inTurn } from "./scope";

/** Each row carries the digest of the whole list. */
type Rows = { digest?: string }[];

export function rowsOf<T extends object>(reply: unknown, path: string): T[] {
  if (Array.isArray(reply) && reply.every((row) => typeof row === "object" && row !== null)) return reply as T[];
  throw new Error(`The reply from ${path} is not a list. Check that no proxy rewrites PVE's replies.`);
}

export async function readRules(pve: Pve, path: string): Promise<Rule[]> {
  return rowsOf(await pve.get(path), path).map(fromPve);
}

/** Takes the list at a path from `old` to `wanted`, and stops as soon as it holds anything that we did not expect. */
export async function writeRules(pve: Pve, path: string, old: readonly Rule[], wanted: readonly Rule[]): Promise<void> {
  const edits = planEdits(old, wanted);
  let expected = old;
  for (const [index, edit] of edits.entries()) {
    if (edits.length > 3) pve.status(`changing rules: step ${index + 1} of ${edits.length}`);
    await carryOut(pve, path, expected, edit);
    expected = applyEdit(expected, edit);
  }
}

async function carryOut(pve: Pve, path: string, before: readonly Rule[], edit: RuleEdit): Promise<void> {
  let digest: string | undefined;
  // Rules have only positions, so the digest must vouch for the list that the position was counted in.
  const look = async (expected: readonly (readonly Rule[])[]): Promise<Rule[]> => {
    const rows: Rows = rowsOf(await pve.get(path), path);
    const live = rows.map(fromPve);
    digest = rows[0]?.digest;
    if (expected.some((rules) => sameRules(live, rules))) return live;
    throw new Error(
      `Somebody else changed the rules at ${path} during this update, so it stopped, with every unchanged rule in ` +
        `force. Run "pulumi up --refresh" to see their change and go on.`,
    );
  };
  const after = applyEdit(before, edit);
  if (edit.kind !== "add") await look([before]);
  await lookThenRetry(
    () => inTurn(pve, path, () => send(pve, path, before, edit, digest)),
    async (error) => {
      if (needsALook(error)) return sameRules(await look([before, after]), after) ? "done" : "retry";
      if (error instanceof Error && "rule" in edit)
        error.message += `\nThe rule: ${describeRule({ ...edit.rule, enable: "1" })}`;
      throw error;
    },
  );
}

function send(pve: Pve, path: string, list: readonly Rule[], edit: RuleEdit, digest?: string): Promise<unknown> {
  if (edit.kind === "add") return pve.post(path, toPve(edit.rule));
  const rulePath = `${path}/${edit.at}`;
  if (edit.kind === "delete") return pve.delete(rulePath, { digest });
  if (edit.kind === "move") return pve.put(rulePath, { moveto: edit.before, digest });

  const [was, is] = [toPve(list[edit.at] ?? {}), toPve(edit.rule)];
  const changed = Object.entries(is).filter(([key, value]) => was[key] !== value);
  const dropped = Object.keys(was).filter((key) => !(key in is));
  return pve.put(rulePath, { ...Object.fromEntries(changed), delete: dropped.join(",") || undefined, digest });
}
