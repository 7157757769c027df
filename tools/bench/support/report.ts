// Standard output gets only rows of a table, for docs/performance.md.
import { say } from "../../support/script";
import type { Survey } from "./server";

/** The numbers in a variable such as `FLEET="10 100"`. */
export function numbersFrom(variable: string, defaults: number[]): number[] {
  const text = process.env[variable]?.trim();
  if (!text) return defaults;
  if (!/^[1-9]\d*(\s+[1-9]\d*)*$/.test(text)) {
    throw new Error(`${variable} must be whole numbers, such as "${defaults.join(" ")}", not "${text}".`);
  }
  return text.split(/\s+/).map(Number);
}

export function row(work: string, measured: string, target = ""): void {
  console.log(`| ${work} | ${measured} | ${target} |`);
}

export const heading = (title: string): void => row(`**${title}**`, "");

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;

export const inSeconds = (seconds: number): string => `${seconds.toFixed(1)} s`;

/** A figure beside its target. A miss is shown, and fails nothing: times vary with the machine. */
export function judge(work: string, value: number, bound: "at most" | "at least", target: number, unit = ""): void {
  const met = bound === "at most" ? value <= target : value >= target;
  row(
    work,
    `${value.toFixed(target >= 100 ? 0 : 2)}${unit}`,
    `${bound} ${target}${unit}: ${met ? "met" : "**missed**"}`,
  );
}

/** With `ROUTES=1`, where the requests went. */
export function showRoutes(label: string, { routes }: Survey): void {
  if (!process.env.ROUTES) return;
  say(label);
  for (const [route, count] of Object.entries(routes)) say(`${String(count).padStart(8)}  ${route}`);
}
