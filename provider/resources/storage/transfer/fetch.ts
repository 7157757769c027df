import { Agent } from "node:https";
import type { Readable } from "node:stream";
import type { Operation } from "../../../pve/api";
import { type Payload, progressOf, spool } from "./payload";

const IDLE_TIMEOUT_MS = 120_000;

/** Only the server and the file's name, as the rest of a URL may be a secret. */
export function shownUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/^\/.*\//, "/…/");
}

/** Downloads to this machine. It follows redirects and honours the proxy variables. */
export async function fetchToFile(
  { signal, status }: Operation,
  url: string,
  path: string,
  verifyCertificates = true,
): Promise<Payload> {
  const { default: axios } = await import("axios");
  try {
    const response = await axios.get<Readable>(url, {
      signal,
      responseType: "stream",
      decompress: false,
      headers: { "Accept-Encoding": "identity" },
      httpsAgent: new Agent({ rejectUnauthorized: verifyCertificates }),
      timeout: IDLE_TIMEOUT_MS,
      validateStatus: null,
    });
    try {
      if (response.status !== 200) throw new Error(`the server answered ${response.status} ${response.statusText}`);
      return await spool(response.data, path, signal, progressOf(status, `downloading ${shownUrl(url)}`));
    } finally {
      response.data.destroy();
    }
  } catch (error) {
    signal.throwIfAborted();
    const { message, code } = error as NodeJS.ErrnoException;
    const cause = message === "aborted" ? "the connection broke off" : message || code;
    // No cause is attached, as it holds the whole URL.
    throw new Error(
      `Cannot download ${shownUrl(url)}: ${cause}. Check the URL, and that the machine that runs Pulumi can reach it.`,
    );
  }
}
