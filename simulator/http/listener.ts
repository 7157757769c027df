import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import type { KeyPair } from "../core";
import type { Frontend } from "./frontend";

export interface Listener {
  endpoint: string;
  dropConnections(): void;
  close(): Promise<void>;
}

const LIMITS = { keepAliveTimeout: 5000, maxHeaderSize: 8192, requestTimeout: 0 };
const REQUESTS_PER_CONNECTION = 100;

/** Serves one node on a loopback port. */
export async function listen(frontend: Frontend, node: string, port: number): Promise<Listener> {
  const current = (): KeyPair => frontend.cluster.node(node).customCertificate ?? frontend.cluster.certificate;
  const sockets = new Set<Socket>();
  let served = current();
  const server = createServer({ key: served.key, cert: served.cert, ...LIMITS }, (request, response) => {
    void frontend.serve(node, request, response);
  });
  server.maxRequestsPerSocket = REQUESTS_PER_CONNECTION;
  // PVE gives no reply to a request that it cannot read.
  server.on("clientError", (_error, socket) => socket.destroy());
  server.prependListener("connection", (socket: Socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    if (served === current()) return;
    served = current();
    server.setSecureContext({ key: served.key, cert: served.cert });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");

  const dropConnections = (): void => sockets.forEach((socket) => socket.destroy());
  return {
    endpoint: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    dropConnections,
    close: async () => {
      const closed = new Promise((resolve) => server.close(resolve));
      dropConnections();
      await closed;
    },
  };
}
