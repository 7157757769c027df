import { createHash } from "node:crypto";
import { isIP } from "node:net";
import {
  badParams,
  checkDigest,
  defineState,
  failure,
  formats,
  formatted,
  needs,
  required,
  route,
  text,
} from "../core";
import type { Cluster, Node } from "../core";
import { nodeResolver } from "../guests/hooks";

interface Settings {
  resolver: { search?: string; servers: string[] };
  hosts: string;
  timezone: string;
}

/** State that each node keeps for itself. */
export function defineNodeState<T>(create: (node: Node, cluster: Cluster) => T): (cluster: Cluster, node: string) => T {
  const states = defineState((cluster) => new Map(cluster.nodes.map((node) => [node.name, create(node, cluster)])));
  return (cluster, node) => {
    const state = states(cluster).get(node);
    if (!state) throw failure(`no such cluster node '${node}'`);
    return state;
  };
}

export const settingsOf = defineNodeState(({ name, address }): Settings => ({
  resolver: { search: "lab.test", servers: ["127.0.0.1"] },
  hosts: `127.0.0.1 localhost\n${address} ${name}.lab.test ${name}\n`,
  timezone: "UTC",
}));

nodeResolver.on((cluster, node) => settingsOf(cluster, node).resolver);

export const mayAudit = needs("/nodes/{node}", "Sys.Audit");
export const mayModify = needs("/nodes/{node}", "Sys.Modify");

const sha1 = (content: string): string => createHash("sha1").update(content).digest("hex");

function checkHosts(content: string): void {
  for (const line of content.split("\n").filter((item) => !/^\s*(#|$)/.test(item))) {
    const [address = "", ...names] = line.trimEnd().split(/\s+/);
    if (!isIP(address)) throw badParams({ data: `Invalid IP '${address}'` });
    const invalid = names.find((name) => !/^[.a-z0-9-]+$/i.test(name));
    if (invalid) throw badParams({ data: `Invalid Hostname '${invalid}'` });
  }
}

/** In seconds east of UTC. Undefined for a zone that does not exist. */
function utcOffset(timeZone: string, now: number): number | undefined {
  if (!/^[A-Z]/.test(timeZone)) return undefined;
  try {
    const printed = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(now);
    const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(printed) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60);
  } catch {
    return undefined;
  }
}

const server = formatted(formats.ip);

export const settingsRoutes = [
  route("GET /nodes/{node}/dns", { allow: mayAudit }, ({ cluster, node }) => {
    const { search, servers } = settingsOf(cluster, node).resolver;
    return { search, dns1: servers[0], dns2: servers[1], dns3: servers[2] };
  }),
  route(
    "PUT /nodes/{node}/dns",
    { params: { search: required(text()), dns1: server, dns2: server, dns3: server }, allow: mayModify },
    ({ cluster, node, params }) => {
      const servers = [params.dns1, params.dns2, params.dns3].flatMap((address) => address ?? []);
      settingsOf(cluster, node).resolver = {
        // The file takes a list, but PVE reads back its first domain alone.
        search: params.search.split(/\s+/)[0] || undefined,
        servers: [...new Set(servers)].filter((address) => address !== "0.0.0.0"),
      };
    },
  ),

  route("GET /nodes/{node}/hosts", { allow: needs("/", "Sys.Audit"), daemon: true }, ({ cluster, node }) => {
    const { hosts } = settingsOf(cluster, node);
    return { data: hosts, digest: sha1(hosts) };
  }),
  route(
    "POST /nodes/{node}/hosts",
    { params: { data: required(text()), digest: text({ maxLength: 64 }) }, allow: mayModify },
    ({ cluster, node, params }) => {
      const settings = settingsOf(cluster, node);
      checkDigest(params.digest, sha1(settings.hosts));
      checkHosts(params.data);
      settings.hosts = params.data;
    },
  ),

  route("GET /nodes/{node}/time", { allow: mayAudit }, ({ cluster, node }) => {
    const { timezone } = settingsOf(cluster, node);
    const time = cluster.epoch();
    return { timezone, time, localtime: time + (utcOffset(timezone, time * 1000) ?? 0) };
  }),
  route(
    "PUT /nodes/{node}/time",
    { params: { timezone: required(text()) }, allow: mayModify },
    ({ cluster, node, params: { timezone } }) => {
      if (utcOffset(timezone, 0) === undefined) throw badParams({ timezone: "No such timezone" });
      settingsOf(cluster, node).timezone = timezone;
    },
  ),
];
