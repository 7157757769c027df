import { ServerCredentials } from "@grpc/grpc-js";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { EngineHost } from "./host";
import type { Host, ResourceProvider } from "./protocol";
import { providerServer } from "./server";

export interface AttachedProviders {
  /** For `PULUMI_DEBUG_PROVIDERS`. */
  port: number;
  close(): void;
}

/**
 * Serves providers in this process, to an engine that attaches to them instead of starting the plugin. The engine
 * opens a connection for each provider of the program.
 */
export async function serveAttached(
  version: string,
  create: (host: Host) => ResourceProvider & { close(): void },
): Promise<AttachedProviders> {
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true }, (socket) => {
    const host = new EngineHost(undefined);
    const provider = create(host);
    const server = providerServer(version, provider, host);
    sockets.add(socket);
    socket.once("close", () => {
      sockets.delete(socket);
      provider.cancel();
      provider.close();
      server.forceShutdown();
    });
    server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection(socket);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return {
    port: (listener.address() as AddressInfo).port,
    close() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
