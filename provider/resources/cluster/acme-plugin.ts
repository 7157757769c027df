import { durationIn, field, identifier, list, matching, oneOf, text } from "../../fields";
import { resource, type Write } from "../../lifecycle";
import { configId, nodeName } from "../common";
import { collectionApi } from "./collection";
import { withChanges } from "./edits";
import { enabled, Entries, toBase64 } from "./values";

const PLUGINS = "/cluster/acme/plugins";
const data = new Entries("data");

const parseData = (lines = ""): [string, string][] =>
  [...lines.matchAll(/^([^=\s]+)=(.*)$/gm)].map(([, name = "", value = ""]) => [name, value]);

/** PVE takes the lines in base64, and returns them in clear. */
function withData(write: Omit<Write<never>, "inputs" | "oldInputs">) {
  const lines = data.changed(write)?.map(([name, value]) => `${name}=${value}\n`);
  return withChanges(write, { data: lines && toBase64(lines.join("")) });
}

export const acmePlugin = resource("cluster:AcmePlugin", {
  description: "How the nodes prove to an ACME authority that a domain is theirs.",
  example: `new proxmox.cluster.AcmePlugin("cloudflare", {
  api: "cf",
  data: { CF_Token: new pulumi.Config().requireSecret("cloudflareToken") },
});`,
  importId: "cloudflare",
  startingValues: { type: "dns" },
  fields: {
    name: identifier("id", "The plugin's name.", configId),
    type: field("type", oneOf("dns", "standalone"), "Answer challenges in DNS, or over HTTP on port 80.", {
      absent: "dns",
      effect: "replace",
    }),
    api: field(
      "api",
      matching(/^\w+$/, 'a name such as "cf"'),
      "The DNS provider, as acme.sh names it without `dns_`.",
      { keep: true },
    ),
    data: data.field(
      "Data",
      { pattern: /^[^=\s]+$/, summary: "the name of a variable" },
      field("data", text, "The provider's variables, such as its token.", { secret: true }),
    ),
    validationDelay: field("validation-delay", durationIn("s"), "How long a new DNS record is given to spread.", {
      absent: "30s",
    }),
    nodes: field(
      "nodes",
      list(nodeName, { separator: ",", unordered: true }),
      "The nodes that may use it; all if omitted.",
    ),
    enabled,
  },
  validate({ inputs, isStated, isUnknown, refuse }) {
    if (inputs.type === "standalone") {
      for (const path of ["api", "data", "validationDelay"].filter(isStated))
        refuse(path, 'applies only to the type "dns".');
    } else if (!isStated("api") && !isUnknown("type")) {
      refuse("api", 'is required. It names the DNS provider, such as "cf" for Cloudflare.');
    }
  },
  api(pve) {
    const plugins = collectionApi(pve, PLUGINS, "id");
    const all = () => pve.getShared<{ plugin: string; data?: string }[]>(PLUGINS);
    return {
      ...plugins,
      async read({ name }) {
        const found = (await all()).find(({ plugin }) => plugin === name);
        return found && { ...found, data: undefined, ...data.spread(parseData(found.data)) };
      },
      create: (key, write) => plugins.create(key, withData(write)),
      update: (key, write) => plugins.update(key, withData(write)),
      list: async () => (await all()).map(({ plugin }) => ({ name: plugin, builtIn: plugin === "standalone" })),
    };
  },
});
