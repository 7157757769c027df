import { isIP } from "node:net";
import { type Config, type Slots, canonicalAddress, field, list, matching, restricted, slotMap } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { PUT_BACK, node, nodeKeys } from "./common";

const PREFIX = "@host ";

const addresses: Slots = {
  summary: 'IP addresses, those of IPv6 in their shortest form ("2001:db8::1")',
  keyOf: (address) => (isIP(address) !== 0 && canonicalAddress(address) === address ? PREFIX + address : undefined),
  slotOf: (key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : undefined),
};
const names = restricted(
  list(matching(/^[a-z0-9.-]+$/i, "a host name of letters, digits, . and -"), { separator: " " }),
  (items) => items.length > 0,
  "at least one name",
);

function parseLine(line: string): { key: string; names: string[] } | undefined {
  const [address = "", ...rest] = line.replace(/#.*/, "").trim().split(/\s+/);
  return isIP(address) === 0 ? undefined : { key: PREFIX + canonicalAddress(address), names: rest };
}

function entriesIn(file: string): Config {
  const entries: Record<string, string> = {};
  for (const entry of file.split("\n").flatMap((line) => parseLine(line) ?? [])) {
    entries[entry.key] = [entries[entry.key] ?? [], entry.names].flat().join(" ");
  }
  return entries;
}

/** Rewrites the lines of the changed addresses in place, and leaves every other line as it is. */
function withChanges(file: string, changes: readonly { key: string; after?: string }[]): string {
  const lineFor = ({ key, after }: (typeof changes)[number]): string[] =>
    after ? [`${addresses.slotOf(key)} ${after}`] : [];
  const unwritten = new Set(changes);
  const lines = (file === "" ? [] : file.replace(/\n$/, "").split("\n")).flatMap((line) => {
    const change = changes.find(({ key }) => key === parseLine(line)?.key);
    if (!change) return line;
    return unwritten.delete(change) ? lineFor(change) : [];
  });
  return `${[...lines, ...[...unwritten].flatMap(lineFor)].join("\n")}\n`;
}

const resolvesOutward = (entries: Config, name: string): boolean =>
  Object.entries(entries).some(
    ([key, raw]) => !/^(127\.|::1$)/.test(addresses.slotOf(key) ?? "::1") && names.decode(raw).includes(name),
  );

export const hosts = resource("node:Hosts", {
  description: `Entries of a node's \`/etc/hosts\`. ${PUT_BACK}`,
  example: `new proxmox.node.Hosts("pve1", { node: "pve1", entries: { "192.0.2.20": ["nas.example.com", "nas"] } });`,
  importId: "pve1",
  alwaysExists: true,
  fields: {
    node,
    entries: slotMap("HostsEntry", addresses, field("data", names, "For each address its names, the full one first.")),
  },
  api: (pve) => {
    const readFile = (name: string): Promise<{ data: string; digest: string }> => pve.get(url`/nodes/${name}/hosts`);
    return {
      read: async (key) => entriesIn((await readFile(key.node)).data),
      async update(key, { changes }) {
        const { data, digest } = await readFile(key.node);
        await pve.post(url`/nodes/${key.node}/hosts`, { data: withChanges(data, changes), digest });
      },
      list: () => nodeKeys(pve),
      review({ inputs: { node: name = "" }, before, plan, isUnknown, refuse }) {
        if (isUnknown("entries") || !resolvesOutward(before, name) || resolvesOutward(plan.target, name)) return;
        refuse(
          "entries",
          `would leave no address for the name ${name}, without which PVE does not start. Keep it among the names.`,
        );
      },
    };
  },
});
