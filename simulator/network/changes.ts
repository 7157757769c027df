import { type Interface, namesIn, type NodeNetwork } from "./store";

const NOT_AN_OPTION = /^(type|priority|exists|autostart|families|comments|(method|address|netmask|cidr|gateway)6?)$/;

function options(settings: Interface): string[] {
  return Object.entries(settings)
    .filter(([key]) => !NOT_AN_OPTION.test(key))
    .map(([key, value]) => `\t${key.startsWith("ovs") ? key : key.replaceAll("_", "-")} ${String(value) || "none"}`)
    .sort();
}

function stanzas(name: string, settings: Interface | undefined): string[] {
  if (!settings) return [];
  const lines = settings.autostart ? [`auto ${name}`] : [];
  for (const [index, family] of namesIn(settings.families).entries()) {
    const of = (key: string): string | undefined => settings[key + family.slice("inet".length)]?.toString();
    lines.push(`iface ${name} ${family} ${of("method")}`);
    if (of("cidr")) lines.push(`\taddress ${of("cidr")}`);
    if (of("gateway")) lines.push(`\tgateway ${of("gateway")}`);
    if (index > 0) continue;
    const comments = settings.comments?.toString().trimEnd().split("\n") ?? [];
    lines.push(...options(settings), ...comments.map((comment) => `#${comment}`));
  }
  return lines;
}

/** The staged edits as a diff, with one hunk for each interface that differs. */
export function describeChanges({ applied, staged, unparsedAddresses }: NodeNetwork): string | undefined {
  if (!staged) return undefined;
  const hunks = [...new Set([...applied.keys(), ...staged.keys()])].flatMap((name) => {
    const before = stanzas(name, applied.get(name));
    const after = stanzas(name, staged.get(name));
    if (unparsedAddresses.has(name)) before.push(`\taddress ${unparsedAddresses.get(name)}`);
    const added = after.filter((line) => !before.includes(line));
    if (added.length === 0 && before.length === after.length) return [];
    return [
      `@@ -1,${before.length} +1,${after.length} @@`,
      ...before.map((line) => (after.includes(line) ? " " : "-") + line),
      ...added.map((line) => `+${line}`),
    ];
  });
  if (hunks.length === 0) return undefined;
  return ["--- /etc/network/interfaces", "+++ /etc/network/interfaces.new", ...hunks, ""].join("\n");
}
