import { type ValueType, durationIn, field, identifier, int, matching, oneOf, text, storedAsBytes } from "../../fields";
import { type PlainApi, resource } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { writeBetweenApplies } from "./apply";
import { serviceName } from "./fields";
import type { Row } from "./staged";

const serverUrl = matching(/^https?:\/\/\S+$/, "a URL that starts with https:// or http://");
/** PVE compares it letter by letter with OpenSSL's upper case. */
const sha256: ValueType<string> = {
  ...matching(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/i, "a SHA-256 fingerprint: 32 pairs of hex digits, joined by colons"),
  encode: (value) => value.toUpperCase(),
};
const fingerprint = field(
  "fingerprint",
  sha256,
  "The SHA-256 fingerprint of the server's certificate, if it is self-signed.",
);

type Named = { name: ReturnType<typeof identifier> };

/** IPAMs and DNS servers are not staged. */
function serviceApi(pve: Pve, collection: string, key: "ipam" | "dns"): Omit<PlainApi<Named>, "review"> {
  const pathOf = (name: string): string => collection + url`/${name}`;
  return {
    read: ({ name }) => pve.getIfExists(pathOf(name)),
    create: ({ name }, { set }) => writeBetweenApplies(pve, () => pve.post(collection, { [key]: name, ...set })),
    update: ({ name }, { params }) =>
      writeBetweenApplies(pve, () => pve.put(pathOf(name), params, { repeatable: true })),
    async delete({ name }) {
      // PVE would leave the zones pointing at nothing.
      const uses = (zone: Row): boolean => zone[key] === name || (key === "dns" && zone.reversedns === name);
      const user = (await pve.get<Row[]>("/cluster/sdn/zones")).find(uses);
      if (user) throw new Error(`The zone ${String(user.zone)} still uses ${name}. Change or delete the zone first.`);
      await writeBetweenApplies(pve, () => pve.delete(pathOf(name)));
    },
    list: async () =>
      (await pve.get<Row[]>(collection)).map((row) => ({ name: String(row[key]), builtIn: row.type === "pve" })),
  };
}

const ipamFields = {
  name: identifier("ipam", "The IPAM's name.", serviceName),
  type: field("type", oneOf("netbox", "phpipam", "pve"), "The product. PVE has one of the type `pve` built in.", {
    required: true,
    effect: "replace",
  }),
  url: field("url", storedAsBytes(serverUrl), "The URL of its API.", { keep: true }),
  token: field("token", storedAsBytes(text), "The token for its API.", { secret: true, keep: true }),
  section: field("section", int(0), "The id of the section, for phpIPAM.", { keep: true }),
  fingerprint,
};

export const ipam = resource<typeof ipamFields>("sdn:Ipam", {
  description:
    "An outside register of addresses that zones can draw from. PVE tries the settings when they are written.",
  example: `new proxmox.sdn.Ipam("netbox", {
  type: "netbox",
  url: "https://netbox.example.com/api",
  token: new pulumi.Config().requireSecret("netboxToken"),
});`,
  importId: "netbox",
  fields: ipamFields,
  api: (pve) => ({
    ...serviceApi(pve, "/cluster/sdn/ipams", "ipam"),
    review({ inputs: { type }, plan, isStated, refuse }) {
      if (type === undefined) return;
      const wanted = { pve: [], netbox: ["url", "token"], phpipam: ["url", "token", "section"] }[type] as string[];
      for (const name of ["url", "token", "section"]) {
        if (!wanted.includes(name) && isStated(name)) refuse(name, `does not apply to the type ${type}. Leave it out.`);
        if (wanted.includes(name) && !isStated(name) && !plan.target[name]) refuse(name, `is required for ${type}.`);
      }
    },
  }),
});

export const dns = resource("sdn:Dns", {
  description: "A PowerDNS server in which zones register their guests. PVE tries the settings when they are written.",
  example: `new proxmox.sdn.Dns("powerdns", {
  url: "https://dns.example.com:8081/api/v1/servers/localhost",
  key: new pulumi.Config().requireSecret("powerDnsKey"),
});`,
  importId: "powerdns",
  startingValues: { type: "powerdns" },
  fields: {
    name: identifier("dns", "The server's name in PVE.", serviceName),
    url: field("url", storedAsBytes(serverUrl), "The URL of its API.", { required: true }),
    key: field("key", storedAsBytes(text), "The key for its API.", { secret: true, needed: true }),
    ttl: field("ttl", durationIn("s"), "How long the records may be cached."),
    reverseMaskV6: field("reversemaskv6", int(0, 128), "The prefix length of the reverse zones for IPv6."),
    fingerprint,
  },
  api: (pve) => serviceApi(pve, "/cluster/sdn/dns", "dns"),
});
