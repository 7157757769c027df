import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { failure } from "../core";

export interface WebRequest {
  method: "GET" | "HEAD";
  verifyCertificates: boolean;
  signal?: AbortSignal;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const MAX_REDIRECTS = 20;

function send(url: URL, { method, verifyCertificates, signal }: WebRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { method, signal, agent: false, rejectUnauthorized: verifyCertificates };
    (url.protocol === "https:" ? https : http).request(url, options, resolve).on("error", reject).end();
  });
}

/** The simulator's whole internet. Other hosts are refused before any lookup, also after a redirect. */
export async function fetchFromLoopback(address: string, request: WebRequest): Promise<IncomingMessage> {
  let url = new URL(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!LOOPBACK.test(url.hostname))
      throw failure(`the simulator fetches from loopback only, not from '${url.hostname}'`);
    const response = await send(url, request);
    const { statusCode = 0, headers } = response;
    if (statusCode < 300 || statusCode > 399 || !headers.location) return response;
    response.destroy();
    url = new URL(headers.location, url);
  }
  throw failure(`${MAX_REDIRECTS} redirections exceeded.`);
}
