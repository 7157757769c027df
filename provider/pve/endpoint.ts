import { isIPv6 } from "node:net";
import { PveError } from "./errors";

export interface Endpoint {
  /** `https://pve1:8006`, with the path prefix of a reverse proxy if there is one. */
  url: string;
  /** A name or an address, without the brackets of IPv6. */
  host: string;
  port: number;
}

const PVE_PORT = 8006;
const EXAMPLE = `Write it like "pve1", "192.0.2.10" or "https://pve1.example.com:8006".`;

/** Reads an endpoint as people type or paste it. A bare host gets PVE's port; a URL means what it does in a browser. */
export function parseEndpoint(text: string): Endpoint {
  const trimmed = text.trim();
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//i.exec(trimmed)?.[1]?.toLowerCase();
  // Checked first, so that no other message repeats a password.
  if (trimmed.includes("@")) {
    throw new PveError("The endpoint must not hold a login. Use apiToken, or username and password.");
  }
  if (scheme !== undefined && scheme !== "https") {
    throw new PveError(`PVE is reached by HTTPS only. Start the endpoint with https:// instead of ${scheme}://.`);
  }

  const address = scheme ? trimmed : `https://${withPort(trimmed)}`;
  if (/\s/.test(address) || !URL.canParse(address)) {
    throw new PveError(`${JSON.stringify(trimmed)} is not a host or a URL. ${EXAMPLE}`);
  }
  const { origin, hostname, port, pathname } = new URL(address);
  const prefix = pathname.replace(/\/api2(\/(json|extjs|html))?\/*$/, "").replace(/\/+$/, "");
  return { url: origin + prefix, host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 443) };
}

function withPort(bare: string): string {
  if (isIPv6(bare)) return `[${bare}]:${PVE_PORT}`;
  return bare.replace(/^[^/?#]*/, (host) => (/:\d+$/.test(host) ? host : `${host}:${PVE_PORT}`));
}
