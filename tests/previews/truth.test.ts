import { generate } from "./cases";
import { startMixedCluster } from "./cluster";
import { type Trial, tryCase } from "./trial";

const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.PREVIEWS ?? 40);

test(
  `of ${count} generated changes, the preview refuses those that would fail, and no others`,
  async () => {
    const trials: (Trial & { seed: number })[] = [];
    for (let seed = first; seed < first + count; seed++) {
      const sim = await startMixedCluster();
      const trial = await tryCase(sim, generate(seed)).finally(() => sim.stop());
      if (!trial) continue;
      trials.push({ seed, ...trial });
      const isWrong = trial.failure ? !trial.refusal : trial.refusal || trial.alarms.length > 0;
      if (isWrong) process.stderr.write(`${JSON.stringify({ seed, ...trial, ...generate(seed), after: undefined })}\n`);
    }
    const [failing, working] = [true, false].map((fails) => trials.filter(({ failure }) => Boolean(failure) === fails));
    const foreseen = failing.filter(({ refusal }) => refusal);
    const wronged = working.filter(({ refusal, alarms }) => refusal || alarms.length > 0);
    process.stderr.write(
      `Refused ${foreseen.length} of ${failing.length} that fail. Refused or warned of ${wronged.length} of ${working.length} that work.\n`,
    );
    expect(Math.min(failing.length, working.length)).toBeGreaterThan(count / 5);
    expect(wronged.map(({ seed }) => seed)).toEqual([]);
    expect(foreseen.length / failing.length).toBeGreaterThanOrEqual(0.99);
  },
  count * 30_000,
);
