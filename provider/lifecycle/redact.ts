import { valueAt } from "../fields";
import type { Program } from "./program";

/** Shorter secrets would blank out parts of ordinary words. */
const SHORTEST = 4;

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** Takes the programs' secrets out of a message, as PVE's errors and task logs repeat what they were sent. */
export function redactor(...programs: Program[]): (message: string) => string {
  return (message) => {
    const secrets = programs.flatMap(({ secret, values }) => secret.flatMap((path) => textsIn(valueAt(values, path))));
    const spellings = secrets.flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(Buffer.from(secret).toString()),
    ]);
    return spellings
      .filter((spelling) => spelling.length >= SHORTEST)
      .sort((a, b) => b.length - a.length)
      .reduce((rest, spelling) => rest.replaceAll(spelling, "[secret]"), message);
  };
}
