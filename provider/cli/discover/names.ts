import type { Found } from "./survey";

/** The generated program has variables of these names already. */
const RESERVED = ["proxmox", "pulumi"];
const GUEST_PREFIXES: Readonly<Record<string, string>> = { "index:VirtualMachine": "vm", "index:Container": "ct" };

const slug = (text: string): string =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");

/** `web-1` and `web1` would be one variable. */
const variableOf = (name: string): string => name.replaceAll("-", "");

/** "backup-job", and "ha-rule" where one word would say too little. */
function kindWords(token: string): string {
  const [module = "", name = ""] = token.split(":");
  const words = slug(name.replace(/(?<=[a-z])[A-Z]/g, " $&"));
  return module === "index" || words.includes("-") ? words : `${module}-${words}`;
}

function preferredName({ token, id, inputs, label = "" }: Found): string {
  const prefix = GUEST_PREFIXES[token];
  if (prefix === undefined) return slug(`${kindWords(token)} ${slug(label) || id}`);
  const name = slug(label) || slug(typeof inputs.name === "string" ? inputs.name : "") || id;
  return /^\d/.test(name) ? `${prefix}-${name}` : name;
}

/** Gives each a Pulumi name of its own. Guests that share a name all get their id, so that order does not matter. */
export function withNames<F extends Found>(found: readonly F[], inUse: readonly string[]): (F & { name: string })[] {
  const taken = new Set([...RESERVED, ...inUse.map(slug)].map(variableOf));
  const claims = new Map<string, number>([...taken].map((variable) => [variable, 1]));
  for (const variable of found.map(preferredName).map(variableOf))
    claims.set(variable, (claims.get(variable) ?? 0) + 1);

  return found.map((item) => {
    const preferred = preferredName(item);
    const isContested = item.token in GUEST_PREFIXES && claims.get(variableOf(preferred)) !== 1;
    const stem = isContested ? `${preferred}-${item.id}` : preferred;
    let name = stem;
    for (let count = 2; taken.has(variableOf(name)); count++) name = `${stem}-${count}`;
    taken.add(variableOf(name));
    return { ...item, name };
  });
}
