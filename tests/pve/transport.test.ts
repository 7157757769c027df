import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { parseEndpoint } from "../../provider/pve";
import { Transport } from "../../provider/pve/transport";
import { Trust } from "../../provider/pve/trust";
import { serve } from "./server";

async function exchange(handler, request, silenceMs: number) {
  const { endpoint } = await serve(handler);
  const transport = new Transport(parseEndpoint(endpoint), new Trust({ endpoints: [], insecure: true }), silenceMs);
  return transport.exchange(request, {}, new AbortController().signal).finally(() => transport.close());
}

test.each([
  ["no reply", () => undefined],
  ["a reply that stalls", (response) => response.writeHead(200).write("{")],
])("%s ends in a lost reply", async (_, reply) => {
  await expect(exchange(() => reply, { method: "GET", path: "/x" }, 200)).rejects.toThrow("silence for 0.2 s");
});

test("an upload may take longer than the limit on silence, as long as it moves", async () => {
  async function* trickle() {
    for (let sent = 0; sent < 25; sent++) yield await setTimeout(100, "x");
  }
  const upload = { fields: {}, fileName: "a.iso", size: 25, open: () => Readable.from(trickle()), onProgress() {} };
  const reply = await exchange(
    ({ body }) => body.includes("x".repeat(25)),
    { method: "POST", path: "/x", upload },
    2000,
  );
  expect(reply.text).toBe('{"data":true}');
});

test("an empty file can be uploaded", async () => {
  const upload = { fields: {}, fileName: "a.iso", size: 0, open: () => Readable.from([]), onProgress() {} };
  const isWhole = ({ body, headers }) =>
    body.includes('filename="a.iso"') && body.length === +headers["content-length"];
  expect((await exchange(isWhole, { method: "POST", path: "/x", upload }, 2000)).text).toBe('{"data":true}');
});
