import { type ValueType, duration, exactText, json, mapOf, matching, restricted, setting, text } from "../../fields";
import type { Asset } from "../storage/transfer/assets";
import { DEFAULT_TIMEOUT } from "./shell";

// What `guest.Command` and `guest.File` have in common with a guest's `provision` and hooks.

export const script: ValueType<string> = {
  ...exactText,
  problem: (value) => (value.trim() === "" ? "must not be empty" : undefined),
};

const words: ValueType<string[]> = {
  ...json({ kind: "list", of: { kind: "string" } }),
  problem: (value) =>
    value[0] && !value.some((word) => /\p{Cc}/u.test(word))
      ? undefined
      : 'must be a program and its arguments, each on one line, such as ["/bin/bash", "-eu"]',
};

const variables: ValueType<Record<string, string>> = {
  ...mapOf(exactText),
  problem(values) {
    const [name] =
      Object.entries(values).find(([key, value]) => !/^[a-z_]\w*$/i.test(key) || value.includes("\0")) ?? [];
    return name === undefined
      ? undefined
      : `cannot hold ${JSON.stringify(name)}: a name has letters, digits and _, and a value has no NUL character`;
  },
};

export const commandFields = {
  interpreter: setting(
    words,
    "The program and arguments that get the script, as a file. If omitted, its `#!` line, else `/bin/sh -e`; on Windows, PowerShell.",
  ),
  environment: setting(variables, "Variables for it. They appear in no argument list, so secrets belong here."),
  timeout: setting(duration, "How long it may run before it is stopped.", { absent: DEFAULT_TIMEOUT }),
};

export const guestPath = restricted(
  text,
  (path) => /^(\/|[a-z]:[\\/]).*[^\\/]$/i.test(path),
  'the absolute path of a file, such as "/etc/motd" or "C:\\\\app\\\\app.ini"',
);

/** The engine leaves only the hash of an asset in what it gives us to compare. */
const asset: ValueType<Asset> = {
  ...json<Asset>({ kind: "asset" }),
  canonical: (raw) => (JSON.parse(raw) as Asset).hash ?? raw,
};

export const contentFields = {
  text: setting(exactText, "The file's content.", { acts: true }),
  source: setting(asset, "Its content as a Pulumi asset, text or binary, of at most 64M.", { acts: true }),
};

export const fileMode: ValueType<string> = {
  ...matching(/^[0-7]{3,4}$/, 'three or four octal digits, such as "0644"'),
  decode: (raw) => raw.padStart(4, "0"),
  canonical: (raw) => raw.padStart(4, "0"),
};
export const MODE = "Its permissions, in octal. If omitted, a new file gets 0644 and an existing one keeps its own.";

export const fileOwner = matching(
  /^\w[\w.@$-]*(:\w[\w.@$-]*)?$/,
  'a user, or a user and a group, such as "www-data:adm"',
);
export const OWNER = "`user` or `user:group`, by name or number. If omitted, a new file is root's.";

export const triggers = setting(
  json<unknown[]>({ kind: "list", of: { kind: "any" } }),
  "Any values whose change does it again, such as the `revision` of a guest that may be rebuilt.",
  { acts: true },
);
