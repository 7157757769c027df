import { digestOf, type Param, text } from "../core";

export const digestParam = text({ maxLength: 64 });

export const nameParam = (maxLength: number): Param<string> =>
  text({ pattern: /[A-Za-z][\w-]+/, minLength: 2, maxLength });

/** One digest covers a whole list, but not the complaints about its rows. */
export const listDigest = (rows: readonly object[]): string =>
  digestOf(rows.map((row) => Object.entries(row).filter(([key, value]) => key !== "errors" && value !== undefined)));

export function withDigest<T extends object>(rows: readonly T[]): (T & { digest: string })[] {
  const digest = listDigest(rows);
  return rows.map((row) => ({ ...row, digest }));
}

export const byKey = <T>(map: ReadonlyMap<string, T>): [string, T][] => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
