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

function guestName({ token, id, inputs, label = "" }: Found): string {
  const name = slug(label) || slug(typeof inputs.name === "string" ? inputs.name : "") || id;
  return /^\d/.test(name) ? `${GUEST_PREFIXES[token]}-${name}` : name;
}

/** Beside the name of its guest or its node, the kind needs only one word. */
const SHORT_KINDS: Readonly<Record<string, string>> = {
  "ha:Guest": "ha",
  "firewall:RuleSet": "rules",
  "firewall:Options": "firewall",
  "cluster:ReplicationJob": "replication",
};

/** From the shortest on: `prod`, `db-ha` or `pve1-vmbr1`, and in the end the kind and the id, which no other has. */
function candidatesFor({ token, id, inputs, label = "" }: Found, guestNames: ReadonlyMap<unknown, string>): string[] {
  const kind = kindWords(token);
  const full = slug(`${kind} ${slug(label) || id}`);
  if (label) return [full];
  const text = (value: unknown): string => (typeof value === "string" ? value : "");
  const owner = guestNames.get(inputs.vmId) ?? "";
  const own = text(inputs.name).replace(/@.*/, "");
  const noun = SHORT_KINDS[token] ?? token.replace(/.*:/, "").replace(/(?<=[a-z])[A-Z]/g, " $&");
  const where = owner || text(inputs.node);
  const grantee = text(inputs.token ?? inputs.group ?? inputs.user).replace(/@[^!]*/, "");
  const short = own
    ? [`${owner} ${own}`, where ? `${where} ${own}` : `${own} ${noun}`]
    : [where && `${where} ${noun}`, inputs.role ? `${grantee} ${text(inputs.role)}` : "", id === "cluster" ? kind : ""];
  return [...short.map(slug).filter((name) => /^[a-z]/.test(name)), full];
}

/** Gives each a Pulumi name of its own. Those that want the same name all take a longer one, so order does not matter. */
export function withNames<F extends Found>(found: readonly F[], inUse: readonly string[]): (F & { name: string })[] {
  const taken = new Set([...RESERVED, ...inUse.map(slug)].map(variableOf));
  const names = new Map<F, string>();

  function assign(wishes: (readonly [F, string[]])[]): void {
    const claims = new Map<string, number>([...taken].map((variable) => [variable, 1]));
    for (const variable of wishes.flatMap(([, candidates]) => [...new Set(candidates.map(variableOf))]))
      claims.set(variable, (claims.get(variable) ?? 0) + 1);
    for (const [item, candidates] of wishes) {
      const last = item.token in GUEST_PREFIXES ? `${candidates[0]}-${item.id}` : (candidates.at(-1) ?? "");
      const stem = candidates.find((name) => claims.get(variableOf(name)) === 1) ?? last;
      let name = stem;
      for (let count = 2; taken.has(variableOf(name)); count++) name = `${stem}-${count}`;
      taken.add(variableOf(name));
      names.set(item, name);
    }
  }

  const guests = found.filter(({ token }) => token in GUEST_PREFIXES);
  assign(guests.map((guest) => [guest, [guestName(guest)]]));
  const guestNames = new Map(guests.map((guest) => [Number(guest.id), names.get(guest) ?? ""]));
  assign(found.filter((item) => !names.has(item)).map((item) => [item, candidatesFor(item, guestNames)]));
  return found.map((item) => ({ ...item, name: names.get(item) ?? "" }));
}
