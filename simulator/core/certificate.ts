import { X509Certificate } from "node:crypto";

export interface KeyPair {
  key: string;
  cert: string;
}

/** As on a fresh PVE host: a certificate signed by the cluster's own authority. */
export interface Certificate extends KeyPair {
  ca: string;
}

export const fingerprintOf = (pem: string): string => new X509Certificate(pem).fingerprint256;

export async function generateCertificate(): Promise<Certificate> {
  const { generate } = await import("selfsigned");
  const key = { keyType: "ec", algorithm: "sha256" } as const;
  const authority = await generate([{ name: "commonName", value: "Proxmox Virtual Environment" }], {
    ...key,
    extensions: [{ name: "basicConstraints", cA: true }],
  });
  const host = await generate([{ name: "commonName", value: "pve1.lab.test" }], {
    ...key,
    ca: { key: authority.private, cert: authority.cert },
    extensions: [
      {
        name: "subjectAltName",
        altNames: [
          { type: 7, ip: "127.0.0.1" },
          { type: 2, value: "localhost" },
        ],
      },
    ],
  });
  return { key: host.private, cert: host.cert, ca: authority.cert };
}
