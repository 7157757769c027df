import { field, matching, multilineText, restricted, text, type ValueType, neverZero } from "../../fields";

/** PVE's own rule is wider, but it splits lists at `,` and `;`, and cannot find accented names again by URL. */
const USER = /(?:(?![:/,;])[!-~])+@[a-z][\w.-]+/i.source;
const OWN_NAME = /[a-z][\w.-]+/i.source;
const MAX_USER_LENGTH = 64;

export const userName = restricted(
  text,
  (name) => new RegExp(`^${USER}$`, "i").test(name) && name.length <= MAX_USER_LENGTH,
  `a user with its realm, such as "ann@pve", of at most ${MAX_USER_LENGTH} characters and without accents, spaces or / : , ;`,
);
export const tokenId = matching(
  new RegExp(`^${USER}!${OWN_NAME}$`, "i"),
  'a token\'s full id, such as "ci@pve!deploy"',
);
export const tokenName = matching(
  new RegExp(`^${OWN_NAME}$`, "i"),
  "a name of two or more letters, digits and . - _, starting with a letter",
);
export const realmName = matching(
  /^[a-z][\w.-]{1,31}$/i,
  "a name of 2 to 32 letters, digits and . - _, starting with a letter",
);
export const plainName = matching(/^[\w.-]+$/, "a name of letters, digits and . - _");

/** Free text as `user.cfg` keeps it: trimmed, and with "0" taken for nothing. */
export function prose(maxLength = Infinity): ValueType<string> {
  const problem = (value: string): string | undefined =>
    value.length > maxLength ? `must be at most ${maxLength} characters long` : undefined;
  return { ...neverZero({ ...multilineText, problem }), canonical: (raw) => raw.replace(/\r\n?/g, "\n").trim() };
}

const NEVER = "never";
const TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;
const secondsOf = (value: string): number => (value === NEVER ? 0 : Math.floor(Date.parse(value) / 1000));

function isTime(value: string): boolean {
  const [, day] = TIME.exec(value) ?? [];
  // Date.parse would take 30 February for a day in March.
  return day !== undefined && secondsOf(value) > 0 && new Date(day).toISOString().startsWith(day);
}

const expiry: ValueType<string> = {
  ...restricted(
    text,
    (value) => value === NEVER || isTime(value),
    `a day such as "2030-01-31", a time such as "2030-01-31T18:00:00Z", or "${NEVER}"`,
  ),
  encode: (value) => String(secondsOf(value)),
  decode: (raw) =>
    Number(raw) > 0 ? new Date(Number(raw) * 1000).toISOString().replace(/T00:00:00\.000Z$|\.000(?=Z)/, "") : NEVER,
};

export const expires = field(
  "expire",
  expiry,
  "When it stops working: a day (at 00:00 UTC), a time with its zone, or `never`.",
  {
    absent: NEVER,
    unsetWith: "0",
  },
);

export const comment = field("comment", prose(2048), "Free text.", { unsetWith: "" });
