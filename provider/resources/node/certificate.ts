import { type KeyObject, X509Certificate, createPrivateKey } from "node:crypto";
import { type ValueType, exactText, field, flag, setting } from "../../fields";
import { type Write, resource } from "../../lifecycle";
import { url } from "../../pve";
import { readAcmeSettings } from "./acme-settings";
import { node, onEachNode } from "./common";
import {
  certificateOutputs,
  certificatesOf,
  outputsOf,
  removeCustomCertificate,
  trustAdvice,
} from "./served-certificate";

/** PVE reports the first certificate alone, so the memo holds the chain that was sent. */
const SENT_CHAIN = "@chain";

/** Empty if any of them is damaged. */
function chainIn(pem: string): X509Certificate[] {
  try {
    const bodies = [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g)];
    return bodies.map(([, body = ""]) => new X509Certificate(Buffer.from(body, "base64")));
  } catch {
    return [];
  }
}

function keyIn(pem: string): KeyObject | undefined {
  try {
    // Without a passphrase, OpenSSL would ask for one on the terminal.
    return createPrivateKey({ key: pem.trim().replace(/\s*\n\s*/g, "\n"), passphrase: "" });
  } catch {
    return undefined;
  }
}

const chain: ValueType<string> = {
  ...exactText,
  problem(pem) {
    if (/PRIVATE KEY-----/.test(pem)) return "holds a private key. Move that to privateKey, which is kept secret";
    return chainIn(pem).length > 0
      ? undefined
      : 'must be PEM text that starts with "-----BEGIN CERTIFICATE-----", not a path';
  },
  canonical: (pem) => chainIn(pem).map(String).join(""),
};
const privateKey: ValueType<string> = {
  ...exactText,
  problem: (pem) => (keyIn(pem) ? undefined : "must be the PEM text of a private key without a passphrase"),
  canonical: (pem) => pem.replace(/\s/g, ""),
};

const fields = {
  node,
  chain: field("certificates", chain, "The certificate in PEM, followed by its intermediates.", { required: true }),
  privateKey: field("key", privateKey, "Its private key in PEM, without a passphrase.", {
    writeOnly: "hidden",
    keep: true,
  }),
  overwrite: setting(flag, "Take the place of a custom certificate that the node already has. Its key is lost.", {
    absent: false,
  }),
  ...certificateOutputs,
};

export const certificate = resource("node:Certificate", {
  description:
    "Your own certificate for a node's API and web interface. The run in progress goes on with it. " +
    "Deleting the resource brings back the certificate of the cluster's own authority.",
  example: `const config = new pulumi.Config();
new proxmox.node.Certificate("pve1", {
  node: "pve1",
  chain: config.require("certificateChain"),
  privateKey: config.requireSecret("certificateKey"),
});`,
  importId: "pve1",
  fields,
  family: "certificate",
  overwrites: ({ overwrite }) => overwrite === true,
  validate({ inputs, refuse }) {
    const [leaf] = chainIn(inputs.chain ?? "");
    const key = keyIn(inputs.privateKey ?? "");
    if (leaf && key && !leaf.checkPrivateKey(key)) {
      refuse(
        "privateKey",
        "does not belong to the first certificate in chain. The node's own certificate must come first.",
      );
    }
  },
  api(pve, context) {
    async function upload(name: string, { after, inputs, memo }: Write<typeof fields>, force: boolean): Promise<void> {
      const certificates = chain.canonical?.(after.certificates ?? "") ?? "";
      const key = keyIn(inputs.privateKey ?? "")
        ?.export({ type: "pkcs8", format: "pem" })
        .toString();
      pve.trustCertificate(certificates);
      await pve.post(
        url`/nodes/${name}/certificates/custom`,
        { certificates, key, force, restart: true },
        { repeatable: force },
      );
      memo[SENT_CHAIN] = certificates;
    }
    return {
      async read(key, { memo }) {
        const { custom } = await certificatesOf(pve, key.node);
        if (!custom) return undefined;
        const isOurs = chainIn(memo[SENT_CHAIN] ?? "")[0]?.fingerprint256 === custom.fingerprint;
        return { certificates: isOurs ? memo[SENT_CHAIN] : custom.pem, ...outputsOf(custom) };
      },
      create: (key, write) => upload(key.node, write, write.inputs.overwrite === true),
      update: (key, write) => upload(key.node, write, true),
      delete: (key) => removeCustomCertificate(pve, key.node),
      list: () =>
        onEachNode(pve, async (name) => {
          const { custom } = await certificatesOf(pve, name);
          return custom && (await readAcmeSettings(pve, name)).domains.length === 0 ? [{}] : [];
        }),
      review({ inputs, creating, plan, isStated, isUnknown, markUnknown, refuse, warn }) {
        if (creating && !isStated("privateKey")) refuse("privateKey", "is required for a new certificate.");
        if (!plan.changes.some(({ key }) => key === "certificates") && !isUnknown("chain")) return;
        Object.keys(certificateOutputs).forEach(markUnknown);
        const [leaf] = chainIn(inputs.chain ?? "");
        if (!leaf) return;
        if (Date.parse(leaf.validTo) < pve.clock.now())
          warn("chain", `expired on ${leaf.validTo}. Browsers will refuse it.`);
        const advice = trustAdvice(context, inputs.node ?? "The node", leaf.fingerprint256);
        if (advice) warn([], advice);
      },
    };
  },
});
