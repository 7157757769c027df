/**
 * How PVE stores text. It escapes some fields, such as a user's comment, and those need nothing from here. The others
 * go into a file as they come, and come back with each byte read as a Latin-1 character.
 *
 * One character above U+00FF makes PVE write the whole file as UTF-8, which garbles the accents of every other object
 * in that file. So such a character is never sent: its UTF-8 bytes are, which PVE stores one by one.
 */
import { isUtf8 } from "node:buffer";
import type { ValueType } from "./types";

const BEYOND_LATIN_1 = /[^\0-\xff]/u;
const BEYOND_ASCII = /[^\0-\x7f]/u;

const toBytes = (text: string): string => Buffer.from(text).toString("latin1");

/** Whether the text is another one's UTF-8 bytes. If not, PVE was given it in Latin-1. */
export const isGarbled = (raw: string): boolean =>
  BEYOND_ASCII.test(raw) && !BEYOND_LATIN_1.test(raw) && isUtf8(Buffer.from(raw, "latin1"));

const fromBytes = (raw: string): string => (isGarbled(raw) ? Buffer.from(raw, "latin1").toString() : raw);

function unescaped<T>(type: ValueType<T>, write: (text: string) => string): ValueType<T> {
  return {
    ...type,
    isUnescaped: true,
    encode: (value) => write(fromBytes(type.encode(value))),
    decode: (raw) => type.decode(fromBytes(raw)),
    canonical: (raw) => type.canonical?.(fromBytes(raw)) ?? fromBytes(raw),
  };
}

/** Unescaped text that a program reads, such as a path, a share or a DN. It must be stored as UTF-8. */
export const storedAsBytes = <T>(type: ValueType<T>): ValueType<T> => unescaped(type, toBytes);

/** Unescaped text that people read. PVE's web interface shows Latin-1 rightly, so that is used where it suffices. */
export const storedAsProse = <T>(type: ValueType<T>): ValueType<T> =>
  unescaped(type, (text) => (BEYOND_LATIN_1.test(text) ? toBytes(text) : text));

const refusing = <T>(type: ValueType<T>, complaintOf: (value: T) => string | false): ValueType<T> => ({
  ...type,
  problem: (value) => type.problem?.(value) ?? (complaintOf(value) || undefined),
});

/** Text in which PVE takes no other characters, such as a host name. */
export const asciiOnly = <T>(type: ValueType<T>): ValueType<T> =>
  refusing(
    type,
    (value) =>
      BEYOND_ASCII.test(type.encode(value)) && "must be plain ASCII, as PVE takes no accents or other scripts here",
  );

/** Unescaped text that PVE checks as it arrives, such as a file that must exist. Its bytes would not pass that check. */
export const latin1Only = <T>(type: ValueType<T>): ValueType<T> =>
  refusing({ ...storedAsBytes(type), encode: (value) => type.encode(value) }, (value) => {
    const [character] = BEYOND_LATIN_1.exec(type.encode(value)) ?? [];
    return (
      character !== undefined && "must not hold characters beyond Latin-1, which PVE garbles here. Use a name in ASCII"
    );
  });

/** Text that PVE drops if Perl takes it for false. */
export const neverZero = (type: ValueType<string>): ValueType<string> =>
  refusing(type, (value) => value.trim() === "0" && 'must not be just "0", which PVE drops');

/** Lines that PVE trims as bytes, taking these last bytes of a character for white space. */
export const trimmedAsBytes = (type: ValueType<string>, spaces: readonly number[]): ValueType<string> =>
  refusing(type, (value) => {
    const ends = value.split("\n").map((line) => [...line.trimEnd()].at(-1) ?? "");
    const end = ends.find((character) => spaces.includes(Buffer.from(character).at(-1) ?? 0));
    return end !== undefined && `must not end in "${end}", which PVE garbles. Add a full stop`;
  });
