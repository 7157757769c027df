import { EventEmitter, once } from "node:events";
import type { ClientRequest } from "node:http";
import * as net from "node:net";
import * as tls from "node:tls";
import { getProxyForUrl } from "proxy-from-env";
import type { Endpoint } from "./endpoint";

const CONNECT_TIMEOUT_MS = 10_000;

/** Completes a TLS handshake, whatever the certificate. The caller judges it before anything is sent. */
export async function openTls(endpoint: Endpoint, options: tls.ConnectionOptions = {}): Promise<tls.TLSSocket> {
  const { host, port } = endpoint;
  // The tunnel ends when its signal does, so that must not fire once it stands.
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), CONNECT_TIMEOUT_MS);
  const { signal } = deadline;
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
  } finally {
    clearTimeout(timer);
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
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  // The agent reports the proxy's answer to the request, of which there is none yet.
  const request = new EventEmitter();
  let answer: { statusCode: number; statusText: string } | undefined;
  request.once("proxyConnect", (response: typeof answer) => (answer = response));
  try {
    const agent = new HttpsProxyAgent(proxy, { signal });
    const socket = await agent.connect(request as ClientRequest, { host, port, secureEndpoint: false });
    if (answer?.statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`it answered ${answer?.statusCode} ${answer?.statusText}`);
  } catch (error) {
    const { message } = error as Error;
    throw new Error(`no tunnel through the proxy ${proxy.origin} (${message}); NO_PROXY=${host} goes around it`);
  }
}
