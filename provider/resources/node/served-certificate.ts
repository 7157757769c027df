import { list, output, text } from "../../fields";
import type { Context } from "../../lifecycle";
import { type Pve, url } from "../../pve";

export interface CertificateInfo {
  filename: string;
  fingerprint: string;
  pem: string;
  subject?: string;
  issuer?: string;
  notafter?: number;
  san?: string[];
}

/** The certificate that replaces the cluster's own, if there is one, and the one that it replaces. */
export async function certificatesOf(
  pve: Pve,
  node: string,
): Promise<{ custom?: CertificateInfo; own?: CertificateInfo }> {
  const all = await pve.get<CertificateInfo[]>(url`/nodes/${node}/certificates/info`);
  const named = (name: string): CertificateInfo | undefined => all.find(({ filename }) => filename === name);
  return { custom: named("pveproxy-ssl.pem"), own: named("pve-ssl.pem") };
}

export const certificateOutputs = {
  fingerprint: output("@fingerprint", text, "Its SHA-256 fingerprint."),
  subject: output("@subject", text, "Whom it was issued to."),
  issuer: output("@issuer", text, "Who issued it."),
  names: output("@names", list(text), "The names and addresses for which it is valid."),
  expires: output("@expires", text, "When it expires, in ISO 8601."),
};

export const outputsOf = ({ fingerprint, subject, issuer, san, notafter }: CertificateInfo): object => ({
  "@fingerprint": fingerprint,
  "@subject": subject,
  "@issuer": issuer,
  "@names": san,
  "@expires": notafter === undefined ? undefined : new Date(notafter * 1000).toISOString(),
});

/** Goes back to the cluster's own certificate, which this run trusts from then on. */
export async function removeCustomCertificate(pve: Pve, node: string): Promise<void> {
  const { own, custom } = await certificatesOf(pve, node);
  if (!custom) return;
  if (own) pve.trustCertificate(own.pem);
  await pve.delete(url`/nodes/${node}/certificates/custom`, { restart: true }, { repeatable: true });
}

const digitsOf = (fingerprint: string): string => fingerprint.replace(/.*=|[^0-9a-f]/gi, "").toUpperCase();

/** What later runs need in order to trust the node, unless they are sure to. `fingerprint` is that of the new one. */
export function trustAdvice({ settings }: Context, node: string, fingerprint?: string): string | undefined {
  const { insecure, caCertificate, fingerprints = [] } = settings;
  const isPinned = fingerprint !== undefined && fingerprints.some((pin) => digitsOf(pin) === digitsOf(fingerprint));
  if (insecure || isPinned || (fingerprints.length === 0 && !caCertificate)) return undefined;
  const remedy = fingerprint
    ? `add ${fingerprint} to the provider's fingerprints, or its authority to caCertificate`
    : "connect by one of its domains, without fingerprints or caCertificate";
  return `${node} will serve another certificate. This run trusts it; for later runs that connect to ${node}, ${remedy}.`;
}
