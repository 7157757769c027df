/** An object in PVE's coordinates: its keys, each with the text that PVE holds. */
export type Config = Readonly<Record<string, string>>;
/** The fields inside one property string. */
export type Parts = Record<string, string>;

export interface Format {
  parse(raw: string): Parts;
  print(parts: Parts): string;
}

export interface PropertyStringOptions {
  /** The field that may stand without its name. */
  defaultKey?: string;
  /** Other names that PVE accepts, each with the name that we use. */
  aliases?: Readonly<Record<string, string>>;
  /** Fields that PVE requires in any such string, each with the value that means the same as leaving it out. */
  fill?: Readonly<Parts>;
}

/** Property strings have no quoting, so these characters would start another field or another line. */
export const breaksPropertyString = (value: string): boolean => /,|(?![\x80-\x9f])\p{Cc}/u.test(value);

/** `trim` would also take the byte A0, with which a character's UTF-8 may end. */
const BLANKS_AROUND = /^[ \t\r\n]+|(?<![ \t\r\n])[ \t\r\n]+$/g;

const REMEMBERED = 100;

/** One operation reads the same few texts dozens of times. */
function remembering<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    if (known.size > REMEMBERED) known.clear();
    const value = known.get(text) ?? compute(text);
    known.set(text, value);
    return value;
  };
}

/** PVE's `value,key=value,…`. It reads leniently, because people edit these by hand. */
export function propertyString({ defaultKey, aliases = {}, fill = {} }: PropertyStringOptions = {}): Format {
  const split = remembering((raw): Parts => {
    const entries: [string, string][] = [];
    for (const part of raw.split(",")) {
      const equals = part.indexOf("=");
      if (equals >= 0) {
        const name = part.slice(0, equals).trim();
        entries.push([(Object.hasOwn(aliases, name) && aliases[name]) || name, part.slice(equals + 1)]);
      } else if (defaultKey !== undefined && part.trim() !== "") {
        entries.push([defaultKey, part.replace(BLANKS_AROUND, "")]);
      }
    }
    return Object.fromEntries(entries);
  });
  return {
    parse: (raw) => ({ ...split(raw) }),
    print(parts) {
      if (Object.keys(parts).length === 0) return "";
      const first = (name: string): number => (name === defaultKey ? 0 : 1);
      return Object.entries({ ...fill, ...parts })
        .sort(([a], [b]) => first(a) - first(b) || (a < b ? -1 : 1))
        .map(([name, value]) => {
          if (/[,\n\r]/.test(value))
            throw new Error(`The value of "${name}" holds a comma or a line break, which PVE cannot store.`);
          return name === defaultKey && !value.includes("=") ? value : `${name}=${value}`;
        })
        .join(",");
    },
  };
}

/** For parts that never reach PVE as one string, and so may hold any text. */
export const jsonParts: Format = {
  parse: (raw) => toConfig(JSON.parse(raw) as object),
  print: (parts) => JSON.stringify(Object.fromEntries(Object.entries(parts).sort(([a], [b]) => (a < b ? -1 : 1)))),
};

/**
 * Turns a reply of PVE into text, since PVE sends the same option now as a number and now as a string.
 * Arrays become JSON, and objects the property strings that PVE takes for them.
 */
export function toConfig(reply: object): Record<string, string> {
  const entries: [string, string][] = [];
  for (const key of Object.keys(reply)) {
    const value = (reply as Record<string, unknown>)[key];
    if (value !== null && value !== undefined) entries.push([key, typeof value === "string" ? value : toText(value)]);
  }
  return Object.fromEntries(entries);
}

function toText(value: unknown): string {
  if (Array.isArray(value)) return JSON.stringify(value);
  if (typeof value === "boolean") return value ? "1" : "0";
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}=${Array.isArray(part) ? part.join(";") : toText(part)}`)
    .join(",");
}

/** Keys that start with `@` are ours: facts that PVE keeps outside the object's settings. They are never sent. */
export const isVirtual = (key: string): boolean => key.startsWith("@");
