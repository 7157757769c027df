import { defineSections, int, needs, required, type Route, text } from "../core";
import { sdnRoutes } from "./kind";

export const ipamsOf = defineSections(() => ({ pve: { type: "pve", ipam: "pve" } }));
export const dnsServersOf = defineSections();

const id = text({ pattern: /[a-zA-Z][a-zA-Z0-9]*[a-zA-Z0-9]/, minLength: 2 });
const server = { url: required(text()), fingerprint: text({ pattern: /([A-Fa-f0-9]{2}:){31}[A-Fa-f0-9]{2}/ }) };
const netbox = { ...server, token: required(text()) };

/** PVE calls the server to try the settings. The simulator calls nobody, and takes them all. */
export const serviceRoutes: Route[] = [
  ...sdnRoutes({
    path: "/cluster/sdn/ipams",
    idName: "ipam",
    id,
    staged: false,
    store: ipamsOf,
    types: { pve: {}, netbox, phpipam: { ...netbox, section: required(int()) } },
    allowRead: needs("/sdn/ipams/{ipam}", "SDN.Allocate"),
    allowWrite: needs("/sdn/ipams", "SDN.Allocate"),
    afterWrite: (_, { cluster }) => void ipamsOf(cluster).set("pve", { type: "pve", ipam: "pve" }),
  }),
  ...sdnRoutes({
    path: "/cluster/sdn/dns",
    idName: "dns",
    id,
    staged: false,
    store: dnsServersOf,
    types: { powerdns: { ...server, key: required(text()), ttl: int(), reversemaskv6: int() } },
    allowRead: needs("/sdn/dns/{dns}", "SDN.Allocate"),
    allowWrite: needs("/sdn/dns", "SDN.Allocate"),
  }),
];
