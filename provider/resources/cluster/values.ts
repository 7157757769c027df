import {
  type Config,
  exactText,
  field,
  flagAs,
  type Leaf,
  matching,
  restricted,
  type SlotMap,
  slotMap,
  text,
  type ValueType,
  storedAsProse,
  neverZero,
} from "../../fields";

export const enabled = field("disable", flagAs("0", "1"), "False switches it off and keeps its settings.", {
  absent: true,
});
export const comment = field("comment", neverZero(text), "Free text, on one line.");

export const unescapedComment = { ...comment, type: storedAsProse(comment.type) };

export const mailbox = matching(/^[^\s,;@]+(@[^\s,;@]+)?$/, 'an address such as "ops@example.com"');
export const httpUrl = matching(/^https?:\/\/\S.*$/, "a URL that starts with http:// or https://");

const WEEKDAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*";
export const WEEKDAYS = `${WEEKDAY}((,|\\.\\.)${WEEKDAY})*`;
const SHORTHAND = "minutely|hourly|daily|weekly|monthly|quarterly|yearly|(semi-?)?annually";
const NUMBERS = "[\\d*,./]+";
const CALENDAR_EVENT = new RegExp(
  `^(?=.)(${SHORTHAND}|(${WEEKDAYS} *)?(${NUMBERS}(-${NUMBERS}){1,2} *)?(${NUMBERS}(:${NUMBERS}){0,2})?) *(UTC)?$`,
  "i",
);

/** Only the outline is checked, which catches a line of cron. PVE judges the rest. */
export const schedule = restricted(
  text,
  (value) => value.length <= 128 && CALENDAR_EVENT.test(value),
  'a calendar event such as "02:30", "sat 03:00" or "*/15"',
);

export const toBase64 = (plain: string): string => Buffer.from(plain).toString("base64");
export const fromBase64 = (encoded: string): string => Buffer.from(encoded, "base64").toString();

export const base64Text: ValueType<string> = {
  ...exactText,
  encode: toBase64,
  decode: fromBase64,
  canonical: fromBase64,
};

/** A map that PVE keeps in one option. Each entry gets a virtual key, so that the map merges by key. */
export class Entries {
  private readonly prefix: string;

  constructor(readonly option: string) {
    this.prefix = `@${option}:`;
  }

  field<T>(typeName: string, names: { pattern: RegExp; summary: string }, value: Leaf<T>): SlotMap<T> {
    const slots = {
      summary: names.summary,
      keyOf: (name: string) => (names.pattern.test(name) ? this.prefix + name : undefined),
      slotOf: (key: string) => (key.startsWith(this.prefix) ? key.slice(this.prefix.length) : undefined),
    };
    return slotMap(typeName, slots, value);
  }

  spread(entries: [string, string][]): Config {
    return Object.fromEntries(entries.map(([name, value]) => [this.prefix + name, value]));
  }

  gather(config: Config): [string, string][] {
    return Object.entries(config)
      .filter(([key]) => key.startsWith(this.prefix))
      .map(([key, value]) => [key.slice(this.prefix.length), value]);
  }

  /** The whole map as it is to be, if a write changes it. */
  changed({ changes, after }: { changes: readonly { key: string }[]; after: Config }): [string, string][] | undefined {
    return changes.some(({ key }) => key.startsWith(this.prefix)) ? this.gather(after) : undefined;
  }
}

export const headerNames = { pattern: /^[\w!#$%&'*+.^`|~-]+$/, summary: "the name of an HTTP header" };
