/**
 * The acceptance suite, which `make test-live` runs on a real cluster and `make test` on the simulator.
 * It knows the cluster through PVE's API alone. docs/acceptance.md says what it touches.
 */
import {
  Cluster,
  type ConnectionSettings,
  type Pve,
  settingsFromEnvironment,
  settingsProblems,
} from "../../provider/pve";
import { Bench, type Check, Skipped } from "./bench";
import { checksFor } from "./checks";
import { findLeftovers, removeLeftovers } from "./leftovers";
import { limitsOf } from "./limits";
import { type Site, survey } from "./site";
import type { World } from "./stack";

export interface Outcome {
  name: string;
  result: "passed" | "FAILED" | "skipped";
  seconds: number;
  /** Why it was skipped, or the step that failed. */
  note: string;
  errors: string[];
}

/** Its session ignores Ctrl-C, because it also cleans up. */
async function connect({ env, clock }: World) {
  const limits = limitsOf(env);
  const settings = settingsFromEnvironment(env) as ConnectionSettings;
  const [problem] = settingsProblems(settings);
  if (problem) throw new Error(problem.message);
  const pve = new Cluster(settings, clock).session({ signal: new AbortController().signal, status() {}, warn() {} });
  return { pve, limits, site: await survey(pve, limits) };
}

export async function runSuite(world: World, onOutcome = (_: Outcome) => {}, checksOf = checksFor) {
  const { pve, limits, site } = await connect(world);
  await refuseIfTaken(pve, site);
  const isChosen = ({ name }: Check) => (limits.only?.test(name) ?? true) && !limits.skip?.test(name);
  const checks = checksOf(site).filter(isChosen);
  const leftOut = checksOf(site).length - checks.length;
  if (checks.length === 0) throw new Error("PROXMOX_LIVE_ONLY and PROXMOX_LIVE_SKIP leave no check to run.");

  const outcomes: Outcome[] = [];
  let remaining: string[] = [];
  for (const check of checks) {
    let outcome: Outcome = { name: check.name, result: "skipped", seconds: 0, note: "", errors: [] };
    if (world.signal.aborted) outcome.note = "interrupted";
    else if (remaining.length > 0) outcome.note = "an earlier check could not clean up";
    else ({ outcome, remaining } = await runCheck(check, new Bench(pve, site, world)));
    outcomes.push(outcome);
    onOutcome(outcome);
  }
  return { site, outcomes, leftOut };
}

/** After a run that was killed. Gives what it removed and what is still there. */
export async function cleanUp(world: World) {
  const { pve, site } = await connect(world);
  const found = await findLeftovers(pve, site);
  const remaining = await removeLeftovers(pve, site, found);
  const removed = found.map(({ label }) => label).filter((label) => !remaining.some((line) => line.startsWith(label)));
  return { removed, remaining };
}

async function refuseIfTaken(pve: Pve, site: Site) {
  const found = await findLeftovers(pve, site);
  if (found.length === 0) return;
  const advice = found.every(({ remove }) => remove)
    ? "If an earlier run left them, `make test-live ARGS=--clean` removes them. Otherwise choose"
    : "Choose";
  throw new Error(
    `Nothing was changed, because these exist: ${found.map(({ label }) => label).join(", ")}. ` +
      `${advice} another PROXMOX_LIVE_VMIDS or PROXMOX_LIVE_PREFIX.`,
  );
}

async function runCheck(check: Check, bench: Bench) {
  const { pve, site, world } = bench;
  const started = world.clock.now();
  const outcome: Outcome = { name: check.name, result: "passed", seconds: 0, note: "", errors: [] };
  const fail = (note: string, message: string) => {
    if (outcome.result !== "FAILED") Object.assign(outcome, { result: "FAILED", note });
    outcome.errors.push(message);
  };
  try {
    await check.run(bench);
  } catch (error) {
    if (world.signal.aborted) Object.assign(outcome, { result: "skipped", note: "interrupted" });
    else if (error instanceof Skipped) Object.assign(outcome, { result: "skipped", note: error.message });
    else fail(bench.doing, error.message);
  }
  await bench.stack.destroy().catch((error) => fail("destroy", error.message));

  let remaining: string[] = [];
  try {
    const found = await findLeftovers(pve, site);
    const unexpected = found.filter(({ label }) => ![...bench.byHand].some((id) => label.startsWith(`guest ${id} `)));
    if (outcome.result === "passed" && unexpected.length > 0) {
      fail("destroy", `The destroy left ${unexpected.map(({ label }) => label).join(", ")}.`);
    }
    if (found.length > 0) remaining = await removeLeftovers(pve, site, found);
  } catch (error) {
    remaining = [`whatever this check made, as the cluster could not be read: ${error.message}`];
  }
  if (remaining.length > 0) fail("clean up", `Still there: ${remaining.join("; ")}`);
  outcome.seconds = Math.round((world.clock.now() - started) / 1000);
  return { outcome, remaining };
}
