import { readFileSync } from "node:fs";
import * as tls from "node:tls";
import { STORED_CONFIGURATION } from "./advice";
import type { ConnectionSettings } from "./api";
import { certificatesIn, inspect, isFileName, parseFingerprint, type CertificateReport } from "./certificates";
import type { Endpoint } from "./endpoint";
import { lines, PveError } from "./errors";
import { openTls } from "./sockets";

export class UntrustedCertificateError extends PveError {}

/** Decides which certificates are the cluster's. Pins without a `caCertificate` shut out the system's authorities. */
export class Trust {
  private readonly pins: string[];
  private readonly accepted = new Set<string>();
  private readonly domains = new Set<string>();
  private authorities: string[] = [];
  private context?: tls.SecureContext;

  constructor(private readonly settings: ConnectionSettings) {
    this.pins = (settings.fingerprints ?? []).map((pin) => parseFingerprint(pin) ?? pin);
  }

  accept(pem: string): void {
    for (const certificate of certificatesIn(pem)) this.accepted.add(certificate.fingerprint256);
  }

  acceptDomains(domains: readonly string[]): void {
    for (const domain of domains) this.domains.add(domain);
  }

  /** A connection on which credentials may be sent. */
  async connect(endpoint: Endpoint): Promise<tls.TLSSocket> {
    const socket = await openTls(endpoint, { secureContext: (this.context ??= this.createContext()) });
    const report = inspect(socket);
    if (this.allows(report)) return socket;
    socket.destroy();
    const byDomain = this.domains.size > 0 ? await this.connectByDomain(endpoint) : undefined;
    if (byDomain) return byDomain;
    throw new UntrustedCertificateError(this.explain(endpoint, report));
  }

  private async connectByDomain(endpoint: Endpoint): Promise<tls.TLSSocket | undefined> {
    const socket = await openTls(endpoint, {
      minVersion: this.minVersion,
      ca: this.authorities.length > 0 ? [...tls.rootCertificates, ...this.authorities] : undefined,
      checkServerIdentity: (_host, certificate) =>
        [...this.domains].some((domain) => !tls.checkServerIdentity(domain, certificate))
          ? undefined
          : new Error("issued for another name"),
    });
    if (socket.authorized) return socket;
    socket.destroy();
    return undefined;
  }

  private get minVersion(): tls.SecureVersion {
    return this.settings.minTls === "1.3" ? "TLSv1.3" : "TLSv1.2";
  }

  private createContext(): tls.SecureContext {
    const { caCertificate, insecure } = this.settings;
    const { minVersion } = this;
    // Loading the system's authorities takes a while, so it is done only where they have a say.
    if (!caCertificate)
      return tls.createSecureContext({ minVersion, ca: insecure || this.pins.length > 0 ? [] : undefined });
    const pem = isFileName(caCertificate) ? readCertificateFile(caCertificate.trim()) : caCertificate;
    this.accept(pem);
    this.authorities = certificatesIn(pem).map(String);
    return tls.createSecureContext({ minVersion, ca: this.authorities });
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
