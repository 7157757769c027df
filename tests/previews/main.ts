// Measures how true previews are: node tools/run.mjs tests/previews/main.ts [count] [first seed]
// The cases that went wrong are written to .cache/previews.json, with their programs.
import { writeFileSync } from "node:fs";
import { inRoot } from "../../tools/paths";
import { say, script } from "../../tools/support/script";
import { generate } from "./cases";
import { type Trial, tally, trial } from "./trial";

function summary(trials: readonly Trial[]) {
  const { failing, working, harmful, idleRequests, missed, wronged } = tally(trials);
  const part = (count: number) => `${count} (${((count / failing.length) * 100).toFixed(1)}%)`;
  const refused = failing.length - missed.length;
  return [
    `${failing.length} fail: ${part(refused)} refused, ${part(missed.length)} missed.`,
    `${working.length} work: ${wronged.length} refused or falsely warned of.`,
    `${harmful.length} more are refused though PVE takes them, and then do not do what the program says.`,
    `The previews without changes sent ${idleRequests} requests.`,
  ].join("\n");
}

script(async ([count = "5000", first = "1"]) => {
  const trials: Trial[] = [];
  const faulty: object[] = [];
  for (let done = 0; done < Number(count); done++) {
    if (done > 0 && done % 100 === 0) say(`After ${done} cases: ${summary(trials).replaceAll("\n", " ")}`);
    const one = await trial(Number(first) + done);
    if (!one) continue;
    trials.push(one);
    const { missed, wronged } = tally([one]);
    if (missed.length + wronged.length === 0) continue;
    const { seed, failure, refusal, warnings } = one;
    console.log(
      `Seed ${seed} ${failure ? `passed the preview and failed: ${failure}` : `works, but: ${refusal ?? warnings.join("\n")}`}`,
    );
    faulty.push({ ...one, ...generate(seed) });
    writeFileSync(inRoot(".cache/previews.json"), JSON.stringify(faulty, undefined, 2));
  }
  console.log(`${trials.length} of ${count} cases counted.\n${summary(trials)}`);
  const { failing, missed, wronged, idleRequests } = tally(trials);
  process.exitCode = missed.length <= failing.length / 100 && wronged.length + idleRequests === 0 ? 0 : 1;
});
