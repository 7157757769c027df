import type { Subject } from "./subjects";
import { casesOf, cleanRun, trial } from "./trial";

/** `make test` takes every so-manieth run. A prime, so that the sample has every kind of fault. */
const STRIDE = 47;
/** A pattern for the runs to take instead, such as "lasting .* at DELETE". */
const wanted = process.env.FAULTS ? new RegExp(process.env.FAULTS) : undefined;
/** The sample brings each kind of fault through a real connection. The whole matrix has no time for that. */
const direct = wanted !== undefined;
const HOUR_MS = 3_600_000;

/** Strikes the create, update and delete of each subject with each fault at each request, and prints the count. */
export function faultMatrix(...subjects: Subject[]) {
  const operations = subjects.flatMap((subject) =>
    (subject.verbs ?? (["create", "update", "delete"] as const)).map((verb) => ({ subject, verb, direct })),
  );
  const total = { cases: 0, runs: 0 };

  afterAll(() => {
    const scope = wanted ? "" : ' (a sample; "make test-faults" runs all)';
    const names = subjects.map(({ name }) => name).join(" and ");
    process.stderr.write(`${total.cases} fault cases in ${total.runs} runs for ${names}${scope}\n`);
  });

  test.each(operations)(
    "$verb of $subject.name survives each fault at each request",
    async (operation) => {
      const clean = await cleanRun(operation);
      const failures: string[] = [];
      for (const [index, fault] of casesOf(clean.requests).entries()) {
        const name = `${fault.lasting ? "lasting " : ""}${fault.kind} at ${fault.at}`;
        if (wanted ? !wanted.test(name) : index % STRIDE !== 0) continue;
        try {
          const covered = await trial(operation, fault, clean);
          total.cases += covered;
          total.runs += Math.sign(covered);
        } catch (error) {
          failures.push(`${name}\n${error.message}`);
        }
      }
      if (failures.length > 0) throw new Error(`${failures.length} runs failed:\n\n${failures.join("\n\n")}`);
    },
    HOUR_MS,
  );
}
