import { isLeaf, isWithinAny, statedIn, valueAt } from "../fields";
import type { Program } from "./program";
import { secretKeys } from "./secrets";

/** Shorter secrets would blank out parts of ordinary words. */
const SHORTEST = 4;
/** A parser's error or PVE's status line may quote one line of a longer secret. */
const SHORTEST_LINE = 8;

function textsIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** The secret values as their fields write them for PVE. */
function encodedIn({ fields, values, secret }: Program): string[] {
  return statedIn(fields, values).flatMap(({ spot, value }) => {
    if (!isLeaf(spot) || !isWithinAny(spot.path, secret)) return [];
    try {
      return spot.node.type.encode(value);
    } catch {
      // An invalid value is never sent.
      return [];
    }
  });
}

function spellingsIn(program: Program): string[] {
  const { secret, values } = program;
  if (secret.length === 0) return [];
  const texts = [
    ...secret.flatMap((path) => textsIn(valueAt(values, path))),
    ...encodedIn(program),
    ...secretKeys(program),
  ];
  return texts
    .filter((text) => text.length >= SHORTEST)
    .flatMap((text) => [
      text,
      JSON.stringify(text).slice(1, -1),
      encodeURIComponent(Buffer.from(text).toString()),
      Buffer.from(text).toString("base64"),
      ...text
        .split("\n")
        .map((line) => line.trim())
        .filter((line) => line.length >= SHORTEST_LINE),
    ]);
}

const LONGEST_LINE = 2000;
const KEPT = 400;

/** A line that quotes a huge value keeps its two ends, which say what is wrong and what to do. */
const shortenedLine = (line: string): string =>
  line.length > LONGEST_LINE
    ? `${line.slice(0, KEPT)} [${line.length - 2 * KEPT} more characters] ${line.slice(-KEPT)}`
    : line;

// A regular expression may overflow the stack on megabytes.
const shortened = (message: string): string => message.split("\n").map(shortenedLine).join("\n");

/** Takes the programs' secrets out of a message, as PVE's errors and task logs repeat what they were sent. */
export function redactor(...programs: Program[]): (message: string) => string {
  let spellings: string[] | undefined;
  return (message) => {
    spellings ??= [...new Set(programs.flatMap(spellingsIn))].sort((a, b) => b.length - a.length);
    return shortened(spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "[secret]"), message));
  };
}
