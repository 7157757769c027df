import { explain, shrink } from "./explain";
import { imageHistoryOf } from "./images";
import { play } from "./play";

test.each([1, 2, 3, 4, 5, 6])("history %i with bakes, rebuilds and commands keeps every safety rule", async (seed) => {
  const violation = await play(imageHistoryOf(seed));
  if (violation) throw new Error(await explain(await shrink(imageHistoryOf(seed), violation.kind)));
});
