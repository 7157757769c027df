import { type Config, caseless, field, flag, matching, records, restricted, setting } from "../../fields";
import { type Write, resource } from "../../lifecycle";
import { type Pve, UnknownOutcomeError, url } from "../../pve";
import { configId } from "../common";
import {
  DOMAIN_SLOTS,
  domainFormat,
  encodeAcmeSettings,
  needsOwnSlot,
  readAcmeSettings,
  writeAcmeSettings,
} from "./acme-settings";
import { node, onEachNode } from "./common";
import {
  certificateOutputs,
  certificatesOf,
  outputsOf,
  removeCustomCertificate,
  trustAdvice,
} from "./served-certificate";

/** In the memo: the node's ACME settings before the first write. */
const EARLIER = "@earlier";

const domainList = records(
  "AcmeDomain",
  {
    name: field(
      "domain",
      caseless(
        matching(
          /^[a-z0-9][\w-]*(\.[a-z0-9][\w-]*)+$/i,
          'a domain name such as "pve1.example.com", without a wildcard',
        ),
      ),
      "The domain name.",
      { required: true },
    ),
    plugin: field(
      "plugin",
      configId,
      "The `cluster.AcmePlugin` that proves it by DNS. Without one, port 80 of the node does.",
      {
        absent: "standalone",
      },
    ),
    alias: field(
      "alias",
      matching(/^\w[\w-]*(\.\w[\w-]*)+$/, "a domain name"),
      "The domain to which its DNS challenge is delegated.",
    ),
  },
  { format: domainFormat, unordered: true },
);
const domains = restricted(domainList, (items) => items.length > 0, "at least one domain");

const fields = {
  node,
  account: field("@account", configId, "The `cluster.AcmeAccount` that orders it (`acme`).", { absent: "default" }),
  domains: field("@domains", domains, "The names that it is for (`acmedomain0` and up).", { required: true }),
  overwrite: setting(flag, "Take the place of a custom certificate that the node already has. Its key is lost.", {
    absent: false,
  }),
  ...certificateOutputs,
};

const domainsIn = (config: Config): string[] => JSON.parse(config["@domains"] ?? "[]") as string[];
const nameOf = (domain: string): string => (domainFormat.parse(domain).domain ?? "").toLowerCase();
const namesIn = (config: Config): string[] => domainsIn(config).map(nameOf).sort();

/** Authorities limit how often they issue, so a change of account or plugin waits for the next renewal. */
const needsOrder = (before: Config, after: Config): boolean => namesIn(before).join() !== namesIn(after).join();

async function read(pve: Pve, name: string): Promise<object | undefined> {
  const [{ custom }, settings] = await Promise.all([certificatesOf(pve, name), readAcmeSettings(pve, name)]);
  if (!custom) return undefined;
  // It came over a trusted connection, and the next connection will present it.
  pve.trustCertificate(custom.pem);
  // A domain that the certificate lacks is drift, which a new order mends.
  const issued = settings.domains.filter((domain) => custom.san?.some((san) => san.toLowerCase() === nameOf(domain)));
  return { "@account": settings.account, "@domains": issued.length > 0 ? issued : undefined, ...outputsOf(custom) };
}

async function order(pve: Pve, name: string, names: string[], force: boolean): Promise<void> {
  pve.trustDomains(names);
  const label = `ordering a certificate for ${names.join(", ")}`;
  try {
    await pve.task("POST", url`/nodes/${name}/certificates/acme/certificate`, { force }, { label });
  } catch (error) {
    if (!(error instanceof UnknownOutcomeError)) throw error;
    // A second order must not overtake one that still runs.
    const isReachable = await pve.waitForIdle(name, { types: ["acmenewcert"] }).then(
      () => true,
      () => false,
    );
    // If not, it most likely serves the new certificate, from an authority that we do not trust. That belongs in state.
    if (isReachable) throw error;
  }
}

async function write(
  pve: Pve,
  name: string,
  { before, after, memo, inputs }: Write<typeof fields>,
  creating: boolean,
): Promise<void> {
  const { raw: current } = await readAcmeSettings(pve, name);
  if (creating) memo[EARLIER] ??= JSON.stringify(current);
  await writeAcmeSettings(pve, name, encodeAcmeSettings(after["@account"], domainsIn(after)));
  if (!needsOrder(before, after)) return;
  try {
    await order(pve, name, namesIn(after), !creating || inputs.overwrite === true);
  } catch (error) {
    // Left in place, a domain that cannot be proved would make every renewal of the present certificate fail.
    if (!(error instanceof UnknownOutcomeError) && !pve.signal.aborted) await writeAcmeSettings(pve, name, current);
    throw error;
  }
}

export const acmeCertificate = resource("node:AcmeCertificate", {
  description:
    "A certificate from an ACME authority for a node's API and web interface. PVE renews it by itself. " +
    "Deleting the resource brings back the certificate of the cluster's own authority, and revokes nothing.",
  example: `new proxmox.node.AcmeCertificate("pve1", {
  node: "pve1",
  account: "default",
  domains: [{ name: "pve1.example.com", plugin: "cloudflare" }],
});`,
  importId: "pve1",
  fields,
  family: "certificate",
  overwrites: ({ overwrite }) => overwrite === true,
  validate({ inputs, isUnknown, refuse }) {
    if (!inputs.domains || isUnknown("domains")) return;
    const config = { "@domains": domainList.encode(inputs.domains) };
    const repeated = namesIn(config).find((name, index, all) => all[index + 1] === name);
    if (repeated) refuse("domains", `lists ${repeated} twice.`);
    if (domainsIn(config).filter(needsOwnSlot).length > DOMAIN_SLOTS) {
      refuse("domains", `may hold at most ${DOMAIN_SLOTS} domains that have a plugin or an alias.`);
    }
  },
  api: (pve, context) => ({
    read: (key) => read(pve, key.node),
    create: (key, change) => write(pve, key.node, change, true),
    update: (key, change) => write(pve, key.node, change, false),
    async delete(key, { memo }) {
      await writeAcmeSettings(pve, key.node, JSON.parse(memo[EARLIER] ?? "{}") as Config);
      await removeCustomCertificate(pve, key.node);
    },
    list: () =>
      onEachNode(pve, async (name) => (((await read(pve, name)) as Config | undefined)?.["@domains"] ? [{}] : [])),
    review({ inputs, before, plan, isUnknown, markUnknown, warn }) {
      if (!needsOrder(before, plan.target) && !isUnknown("domains")) return;
      Object.keys(certificateOutputs).forEach(markUnknown);
      const advice = trustAdvice(context, inputs.node ?? "The node");
      if (advice) warn([], advice);
    },
  }),
});
