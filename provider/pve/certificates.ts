import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import { STORED_CONFIGURATION } from "./advice";
import type { ConnectionSettings } from "./api";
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

export class UntrustedCertificateError extends PveError {}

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

function inspect(socket: TLSSocket): CertificateReport {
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

/** Decides which certificates are the cluster's. Pins without a `caCertificate` shut out the system's authorities. */
export class Trust {
  private readonly pins: string[];
  private readonly accepted = new Set<string>();
  private context?: SecureContext;

  constructor(private readonly settings: ConnectionSettings) {
    this.pins = (settings.fingerprints ?? []).map((pin) => parseFingerprint(pin) ?? pin);
  }

  accept(pem: string): void {
    for (const certificate of certificatesIn(pem)) this.accepted.add(certificate.fingerprint256);
  }

  /** A connection on which credentials may be sent. */
  async connect(endpoint: Endpoint): Promise<TLSSocket> {
    const socket = await openTls(endpoint, (this.context ??= this.createContext()));
    const report = inspect(socket);
    if (this.allows(report)) return socket;
    socket.destroy();
    throw new UntrustedCertificateError(this.explain(endpoint, report));
  }

  private createContext(): SecureContext {
    const { caCertificate, insecure } = this.settings;
    // Loading the system's authorities takes a while, so it is done only where they have a say.
    if (!caCertificate) return createSecureContext(insecure || this.pins.length > 0 ? { ca: [] } : {});
    const pem = isFileName(caCertificate) ? readCertificateFile(caCertificate.trim()) : caCertificate;
    this.accept(pem);
    return createSecureContext({ ca: certificatesIn(pem).map(String) });
  }

  private allows({ fingerprint, trusted }: CertificateReport): boolean {
    if (this.settings.insecure || this.pins.includes(fingerprint) || this.accepted.has(fingerprint)) return true;
    return trusted && (this.pins.length === 0 || Boolean(this.settings.caCertificate));
  }

  private explain({ url, host }: Endpoint, { fingerprint, problem }: CertificateReport): string {
    const wasConfigured = this.pins.length > 0 || Boolean(this.settings.caCertificate);
    const causes: Record<string, string> = {
      CERT_HAS_EXPIRED: "has expired",
      ERR_TLS_CERT_ALTNAME_INVALID: `was not issued for the name ${host}`,
    };
    const signer = this.settings.caCertificate ? "caCertificate" : "an authority that this system trusts";
    const cause = this.pins.length > 0 ? "is not among the pinned fingerprints" : causes[problem ?? ""];
    return lines(
      `The certificate of ${url} ${cause ?? `is not signed by ${signer}`}, so nothing was sent. Its fingerprint is`,
      `  ${fingerprint}`,
      wasConfigured ? "A reinstalled host or a renewed certificate looks like this, and so does an impostor." : "",
      "If `pvenode cert info` on the node shows the same, pin it:",
      `  pulumi config set --path 'proxmox:fingerprints[${this.pins.length}]' ${fingerprint}`,
      "or put it in PROXMOX_VE_FINGERPRINTS.",
      wasConfigured ? STORED_CONFIGURATION : "",
    );
  }
}

function readCertificateFile(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UntrustedCertificateError(`caCertificate is neither PEM text nor a file that can be read (${code}).`);
  }
}
