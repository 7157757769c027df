import { Run, emptyLedger } from "../../provider/lifecycle";
import { Planning, Program } from "../../provider/lifecycle/program";
import { fakePve } from "../guest-engine/support";
import { fields } from "../plan/fields";

export const urnOf = (name) => `urn:pulumi:dev::lab::proxmox:index:Thing::${name}`;
export const ledgerOf = (id, more = {}) => ({ ...emptyLedger(id), ...more });

/** A kind that notes which of its methods are called. */
export function fakeKind(more = {}) {
  const calls: string[] = [];
  const kind = {
    token: "index:Thing",
    fields,
    calls,
    delete: async (_, job) => void calls.push(`delete ${job.ledger.id}`),
    ...more,
  };
  return kind as never as import("../../provider/lifecycle").ResourceKind & { calls: string[] };
}

export const contextOf = (more = {}) =>
  ({
    pve: fakePve(),
    settings: { endpoints: ["pve1"] },
    urn: urnOf("a"),
    run: new Run(),
    preview: false,
    planned: () => [],
    ...more,
  }) as never as import("../../provider/lifecycle").Context;

export function planningOf(kind, inputs = {}) {
  const program = new Program(kind.fields, inputs);
  return new Planning(kind, { endpoints: [] }, program, program);
}

/** Replays the engine's calls for one resource: "check", "new" (a Check without old inputs), "diff 1", "saved 1", "delete 1". */
export function replay(run: Run, name: string, kind, calls: string, inputs = {}) {
  const urn = urnOf(name);
  for (const [call, id = ""] of calls
    .split(", ")
    .filter(Boolean)
    .map((text) => text.split(" "))) {
    if (call === "check" || call === "new") run.noteCheck(urn, kind, inputs, call === "new" ? undefined : inputs);
    if (call === "diff") run.noteDiff({ urn, kind, ledger: ledgerOf(id), inputs, goesFirst: false });
    if (call === "saved") run.noteSaved(urn, kind, ledgerOf(id));
    if (call === "delete") run.noteDelete(urn, kind, id);
  }
  return run;
}
