import { X509Certificate } from "node:crypto";
import type { TLSSocket } from "node:tls";
import { parseEndpoint, type Endpoint } from "./endpoint";
import { lines, messageOf, PveError } from "./errors";
import { openTls } from "./sockets";

export interface CertificateReport {
  /** SHA-256, as PVE prints it. */
  fingerprint: string;
  /** Whether this system's authorities vouch for it under the endpoint's name. */
  trusted: boolean;
  /** OpenSSL's code for why they do not. */
  problem?: string;
  subject: string;
  issuer: string;
  expires: Date;
}

/** Looks at an endpoint's certificate, and sends nothing. */
export async function fetchCertificate(endpoint: string | Endpoint): Promise<CertificateReport> {
  const target = typeof endpoint === "string" ? parseEndpoint(endpoint) : endpoint;
  const socket = await openTls(target).catch((error: unknown) => {
    throw new PveError(lines(`Cannot reach ${target.url}: ${messageOf(error)}`, reachAdvice(target)));
  });
  try {
    return inspect(socket);
  } finally {
    socket.destroy();
  }
}

export function reachAdvice({ port }: Endpoint): string {
  const portHint = port === 443 ? " PVE itself listens on port 8006: add :8006 unless a proxy is in front." : "";
  return `Check the endpoint, that the host is up, and that no firewall is in between.${portHint}`;
}

export function inspect(socket: TLSSocket): CertificateReport {
  const { fingerprint256, subject, issuer, valid_to } = socket.getPeerCertificate();
  return {
    fingerprint: fingerprint256,
    trusted: socket.authorized,
    problem: socket.authorized ? undefined : String(socket.authorizationError),
    subject: String(subject?.CN ?? ""),
    issuer: String(issuer?.CN ?? ""),
    expires: new Date(valid_to),
  };
}

/** Takes any case and separator, and OpenSSL's "sha256 Fingerprint=" before it. */
export function parseFingerprint(text: string): string | undefined {
  const digits = text.replace(/^\s*sha-?256( fingerprint)?\s*[=:]/i, "").replace(/[\s:-]/g, "");
  return /^[0-9a-f]{64}$/i.test(digits) ? digits.toUpperCase().replace(/..(?!$)/g, "$&:") : undefined;
}

export function isFileName(caCertificate: string): boolean {
  return /^[^\n]{1,500}$/.test(caCertificate.trim()) && !caCertificate.includes("-----");
}

/** The certificates in PEM text, even if it was indented or its line breaks were lost or escaped on the way. */
export function certificatesIn(pem: string): X509Certificate[] {
  const blocks = [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g)];
  const remedy = "Give the text of /etc/pve/pve-root-ca.pem, or the path of a copy.";
  if (blocks.length === 0) throw new PveError(`The text holds no PEM certificate. ${remedy}`);
  try {
    return blocks.map(([, body = ""]) => new X509Certificate(Buffer.from(body.replace(/\\[rn]|\s/g, ""), "base64")));
  } catch {
    throw new PveError(`A certificate in the text is damaged. ${remedy}`);
  }
}
