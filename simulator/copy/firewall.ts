import type { Cluster } from "../core";
import { type Alias, emptyFile, firewallFiles, type IpSetEntry, type Rule, type Section } from "../firewall/store";
import { asText, at, type Part, type Replies, type Row, settingsIn } from "./format";
import { each, type Reader } from "./reader";

const CLUSTER = "/cluster/firewall";
const VNETS = "/cluster/sdn/vnets";

async function readLists(reader: Reader, path: string, key: string, what: string, subject?: number): Promise<void> {
  await each(await reader.rows(path, what, subject), (row) => reader.get(path + at`/${row[key]}`, what, subject));
}

const readRules = (reader: Reader, base: string, what: string, subject?: string | number): Promise<unknown> =>
  each(["options", "rules"], (part) => reader.get(`${base}/${part}`, what, subject));

/** Every node has every guest's firewall file, so the node that was contacted is asked, which saves a hop. */
export async function readGuestFirewall(reader: Reader, type: string, vmid: number): Promise<void> {
  const base = at`/nodes/${reader.nodes[0]}/${type}/${vmid}/firewall`;
  const what = "Guests' firewalls";
  const [references] = await Promise.all([
    reader.rows(`${base}/refs`, what, vmid),
    readRules(reader, base, what, vmid),
  ]);
  // It repeats the cluster's aliases and IP sets, and only tells whether the guest has any of its own.
  delete reader.replies[`${base}/refs`];
  const has = (kind: string): boolean => references.some((row) => row.scope === "guest" && row.type === kind);
  if (has("alias")) await reader.get(`${base}/aliases`, what, vmid);
  if (has("ipset")) await readLists(reader, `${base}/ipset`, "name", what, vmid);
}

async function readVnets(reader: Reader): Promise<void> {
  await each(await reader.rows(`${VNETS}?running=1`, VNETS), ({ vnet }) =>
    readRules(reader, VNETS + at`/${vnet}/firewall`, "Vnets' firewalls", asText(vnet)),
  );
}

function loadFile(cluster: Cluster, replies: Replies, base: string, name: string): void {
  const items = <T>(path: string): T[] =>
    replies.rows(path).map((row) => settingsIn(row, "pos", "errors", "ipversion") as T);
  const lists = <T>(path: string, key: string): Map<string, Section<T>> => {
    const section = (row: Row): Section<T> => ({
      ...(row.comment !== undefined && { comment: asText(row.comment) }),
      items: items<T>(path + at`/${row[key]}`),
    });
    return new Map(replies.rows(path).map((row) => [asText(row[key]).toLowerCase(), section(row)]));
  };
  const file = {
    ...emptyFile(),
    options: settingsIn(replies.get(`${base}/options`)),
    rules: items<Rule>(`${base}/rules`),
    aliases: new Map(items<Alias>(`${base}/aliases`).map((alias) => [alias.name.toLowerCase(), alias])),
    ipSets: lists<IpSetEntry>(`${base}/ipset`, "name"),
    groups: lists<Rule>(`${base}/groups`, "group"),
  };
  const size = Object.keys(file.options).length + file.rules.length;
  if (size + file.aliases.size + file.ipSets.size + file.groups.size > 0) firewallFiles(cluster).set(name, file);
}

export const firewallPart: Part = {
  read(reader) {
    const what = "The cluster's firewall";
    return Promise.all([
      readRules(reader, CLUSTER, what),
      reader.get(`${CLUSTER}/aliases`, what),
      readLists(reader, `${CLUSTER}/ipset`, "name", what),
      readLists(reader, `${CLUSTER}/groups`, "group", what),
      each(reader.nodes, (node) => readRules(reader, at`/nodes/${node}/firewall`, "Nodes' firewalls", node)),
      readVnets(reader),
    ]);
  },

  load(cluster, replies) {
    const load = (template: string, name: (params: Record<string, string>) => string): void => {
      for (const { path, params } of replies.matching(`${template}/rules`)) {
        loadFile(cluster, replies, path.replace(/\/rules$/, ""), name(params));
      }
    };
    // Any login may list its security groups, even one that may not read its rules.
    loadFile(cluster, replies, CLUSTER, "cluster");
    load(`${VNETS}/{vnet}/firewall`, ({ vnet }) => `vnet-${vnet}`);
    load("/nodes/{node}/firewall", ({ node }) => `host-${node}`);
    load("/nodes/{node}/{type}/{vmid}/firewall", ({ vmid }) => `vm-${vmid}`);
  },
};
