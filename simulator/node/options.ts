import { acmePlugins } from "../cluster/acme";
import {
  checkDigest,
  type Cluster,
  decimal,
  digestOf,
  failure,
  formats,
  formatted,
  int,
  list,
  needs,
  numbered,
  oneOf,
  parsePropertyString,
  propertyString,
  required,
  rereadRawFile,
  route,
  splitList,
  text,
  type Values,
} from "../core";
import { defineNodeState } from "./settings";

const DOMAIN_SLOTS = 6;
const domain = formats.matching(
  /^[a-z0-9][\w-]*(\.[a-z0-9][\w-]*)+$/i,
  "value '%s' does not look like a valid domain name!",
);
const ACME = { account: formatted(formats.configId), domains: list(domain) };
const ACME_DOMAIN = {
  domain: required(formatted(domain, { defaultKey: true })),
  plugin: formatted(formats.configId),
  alias: text({ pattern: /\w[\w-]*(\.\w[\w-]*)+/ }),
};
const OPTIONS = {
  description: text({ maxLength: 65_536 }),
  "startall-onboot-delay": int(0, 300),
  "ballooning-target": int(0, 100),
  wakeonlan: propertyString({
    mac: required(formatted(formats.macAddress, { defaultKey: true })),
    "bind-interface": formatted(formats.interfaceName),
    "broadcast-address": formatted(formats.ipv4),
  }),
  location: propertyString(
    { latitude: required(decimal(-90, 90)), longitude: required(decimal(-180, 180)), name: text({ maxLength: 128 }) },
    { only: 9 },
  ),
  acme: propertyString(ACME),
  ...numbered("acmedomain", DOMAIN_SLOTS, propertyString(ACME_DOMAIN)),
};

export const optionsOf = defineNodeState((): { values: Values } => ({ values: {} }));

/** What a node would order a certificate for. Throws if its options contradict one another. */
export function acmeSettings(cluster: Cluster, options: Values): { account: string; domains: string[] } {
  const { account = "default", domains } = parsePropertyString(ACME, String(options.acme ?? ""));
  const found = new Map(splitList(domains).map((name) => [name.toLowerCase(), "acme"]));
  for (let slot = 0; slot < DOMAIN_SLOTS; slot++) {
    const key = `acmedomain${slot}`;
    if (options[key] === undefined) continue;
    const entry = parsePropertyString(ACME_DOMAIN, String(options[key]));
    const name = entry.domain.toLowerCase();
    if (found.has(name)) {
      throw failure(`duplicate domain '${name}' in ACME config properties '${key}' and '${found.get(name)}'`);
    }
    if (entry.plugin && !acmePlugins(cluster).has(entry.plugin)) {
      throw failure(`plugin '${entry.plugin}' for domain '${name}' not found!`);
    }
    found.set(name, key);
  }
  return { account, domains: [...found.keys()] };
}

const digestIfAny = (values: Values): string | undefined =>
  Object.keys(values).length > 0 ? digestOf(values) : undefined;

export const optionsRoutes = [
  route(
    "GET /nodes/{node}/config",
    { params: { property: oneOf(Object.keys(OPTIONS).sort()) }, allow: needs("/", "Sys.Audit") },
    ({ cluster, node, params: { property } }) => {
      const { values } = optionsOf(cluster, node);
      return property ? { [property]: values[property] } : { ...values, digest: digestIfAny(values) };
    },
  ),
  route(
    "PUT /nodes/{node}/config",
    { params: { ...OPTIONS, delete: list(), digest: text({ maxLength: 40 }) }, allow: needs("/", "Sys.Modify") },
    ({ cluster, params: { node, digest, delete: deleted, ...sent } }) => {
      const options = optionsOf(cluster, node);
      const current = digestIfAny(options.values);
      if (current) checkDigest(digest, current);
      const values: Values = { ...options.values, ...sent };
      for (const key of splitList(deleted)) delete values[key];
      const description = String(values.description ?? "").replace(/\n+$/, "");
      if (description) values.description = `${description}\n`;
      else delete values.description;
      acmeSettings(cluster, values);
      cluster.requireQuorum();
      rereadRawFile([values], ["description"]);
      options.values = values;
    },
  ),
];
