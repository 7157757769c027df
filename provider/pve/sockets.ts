import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import * as net from "node:net";
import * as tls from "node:tls";
import { getProxyForUrl } from "proxy-from-env";
import type { Endpoint } from "./endpoint";

const CONNECT_TIMEOUT_MS = 10_000;

/** Completes a TLS handshake, whatever the certificate. The caller judges it before anything is sent. */
export async function openTls(endpoint: Endpoint, options: tls.ConnectionOptions = {}): Promise<tls.TLSSocket> {
  const { host, port } = endpoint;
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
  let socket: tls.TLSSocket | undefined;
  try {
    const proxy = proxyFor(endpoint);
    const tunnel = proxy && (await openTunnel(proxy, endpoint, signal));
    const servername = net.isIP(host) ? undefined : host;
    socket = tls.connect({ ...options, host, port, servername, socket: tunnel, rejectUnauthorized: false });
    await once(socket, "secureConnect", { signal });
    return socket.setNoDelay();
  } catch (error) {
    socket?.destroy();
    throw signal.aborted ? new Error(`no answer within ${CONNECT_TIMEOUT_MS / 1000} s`) : error;
  }
}

function proxyFor({ url, host }: Endpoint): URL | undefined {
  const proxy = /^(localhost|127(\.\d+){3}|::1)$/.test(host) ? "" : getProxyForUrl(url);
  if (proxy === "") return undefined;
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    throw new Error("the proxy in HTTPS_PROXY or ALL_PROXY is not an http:// or https:// URL");
  }
  return new URL(proxy);
}

async function openTunnel(proxy: URL, { host, port }: Endpoint, signal: AbortSignal): Promise<net.Socket> {
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers: Record<string, string> = { Host: target };
  if (proxy.username || proxy.password) {
    const login = decodeURIComponent(`${proxy.username}:${proxy.password}`);
    headers["Proxy-Authorization"] = `Basic ${Buffer.from(login).toString("base64")}`;
  }
  const client = proxy.protocol === "https:" ? https : http;
  const request = client.request(proxy.origin, { method: "CONNECT", path: target, headers, agent: false }).end();
  try {
    const [response, socket] = (await once(request, "connect", { signal })) as [http.IncomingMessage, net.Socket];
    if (response.statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`it answered ${response.statusCode} ${response.statusMessage}`);
  } catch (error) {
    request.on("error", () => undefined).destroy();
    const { message } = error as Error;
    throw new Error(`no tunnel through the proxy ${proxy.origin} (${message}); NO_PROXY=${host} goes around it`);
  }
}
