// Measures how true previews are: node tools/run.mjs tests/previews/main.ts [count] [first seed]
// Every trial is written to .cache/previews.json.
import { writeFileSync } from "node:fs";
import { inRoot } from "../../tools/paths";
import { say, script } from "../../tools/support/script";
import { generate } from "./cases";
import { type Trial, tally, trial } from "./trial";

script(async ([count = "5000", first = "1"]) => {
  const seeds = count.includes(",")
    ? count.split(",").map(Number)
    : Array.from({ length: Number(count) }, (_, index) => Number(first) + index);
  const trials: Trial[] = [];
  for (const seed of seeds) {
    trials.push(...[await trial(seed)].filter(Boolean));
    if (seed % 250 === 0) say(`seed ${seed}`);
  }
  const { failing, working, taken, onPurpose, idleRequests, missed, wronged } = tally(trials);
  const verdictOn = (one: Trial) => (missed.includes(one) ? "missed" : wronged.includes(one) ? "wronged" : undefined);
  writeFileSync(
    inRoot(".cache/previews.json"),
    JSON.stringify(trials.map((one) => ({ verdict: verdictOn(one), ...one, ...generate(one.seed) }))),
  );
  for (const { seed, failure } of missed) console.log(`Seed ${seed} passed the preview and failed: ${failure}`);
  for (const { seed, refusal, warnings } of wronged)
    console.log(`Seed ${seed} works, but: ${refusal ?? warnings.join("\n")}`);
  const share = 1 - missed.length / failing.length;
  const { user, system } = process.cpuUsage();
  console.log(`${trials.length} of ${seeds.length} cases counted, in ${Math.round((user + system) / 1e6)} s of CPU.`);
  const part = (some: number, all: readonly Trial[]) => `${some} (${((some / all.length) * 100).toFixed(1)}%)`;
  const refused = part(failing.length - taken.length - missed.length, failing);
  console.log(
    `${failing.length} fail: ${refused} refused, ${part(taken.length, failing)} warned of a name that is taken, ${part(missed.length, failing)} missed.`,
  );
  console.log(
    `${working.length} work: ${onPurpose.length} refused on purpose, ${wronged.length} wrongly refused or warned of.`,
  );
  console.log(`The previews without changes sent ${idleRequests} requests.`);
  process.exitCode = share >= 0.99 && wronged.length + idleRequests === 0 ? 0 : 1;
});
