import { explain, shrink } from "./explain";
import { historyOf } from "./history";
import { play } from "./play";

// `make test-histories` plays 5,000.
test("40 random histories break no safety rule", async () => {
  for (let seed = 1; seed <= 40; seed++) {
    const violation = await play(historyOf(seed));
    if (violation) throw new Error(`Seed ${seed}:\n${await explain(await shrink(historyOf(seed), violation.kind))}`);
  }
});
