// Plays many histories: node tools/run.mjs tests/histories/main.ts [count] [first seed]
import { say, script } from "../../tools/support/script";
import { explain, shrink } from "./explain";
import { historyOf as plainHistoryOf } from "./history";
import { imageHistoryOf } from "./images";
import { type Event, play } from "./play";

/** With IMAGES=1, each history has a baked template and clones that follow it. */
const historyOf = process.env.IMAGES ? imageHistoryOf : plainHistoryOf;

script(async ([count = "5000", first = "1"]) => {
  const seedsByKind = new Map<string, number[]>();
  const tally = { "changes by hand": 0, refused: 0, succeeded: 0, failed: 0, disturbed: 0 };
  const onEvent = (event: Event) => {
    if ("byHand" in event) return void tally["changes by hand"]++;
    tally[event.refused ? "refused" : event.error ? "failed" : "succeeded"]++;
    if (event.disturbance) tally.disturbed++;
  };
  for (let seed = Number(first); seed < Number(first) + Number(count); seed++) {
    const violation = await play(historyOf(seed), { onEvent });
    if (violation) seedsByKind.set(violation.kind, [...(seedsByKind.get(violation.kind) ?? []), seed]);
    if (violation) say(`seed ${seed}: ${violation.message}`);
    if (seed % 250 === 0) say(`seed ${seed}: ${[...seedsByKind.values()].flat().length} violations so far`);
  }
  const { user, system } = process.cpuUsage();
  console.log(`${count} histories in ${Math.round((user + system) / 1e6)} s of CPU: ${JSON.stringify(tally)}`);
  console.log(`${[...seedsByKind.values()].flat().length} with a violation`);
  for (const [kind, seeds] of seedsByKind)
    console.log(`${seeds.length} x ${kind}: seeds ${seeds.slice(0, 12).join(" ")}`);
  process.exitCode = seedsByKind.size > 0 ? 1 : 0;
  if (process.env.EXPLAIN === "no") return;
  for (const [kind, [seed]] of seedsByKind)
    console.log(`\n== Seed ${seed}\n${await explain(await shrink(historyOf(seed), kind))}`);
});
