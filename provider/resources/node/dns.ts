import { canonicalAddress, caseless, field, ipAddress, list, matching, restricted } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { PUT_BACK, node, nodeKeys } from "./common";

const servers = restricted(
  list(ipAddress(), { separator: " " }),
  (addresses) => addresses.length <= 3 && new Set(addresses.map(canonicalAddress)).size === addresses.length,
  "at most three different addresses",
);
const domain = caseless(matching(/^[\w.-]+$/, 'one domain name, such as "lab.example.com"'));

export const dns = resource("node:Dns", {
  description: `A node's resolver, which its containers and cloud-init guests inherit. ${PUT_BACK}`,
  example: `new proxmox.node.Dns("pve1", { node: "pve1", servers: ["192.0.2.53"], searchDomain: "lab.example.com" });`,
  importId: "pve1",
  alwaysExists: true,
  fields: {
    node,
    servers: field("@servers", servers, "The DNS servers, in the order in which they are asked (`dns1` to `dns3`)."),
    searchDomain: field("search", domain, "The domain in which short names are looked up."),
  },
  api: (pve) => ({
    async read(key) {
      const { search, dns1, dns2, dns3 } = await pve.get<Record<string, string>>(url`/nodes/${key.node}/dns`);
      return { search, "@servers": [dns1, dns2, dns3].filter(Boolean).join(" ") || undefined };
    },
    // PVE writes the whole file from each request.
    update(key, { after }) {
      const [dns1, dns2, dns3] = servers.decode(after["@servers"] ?? "");
      return pve.put(
        url`/nodes/${key.node}/dns`,
        { search: after.search ?? "", dns1, dns2, dns3 },
        { repeatable: true },
      );
    },
    list: () => nodeKeys(pve),
  }),
});
