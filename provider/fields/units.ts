import { type ValueType, restricted, text } from "./types";

const UNITS = { T: 2 ** 40, G: 2 ** 30, M: 2 ** 20, K: 2 ** 10, B: 1 } as const;
export type SizeUnit = keyof typeof UNITS;

/** Bytes, or NaN. Units are binary however they are spelled: `8G`, `8GB`, `8Gi` and `8 GiB` are one size. */
export function parseSize(size: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(?:([KMGT])i?B?|B)$/i.exec(size.trim()) ?? [];
  return Math.ceil(Number(amount) * UNITS[(unit?.toUpperCase() ?? "B") as SizeUnit]);
}

/** In the largest unit that holds it exactly. */
export function formatSize(bytes: number): string {
  if (bytes === 0) return "0M";
  const [unit, factor] = Object.entries(UNITS).find(([, factor]) => bytes % factor === 0) ?? ["B", 1];
  return `${bytes / factor}${unit}`;
}

/** The bytes of a size as PVE writes it, where a bare number is bytes. */
export const pveSizeInBytes = (raw: string): number => (/^\d+$/.test(raw) ? Number(raw) : parseSize(raw));

const sizeText = restricted(text, (value) => parseSize(value) >= 0, 'a size with a unit, such as "512M" or "8G"');

/** A size that PVE writes with its unit. */
export const size: ValueType<string> = {
  ...sizeText,
  encode: (value) => formatSize(parseSize(value)).replace(/B$/, ""),
  decode: (raw) => formatSize(pveSizeInBytes(raw)),
  canonical: (raw) => String(pveSizeInBytes(raw)),
};

/** A size that PVE holds as a whole number of one unit. */
export function sizeIn(unit: SizeUnit, min = 0, max = Infinity): ValueType<string> {
  const factor = UNITS[unit];
  const count = (value: string): number => parseSize(value) / factor;
  const bounds = max < Infinity ? ` from ${min}${unit} to ${max}${unit}` : min > 0 ? `, at least ${min}${unit}` : "";
  const fits = (value: string): boolean => Number.isInteger(count(value)) && count(value) >= min && count(value) <= max;
  const bounded = restricted(text, fits, `a whole number of ${unit}${bounds}`);
  return {
    ...sizeText,
    problem: (value) => sizeText.problem?.(value) ?? bounded.problem?.(value),
    encode: (value) => String(count(value)),
    decode: (raw) => formatSize(Math.round(Number(raw) * factor)),
    canonical: (raw) => String(Number(raw)),
  };
}

const TIMES = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
type TimeUnit = keyof typeof TIMES;
const TIME_STEP = /(\d+(?:\.\d+)?)(ms|[dhms])/g;

/** Milliseconds, or NaN: `90s`, `5m`, `1h30m`. */
export function parseDuration(value: string): number {
  if (value === "" || value.replace(TIME_STEP, "") !== "") return NaN;
  const steps = [...value.matchAll(TIME_STEP)];
  return Math.round(steps.reduce((sum, [, amount, unit]) => sum + Number(amount) * TIMES[unit as TimeUnit], 0));
}

export function formatDuration(ms: number): string {
  if (ms === 0) return "0s";
  const [unit, factor] = Object.entries(TIMES).find(([, factor]) => ms % factor === 0) ?? ["ms", 1];
  return `${ms / factor}${unit}`;
}

export const duration = restricted(text, (value) => parseDuration(value) >= 0, 'a duration such as "90s" or "5m"');

/** A duration that PVE holds as a number of one unit. */
export function durationIn(unit: TimeUnit, { fractions = false } = {}): ValueType<string> {
  const count = (value: string): number => parseDuration(value) / TIMES[unit];
  const whole = restricted(text, (value) => fractions || Number.isInteger(count(value)), `a multiple of 1${unit}`);
  return {
    ...duration,
    problem: (value) => duration.problem?.(value) ?? whole.problem?.(value),
    encode: (value) => String(count(value)),
    decode: (raw) => formatDuration(Math.round(Number(raw) * TIMES[unit])),
    canonical: (raw) => String(Number(raw)),
  };
}

/** The options of a size that is a minimum: a larger one satisfies it, and lowering it below the actual one is refused. */
export const growsOnly = (noun: string) => ({
  neverShrinks: noun,
  satisfiedBy: (actual: string, wanted: string): boolean => pveSizeInBytes(actual) >= pveSizeInBytes(wanted),
});
