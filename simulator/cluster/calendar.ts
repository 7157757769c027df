import { formatted } from "../core";

const SHORTHANDS = /^(minutely|hourly|daily|weekly|monthly|yearly|annually|quarterly|semi-?annually)$/;
const DAY = "(mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?)";
const WEEKDAYS = new RegExp(`^${DAY}(\\.\\.${DAY})?(,${DAY}(\\.\\.${DAY})?)*$`, "i");

/** `*`, or a list of values and ranges, each with an optional `/step`. */
function isValueList(list: string, max: number): boolean {
  return list.split(",").every((item) => {
    const match = /^(?:\*|(\d+)(?:\.\.(\d+))?)(?:\/\d+)?$/.exec(item);
    return match !== null && Number(match[1] ?? 0) <= max && Number(match[2] ?? 0) <= max;
  });
}

const fits = (parts: string[], limits: number[]): boolean =>
  parts.length === limits.length && parts.every((part, index) => isValueList(part, limits[index] ?? 0));

const isDate = (word: string): boolean =>
  [
    [2200, 12, 31],
    [12, 31],
  ].some((limits) => fits(word.split("-"), limits));
const isTime = (word: string): boolean =>
  [[23, 59, 59], [23, 59], [59]].some((limits) => fits(word.split(":"), limits));

/** Weekdays, a date and a time, in that order; any of them may be left out. */
export function isCalendarEvent(event: string): boolean {
  const words = event.replace(/ *UTC$/, "").split(/ +/);
  if (words.length === 1 && SHORTHANDS.test(words[0] ?? "")) return true;
  for (const isPart of [(word: string) => WEEKDAYS.test(word), isDate, isTime]) {
    if (words[0] !== undefined && isPart(words[0])) words.shift();
  }
  return words.length === 0;
}

export const schedule = formatted(
  (event) =>
    isCalendarEvent(event) ? undefined : `invalid calendar event '${event}' - unable to parse calendar event`,
  { maxLength: 128 },
);

/** Weekdays and a span of hours, as a notification matcher takes them: `mon..fri 8:00-17:00`. */
export function isDailyDuration(duration: string): boolean {
  const [, days, from = "", to = ""] = /^(?:(\S+) +)?([\d:]+) *- *([\d:]+)$/.exec(duration) ?? [];
  const isClockTime = (time: string): boolean => /^([01]?\d|2[0-3])(:[0-5]?\d)?$/.test(time);
  return (days === undefined || WEEKDAYS.test(days)) && isClockTime(from) && isClockTime(to);
}
