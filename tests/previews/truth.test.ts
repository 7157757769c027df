import { tally, trial } from "./trial";

// `make test-previews` runs thousands.
test("of a seeded sample of changes, the preview refuses those that would fail, and no others", async () => {
  const trials = [];
  for (let seed = 1; seed <= 60; seed++) trials.push(await trial(seed));
  const { failing, working, missed, wronged, idleRequests } = tally(trials.filter(Boolean));
  expect({ missed, wronged, idleRequests }).toEqual({ missed: [], wronged: [], idleRequests: 0 });
  expect(Math.min(failing.length, working.length)).toBeGreaterThan(10);
});
