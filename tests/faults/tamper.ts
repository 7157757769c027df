import type { Request } from "../../provider/pve/request";
import { type Reply, Transport } from "../../provider/pve/transport";

type Between = (request: Request, pass: () => Promise<Reply>, headers: Record<string, string>) => Promise<Reply>;

const { exchange } = Transport.prototype;
afterEach(() => jest.restoreAllMocks());

/** Stands between the provider and the simulator, as a reverse proxy would, until the test ends. */
export function tamper(between: Between) {
  jest.spyOn(Transport.prototype, "exchange").mockImplementation(function (request, headers, signal) {
    return between(request, () => exchange.call(this, request, headers, signal), headers);
  });
}
