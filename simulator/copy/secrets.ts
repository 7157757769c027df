import { type ClusterCopy, isRow } from "./format";

export const MASK = "**********";
const MASK_IN_BASE64 = Buffer.from(MASK).toString("base64");

/** Keys whose whole value is a secret, wherever they stand. */
const SECRET_KEY = /(^|[-_])(\w*password|passwd|secret|token|keyring|client-key|hmac-key|private-key)$|^keys$/i;
const ASSIGNED_SECRET = /\b([\w-]*(?:password|passwd|secret|token|\bosk)[\w-]*["']?\s*[=:]\s*["']?)[^\s,;&"']+/gi;
const URL_LOGIN = /(?<=:\/\/)[^\s/@]+@/g;

const maskVariables = (text: string, separator: string): string =>
  text
    .split(separator)
    .map((line) => line.replace(/=.*/s, `=${MASK}`))
    .join(separator);

type Masks = Record<string, (text: string) => string>;

/** Keys that hold secrets only in some replies, by the path of those. */
const MASKS: [path: RegExp, masks: Masks][] = [
  [/^\/cluster\/sdn\/dns/, { key: () => MASK }],
  [/\/subscription$/, { key: () => MASK, signature: () => MASK }],
  [/^\/cluster\/acme\/plugins/, { data: (text) => maskVariables(text, "\n") }],
  [/^\/cluster\/metrics/, { "otel-headers": () => Buffer.from("{}").toString("base64") }],
  [/^\/access\/domains/, { tfa: (text) => text.replace(/\bkey=[^,]*/, `key=${MASK}`) }],
  [
    /^\/cluster\/notifications\/endpoints\/webhook/,
    {
      // Chat services put the secret in the URL's path.
      url: (text) => text.replace(/(?<=:\/\/[^/?]*[/?]).+/s, MASK),
      header: (text) => text.replace(/\bvalue=[^,]*/, `value=${MASK_IN_BASE64}`),
      body: () => MASK_IN_BASE64,
    },
  ],
  [
    /\/lxc\//,
    {
      env: (text) => maskVariables(text, "\0"),
      "lxc.environment": (text) => maskVariables(text, "\0"),
      "lxc.environment.runtime": (text) => maskVariables(text, "\0"),
    },
  ],
];

function masked(value: unknown, key: string, masks: Masks): unknown {
  if (typeof value === "string") {
    // A user's `keys` is "x" or "x!oath" when the real ones lie elsewhere.
    if (SECRET_KEY.test(key)) return key === "keys" ? value.replace(/^(?!x(!\w+)?$).+/s, "x") : MASK;
    const text = Object.hasOwn(masks, key) ? (masks[key]?.(value) ?? value) : value;
    return text.replace(URL_LOGIN, `${MASK}@`).replace(ASSIGNED_SECRET, `$1${MASK}`);
  }
  if (Array.isArray(value)) {
    const [name, line] = value as unknown[];
    if (key === "lxc" && typeof name === "string") return [name, masked(line, name, masks)];
    return value.map((item) => masked(item, key, masks));
  }
  if (!isRow(value)) return value;
  // A row of a guest's `pending` names its option in `key`.
  const nameOf = (name: string): string =>
    typeof value.key === "string" && ["value", "pending"].includes(name) ? value.key : name;
  // The private key of an ACME account.
  const entries = Object.entries(value).filter(([name]) => !(key === "account" && name === "key"));
  return Object.fromEntries(entries.map(([name, item]) => [name, masked(item, nameOf(name), masks)]));
}

/** Masks the secrets that PVE gives out in clear, and whatever looks like one in free text. */
export function withoutSecrets(copy: ClusterCopy): ClusterCopy {
  const replies = Object.entries(copy.replies).map(([path, data]) => {
    const masks = MASKS.find(([pattern]) => pattern.test(path))?.[1] ?? {};
    return [path, masked(data, "", masks)] as const;
  });
  return { ...copy, replies: Object.fromEntries(replies) };
}
