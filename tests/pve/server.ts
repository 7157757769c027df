import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { generate } from "selfsigned";
import { Cluster, type ConnectionSettings } from "../../provider/pve";
import { SkippingClock } from "../support/clock";

export const TOKEN_SECRET = "11111111-2222-3333-4444-555555555555";
export const TOKEN = `ops@pve!ci=${TOKEN_SECRET}`;

export interface Seen {
  method: string;
  path: string;
  params: URLSearchParams;
  body: string;
  headers: IncomingMessage["headers"];
}

/** Returns the reply's data, or a function that writes the reply itself. */
type Handler = (request: Seen) => unknown;

export const refuse = (status: number, message: string, errors?: object) => (response: ServerResponse) =>
  response.writeHead(status, message.split("\n")[0]).end(JSON.stringify({ data: null, message, errors }));
export const hangUp = (response: ServerResponse) => response.destroy();

/** Answers with each in turn, and then with the last for ever. */
export const inTurn =
  (...replies: unknown[]) =>
  () =>
    replies.length > 1 ? replies.shift() : replies[0];

export const upid = (type: string, id: string | number = 100, pid = 1) =>
  `UPID:pve1:${pid.toString(16).padStart(8, "0")}:00000001:60000000:${type}:${id}:ops@pve!ci:`;

export function makeCertificate({ address = "127.0.0.1", ca = undefined } = {}) {
  const altNames = [
    { type: 7 as const, ip: address },
    { type: 2 as const, value: "pve.test" },
  ];
  return generate([{ name: "commonName", value: "pve.test" }], {
    keyType: "ec",
    algorithm: "sha256",
    ca,
    extensions: [{ name: "subjectAltName", altNames }],
  });
}

let usualCertificate: ReturnType<typeof makeCertificate> | undefined;
const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

/** A scripted HTTPS server on loopback, for replies that PVE or the simulator would not give on demand. */
export async function serve(handler: Handler, certificate = (usualCertificate ??= makeCertificate())) {
  const { cert, private: key } = await certificate;
  const requests: Seen[] = [];
  const server = createServer({ cert, key }, async (incoming, response) => {
    const chunks = await incoming.toArray().catch(() => undefined);
    if (!chunks) return;
    const body = Buffer.concat(chunks).toString();
    const { pathname, search } = new URL(incoming.url, "https://pve.test");
    const path = decodeURIComponent(pathname).replace("/api2/json", "");
    const seen = { method: incoming.method, path, params: new URLSearchParams(search || body), body };
    requests.push({ ...seen, headers: incoming.headers });
    const reply = await handler(requests.at(-1));
    if (typeof reply === "function") return reply(response);
    response.setHeader("Content-Type", "application/json").end(JSON.stringify({ data: reply ?? null }));
  });
  const counts = { connections: 0 };
  server.on("connection", () => counts.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const stop = () => server.close().closeAllConnections();
  cleanUps.push(stop);
  const fingerprint = new X509Certificate(cert).fingerprint256;
  return { server, port, endpoint: `https://127.0.0.1:${port}`, cert, fingerprint, requests, counts, stop };
}

/** A scripted server is not asked for its quorum, unless the settings say so. */
export function connect(settings: ConnectionSettings, clock = new SkippingClock()) {
  const cluster = new Cluster({ withoutQuorum: true, ...settings }, clock);
  cleanUps.push(() => cluster.close());
  const controller = new AbortController();
  const statuses: string[] = [];
  const warnings: string[] = [];
  const pve = cluster.session({
    signal: controller.signal,
    status: (message) => statuses.push(message),
    warn: (message) => warnings.push(message),
  });
  return { pve, clock, statuses, warnings, abort: () => controller.abort(new Error("cancelled")) };
}

export async function scripted(handler: Handler, settings: Partial<ConnectionSettings> = {}) {
  const host = await serve(handler);
  const trusting = { endpoints: [host.endpoint], fingerprints: [host.fingerprint], apiToken: TOKEN };
  return { ...host, ...connect({ ...trusting, ...settings }) };
}

export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );
