import { type Format, formats, formatted, required, text } from "../core";

const REALM = "[A-Za-z][\\w.-]+";
const USER = `[^\\s:/]+@${REALM}`;

export const userName: Format = (name) => {
  if (name.length < 3) return `user name '${name}' is too short`;
  if (name.length > 64) return `user name '${name}' is too long (${name.length} > 64)`;
  return new RegExp(`^${USER}$`).test(name) ? undefined : `value '${name}' does not look like a valid user name`;
};

export const groupName = formats.matching(/^[\w.-]+$/, "group name '%s' contains invalid characters");
export const roleName = formats.matching(/^[\w.-]+$/, "role name '%s' contains invalid characters");
export const realmName = formats.matching(new RegExp(`^${REALM}$`), "value does not look like a valid realm");
export const tokenName = formats.matching(
  new RegExp(`^${USER}!${REALM}$`),
  "value '%s' does not look like a valid token ID",
);

export const userid = required(formatted(userName));
export const tokenid = required(text({ pattern: new RegExp(REALM) }));

export const realmOf = (user: string): string => user.slice(user.lastIndexOf("@") + 1);

/** PVE trims free text when it reads `user.cfg`, and Perl takes "0" for nothing. */
export const keptText = (sent: string | undefined): string | undefined =>
  sent === "0" ? undefined : sent?.trim() || undefined;
