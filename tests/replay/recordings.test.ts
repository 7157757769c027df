import { knownMismatches, recordingNames } from "./recording";
import { replay, type Verdict } from "./replay";

const tally: { name: string; matched: number; total: number }[] = [];

function explain({ exchange: { line, request }, differences }: Verdict) {
  const heading = `line ${line}: ${request.method} ${request.path} ${JSON.stringify(request.body ?? "").slice(0, 200)}`;
  const shown = differences[0]?.startsWith(".body.message")
    ? differences.filter((text) => !text.startsWith(".reason"))
    : differences;
  return [heading, ...shown.slice(0, 6).map((text) => `    ${text}`)].join("\n");
}

test.each(recordingNames())("the simulator answers as PVE did in %s", async (name) => {
  const known = new Set(Object.values(knownMismatches(name)).flat());
  const verdicts = await replay(name);
  const mismatches = verdicts.filter(({ differences }) => differences.length > 0);
  tally.push({ name, matched: verdicts.length - mismatches.length, total: verdicts.length });

  const unexplained = mismatches.filter(({ exchange }) => !known.has(exchange.line));
  const mended = [...known].filter((line) => !mismatches.some(({ exchange }) => exchange.line === line));
  const complaints = [
    ...unexplained.map(explain),
    ...(unexplained.length > 0
      ? [`Differ, and are not in known/${name}.json: ${unexplained.map(({ exchange }) => exchange.line).join(", ")}`]
      : []),
    ...(mended.length > 0 ? [`Match, but are in known/${name}.json: ${mended.join(", ")}`] : []),
  ];
  if (complaints.length > 0) throw new Error(complaints.join("\n"));
});

afterAll(() => {
  const sum = (key: "matched" | "total") => tally.reduce((count, row) => count + row[key], 0);
  const rows = [...tally, { name: "all", matched: sum("matched"), total: sum("total") }];
  process.stdout.write(
    rows.map(({ name, matched, total }) => `${name.padEnd(28)}${matched} of ${total} exchanges match\n`).join(""),
  );
});
