import { formatPath, parsePath, toConfig } from "../../provider/fields";
import { Run, describeFinding, emptyLedger } from "../../provider/lifecycle";
import { Findings } from "../../provider/lifecycle/findings";
import { Program } from "../../provider/lifecycle/program";
import { declaredPaths, plan } from "../../provider/plan";
import { goalOf } from "../../provider/resources/guest/goal";
import { Guest } from "../../provider/resources/guest/guest";
import { withoutMark } from "../../provider/resources/guest/restart-mark";
import { saveState, stateIn } from "../../provider/resources/guest/state";
import { vmModel } from "../../provider/resources/vm";
import { fakePve } from "./support";

export const volume = (n: number, owner = 100) => `data:vm-${owner}-disk-${n}`;
export const RUNNING = { "@vmid": "100", "@node": "pve1", "@started": "1", name: "web" };
export const STOPPED = { "@started": "0" };
/** What a config has for keys that wait for a restart: the values that the running guest still has. */
export const pending = (current, paths = []) => ({
  "@current": JSON.stringify(current),
  "@pending": JSON.stringify(paths),
});

export function ledgerOf({ live = {}, state: { owed = [], ...state } = {} as Record<string, never>, added = {} }) {
  const ledger = { ...emptyLedger("100"), live: toConfig({ ...RUNNING, ...live }), owed: [...owed], added };
  saveState(ledger, state);
  return ledger;
}

export function planOf({ inputs = {}, oldInputs = {}, unknown = [] }, ledger) {
  const { fields } = vmModel;
  const history = { baseline: {}, added: ledger.added, declared: declaredPaths(fields, oldInputs), removed: [] };
  return plan({
    fields,
    inputs,
    live: ledger.live,
    history,
    remove: inputs["remove"],
    handsOff: unknown.map(parsePath),
  });
}

/** What a step sees of the running VM 100, by the real planner. `goal` overrules what follows from the rest. */
export function situationOf(given, ledger = ledgerOf(given)) {
  const { inputs = {}, oldInputs = {}, unknown = [], facts = {}, migration, model = {} } = given;
  const paths = unknown.map(parsePath);
  const planned = planOf(given, ledger);
  const subject = {
    model: { ...vmModel, ...model },
    inputs,
    oldInputs,
    live: ledger.live,
    baseline: {},
    added: ledger.added,
    plan: planned,
    state: stateIn(ledger),
    unknown: Object.assign(new Program(vmModel.fields, {}), { unknown: paths }).unknownSpots(planned.target),
    isUnknown: new Findings().inspect(inputs, paths).isUnknown,
  };
  return { ...subject, facts, goal: { ...goalOf(subject.model, subject, migration), ...given.goal } };
}

/** An action as a preview shows it: "[harm] notice (unknown: outputs)", or "refused: …". Silent ones are left out. */
export const shown = (step, given) =>
  step(situationOf(given)).flatMap(({ notice, refusal, harm, unknownOutputs = [] }) => {
    if (refusal) return `refused: ${describeFinding(refusal)}`;
    const unknown = unknownOutputs.map((path) => (typeof path === "string" ? path : formatPath(path)));
    return notice
      ? `${harm ? `[${harm}] ` : ""}${describeFinding(notice)}${unknown.length > 0 ? ` (unknown: ${unknown})` : ""}`
      : [];
  });

/**
 * A real handle on a guest whose PVE takes every write, and whose reads give what was written. `log` has a line for
 * each write and each read back. `fail` may throw for a line, and `onRead` edits the config as PVE would.
 */
export function guestOf(given, ledger = ledgerOf(given)) {
  const { inputs = {}, model = {}, routes = {}, client = {}, fail = () => {}, onRead = (config) => config } = given;
  let stored = { ...ledger.live };
  const send = async (method, path, params = {}) => {
    const stated = Object.entries(params).filter(([, value]) => value !== undefined);
    const line = [method, path.replace("/nodes/pve1/qemu/100/", ""), ...stated.map((pair) => pair.join("="))].join(" ");
    pve.log.push(line);
    fail(line);
    if (path.endsWith("/config")) {
      const deleted = Object.fromEntries((params["delete"]?.split(",") ?? []).map((key) => [key, undefined]));
      stored = toConfig({
        ...stored,
        ...Object.fromEntries(stated),
        ...deleted,
        delete: undefined,
        ...(("tags" in deleted || params["tags"]) && { "@restarting": undefined }),
      });
    }
    if (path.includes("/status/")) stored["@started"] = path.endsWith("start") ? "1" : "0";
    return { warnings: [] };
  };
  const poll = async (probe, { what, timeoutMs, hint }) => {
    const found = await probe();
    if (found === undefined) throw new Error(`waited ${timeoutMs} ms for ${what}. ${hint?.()}`);
    return found;
  };
  const pve = fakePve(
    { "/nodes/pve1/qemu/100/pending": [], "/cluster/resources": [], ...routes },
    { task: send, put: (path, params) => send("PUT", path, params), poll, ...client },
  );

  class LoggingGuest extends Guest {
    async reread(certainty = "followed") {
      pve.log.push(certainty === "followed" ? "read" : `read as ${certainty}`);
      fail(pve.log.at(-1));
      ledger.live = withoutMark((stored = toConfig(onRead(stored))));
    }
    forCleanUp() {
      return this;
    }
  }
  const context = {
    pve,
    settings: { endpoints: [] },
    run: new Run(),
    urn: "urn:pulumi:dev::lab::vm::web",
    preview: false,
    planned: () => [],
  };
  const guest = new LoggingGuest(context as never, { ...vmModel, ...model } as never, { ledger, inputs } as never);
  return Object.assign(guest, { log: pve.log });
}

/** Runs a step's actions, and gives the guest afterwards. */
export async function taken(step, given) {
  const ledger = ledgerOf(given);
  const guest = guestOf(given, ledger);
  for (const action of step(situationOf(given, ledger))) await action.run?.(guest);
  return guest;
}

const matching = (lines) => lines.map((line) => (line instanceof RegExp ? expect.stringMatching(line) : line));

/** A table of what a step says: a name, the situation, and its lines. */
export const says = (step, rows) =>
  test.each(rows)("says: %s", (_, given, lines) => expect(shown(step, given)).toEqual(matching(lines)));

/** A table of what a step does: a name, the situation, its requests, and what state then holds. */
export const does = (step, rows) =>
  test.each(rows.map(([name, given, log, state = {}]) => [name, given, log, state]))(
    "does: %s",
    async (_, given, log, state) => {
      const guest = await taken(step, given);
      expect(guest.log).toEqual(matching(log));
      expect(Object.fromEntries(Object.keys(state).map((key) => [key, guest.state[key]]))).toEqual(state);
    },
  );
