import { type ValueType, text } from "../../../fields";

const BY_LENGTH: Record<number, string> = {
  32: "md5",
  40: "sha1",
  56: "sha224",
  64: "sha256",
  96: "sha384",
  128: "sha512",
};

export interface Checksum {
  algorithm: string;
  digest: string;
}

export function parseChecksum(value = ""): Checksum | undefined {
  const [, named, digest = ""] = /^(?:(\w+):)?([0-9a-f]+)$/.exec(value.trim().toLowerCase()) ?? [];
  const algorithm = BY_LENGTH[digest.length];
  return algorithm && (named ?? algorithm) === algorithm ? { algorithm, digest } : undefined;
}

export const checksum: ValueType<string> = {
  ...text,
  problem: (value) =>
    parseChecksum(value) ? undefined : 'must be a whole MD5, SHA-1 or SHA-2 digest in hex, bare or as "sha256:…"',
  canonical: (raw) => parseChecksum(raw)?.digest ?? raw,
};
