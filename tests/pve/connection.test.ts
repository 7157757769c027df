import { once } from "node:events";
import { createServer } from "node:http";
import { connect as connectTcp, type AddressInfo } from "node:net";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { generate } from "selfsigned";
import { ApiError, fetchCertificate, PveError, UnknownOutcomeError } from "../../provider/pve";
import {
  connect,
  failureOf,
  hangUp,
  inTurn,
  makeCertificate,
  refuse,
  scripted,
  serve,
  TOKEN,
  TOKEN_SECRET,
} from "./server";

const times = <T>(count: number, work: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => work(index)));

describe("TLS", () => {
  test("an unknown certificate gets nothing, and the error has the command that pins it", async () => {
    const { pve, requests, counts, fingerprint } = await scripted(() => 1, { fingerprints: [] });
    const errors = await times(10, () => failureOf(pve.get("/version")));
    expect(errors[9].message).toContain(`pulumi config set --path 'proxmox:fingerprints[0]' ${fingerprint}`);
    expect(requests).toEqual([]);
    expect(counts.connections).toBe(1);
  });

  test("a changed certificate says how to get past the configuration in state", async () => {
    const { pve, requests } = await scripted(() => 1, { fingerprints: ["ab".repeat(32)] });
    await expect(pve.get("/version")).rejects.toThrow(/not among the pinned.*reinstalled.*without --refresh/s);
    expect(requests).toEqual([]);
  });

  test("a pin in any spelling, a CA even with escaped line breaks, or insecure lets requests through", async () => {
    const { endpoint, fingerprint, cert } = await serve(() => "hello");
    for (const trust of [
      { fingerprints: [fingerprint.toLowerCase().replaceAll(":", "")] },
      { fingerprints: [`sha256 Fingerprint=${fingerprint}`] },
      { caCertificate: cert },
      { caCertificate: cert.replace(/\r?\n/g, "\\n") },
      { insecure: true },
    ]) {
      expect(await connect({ endpoints: [endpoint], apiToken: TOKEN, ...trust }).pve.get("/x")).toBe("hello");
    }
  });

  test("another CA does not vouch for the host, until its certificate is accepted for the run", async () => {
    const caCertificate = (await makeCertificate()).cert;
    const { pve, cert, clock } = await scripted(() => 1, { fingerprints: [], caCertificate });
    await expect(pve.get("/x")).rejects.toThrow("is not signed by caCertificate");
    pve.trustCertificate(cert);
    clock.advance(60_000);
    expect(await pve.get("/x")).toBe(1);
  });

  test("a CA vouches for the names that it issued a certificate for, and for no other", async () => {
    const authority = await generate([{ name: "commonName", value: "Cluster CA" }], {
      keyType: "ec",
      algorithm: "sha256",
      extensions: [{ name: "basicConstraints", cA: true }],
    });
    const ca = { key: authority.private, cert: authority.cert };
    async function clientOf(address: string) {
      const { endpoint } = await serve(() => "hello", makeCertificate({ address, ca }));
      return () => connect({ endpoints: [endpoint], apiToken: TOKEN, caCertificate: ca.cert }).pve;
    }
    expect(await (await clientOf("127.0.0.1"))().get("/x")).toBe("hello");

    const misnamed = await clientOf("192.0.2.10");
    const [stranger, expected] = [misnamed(), misnamed()];
    stranger.trustDomains(["other.test"]);
    await expect(stranger.get("/x")).rejects.toThrow("was not issued for the name 127.0.0.1");
    expected.trustDomains(["pve.test"]);
    expect(await expected.get("/x")).toBe("hello");
  });

  test("a trusted domain does not let a self-signed certificate in", async () => {
    const { pve } = await scripted(() => 1, { fingerprints: ["ab".repeat(32)] });
    pve.trustDomains(["pve.test"]);
    await expect(pve.get("/x")).rejects.toThrow("not among the pinned");
  });

  test("a certificate can be looked at without a login", async () => {
    const { endpoint, fingerprint } = await serve(() => 1);
    expect(await fetchCertificate(endpoint)).toMatchObject({ fingerprint, trusted: false, subject: "pve.test" });
  });
});

describe("a proxy", () => {
  async function throughProxy(login: string, trusted: boolean) {
    const host = await serve(() => "tunnelled");
    const proxy = createServer().on("connect", (request, socket) => {
      if (request.headers["proxy-authorization"] !== `Basic ${btoa("me:p@ssword")}`) {
        return socket.end("HTTP/1.1 407 Login\r\n\r\n");
      }
      const upstream = connectTcp(host.port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
      socket
        .on("error", () => upstream.destroy())
        .pipe(upstream.on("error", () => socket.destroy()))
        .pipe(socket);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const address = `http://${login}@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const env = jest.replaceProperty(process, "env", { https_proxy: address });
    const fingerprints = [trusted ? host.fingerprint : "00".repeat(32)];
    const { pve } = connect({ endpoints: ["pve.test"], apiToken: TOKEN, fingerprints });
    const result = await pve.get("/x").catch((error) => error.message);
    env.restore();
    proxy.close();
    return { result, requests: host.requests.length };
  }

  test("carries requests", async () => {
    expect(await throughProxy("me:p%40ssword", true)).toEqual({ result: "tunnelled", requests: 1 });
  });

  test("does not weaken the pin", async () => {
    expect(await throughProxy("me:p%40ssword", false)).toEqual({
      result: expect.stringMatching(/pinned/),
      requests: 0,
    });
  });

  test("that refuses is named without its password", async () => {
    const { result } = await throughProxy("me:wrong-password", true);
    expect(result).toMatch(/proxy http:\/\/127.0.0.1:\d+ \(it answered 407.*NO_PROXY=pve.test/);
    expect(result).not.toContain("wrong-password");
  });
});

describe("logging in", () => {
  const password = { apiToken: undefined, username: "ops@pve", password: "correct horse" };
  const ticket = (value: string, more = {}) => ({ ticket: value, CSRFPreventionToken: `csrf-${value}`, ...more });

  test("a wrong token costs one request for all callers", async () => {
    const { pve, requests } = await scripted(() => refuse(401, "Authentication failed!"));
    const errors = await times(20, () => failureOf(pve.get("/x")));
    expect(requests).toHaveLength(1);
    expect(errors[19].message).toMatch(/ops@pve!ci.*pulumi config set --secret proxmox:apiToken.*--run-program/s);
    expect(inspect(errors, { depth: 9, showHidden: true })).not.toContain(TOKEN_SECRET);
  });

  test("a wrong password is tried once, however many ask and when", async () => {
    const { pve, requests } = await scripted(() => refuse(401, "authentication failure"), password);
    await times(5, () => failureOf(pve.get("/x")));
    const error = await failureOf(pve.get("/x"));
    expect(requests).toHaveLength(1);
    expect(error.message).toContain("does not accept the login of ops@pve");
    expect(inspect(error, { depth: 9, showHidden: true })).not.toContain("correct horse");
  });

  test("callers share one ticket, which is renewed with itself before it expires", async () => {
    const tickets = inTurn(ticket("one"), ticket("two"));
    const { pve, requests, clock } = await scripted(({ path }) => path === "/access/ticket" && tickets(), password);
    await times(5, () => pve.post("/x"));
    clock.advance(90 * 60_000);
    await times(5, () => pve.post("/x"));
    const logins = requests.filter(({ path }) => path === "/access/ticket");
    expect(logins.map(({ params }) => params.get("password"))).toEqual(["correct horse", "one"]);
    expect(requests.at(-1).headers).toMatchObject({ cookie: "PVEAuthCookie=two", csrfpreventiontoken: "csrf-two" });
  });

  test("a write with an expired ticket is sent again after a new login", async () => {
    const { pve } = await scripted(inTurn(ticket("one"), refuse(401, "expired"), ticket("two"), "done"), password);
    expect(await pve.post("/x")).toBe("done");
  });

  test("a second factor answers the challenge, or is asked for", async () => {
    const replies = () => inTurn(ticket("challenge", { NeedTFA: 1 }), ticket("full"), "done");
    const { pve, requests } = await scripted(replies(), { ...password, otp: "123 456" });
    expect(await pve.get("/x")).toBe("done");
    expect(Object.fromEntries(requests[1].params)).toMatchObject({
      password: "totp:123456",
      "tfa-challenge": "challenge",
    });
    await expect((await scripted(replies(), password)).pve.get("/x")).rejects.toThrow("PROXMOX_VE_OTP");
  });

  test("extra headers travel with the login's own", async () => {
    const headers = { "CF-Access-Client-Id": "abc", cookie: "portal=1" };
    const { pve, requests } = await scripted(inTurn(ticket("one"), 1), { ...password, headers });
    await pve.get("/x");
    expect(requests[1].headers).toMatchObject({ "cf-access-client-id": "abc", cookie: "portal=1; PVEAuthCookie=one" });
  });
});

describe("connections", () => {
  test("are kept alive, and at most 16 requests are in flight", async () => {
    const { pve, counts } = await scripted(() => 1);
    await times(100, () => pve.get("/x"));
    await times(100, () => pve.get("/x"));
    expect(counts.connections).toBeGreaterThan(1);
    expect(counts.connections).toBeLessThanOrEqual(16);
  });

  test("are closed by us before PVE's idle limit, but not while a reply is slow", async () => {
    const slow = await scripted(() => new Promise((resolve) => setTimeout(resolve, 3500, "late")));
    const idle = await scripted(() => 1);
    idle.server.keepAliveTimeout = 0;
    const connected = once(idle.server, "secureConnection");
    await idle.pve.get("/x");
    const [socket] = await connected;
    const [reply] = await Promise.all([slow.pve.post("/x"), once(socket, "close")]);
    expect(reply).toBe("late");
  });

  test("a host that was never reachable fails at once", async () => {
    const { pve, stop, statuses, endpoint } = await scripted(() => 1);
    stop();
    await expect(pve.get("/x")).rejects.toThrow(new RegExp(`Cannot reach ${endpoint}: .*ECONNREFUSED`));
    expect(statuses).toEqual([]);
  });

  test("a host that goes away is waited for, once for all callers", async () => {
    const { pve, stop, statuses, clock } = await scripted(() => 1);
    await pve.get("/x");
    stop();
    const start = clock.now();
    for (let i = 0; i < 3; i++) await expect(pve.get("/x")).rejects.toThrow("Cannot reach");
    expect(statuses).toContain("PVE is unreachable; trying again");
    expect(clock.now() - start).toBeGreaterThanOrEqual(120_000);
    expect(clock.now() - start).toBeLessThan(140_000);
  });

  test.each([refuse(595, "Connection refused"), refuse(500, "cfs-lock 'file-user_cfg' error: no quorum!")])(
    "a fallback takes over from a node that answers but cannot act (%#)",
    async (refusal) => {
      const endpoints = [(await serve(() => refusal)).endpoint, (await serve(() => "second")).endpoint];
      expect(await connect({ endpoints, apiToken: TOKEN, insecure: true }).pve.post("/pools")).toBe("second");
    },
  );

  test("a fallback takes over even a write, with one warning", async () => {
    const [first, second] = [await serve(() => "first"), await serve(() => "second")];
    first.stop();
    const { pve, warnings } = connect({
      endpoints: [first.endpoint, second.endpoint],
      apiToken: TOKEN,
      insecure: true,
    });
    expect(await times(3, () => pve.post("/x"))).toEqual(["second", "second", "second"]);
    expect(warnings).toEqual([expect.stringContaining(`Using ${second.endpoint} instead of ${first.endpoint}`)]);
  });
});

describe("a lost reply", () => {
  const cutOff = (response) =>
    response.writeHead(200, { "Content-Length": 99 }).write('{"da', () => response.destroy());
  const halfJson = (response) => response.writeHead(200, { "Content-Type": "application/json" }).end('{"data":[1,');
  const losses = Object.entries({ hangUp, cutOff, halfJson, 596: refuse(596, "timeout"), 502: refuse(502, "Gateway") });

  test.each(losses)("(%s) is overcome for reads and repeatable writes", async (_, loss) => {
    const { pve, statuses } = await scripted(inTurn(loss, "read", loss, "written"));
    expect(await pve.get("/x")).toBe("read");
    expect(await pve.put("/x", {}, { repeatable: true })).toBe("written");
    expect(statuses[0]).toMatch(/did not answer.*trying again/);
  });

  test.each(losses)("(%s) never repeats another write", async (_, loss) => {
    const { pve, requests } = await scripted(() => loss);
    const error = await failureOf(pve.post("/x", { password: "hunter2-hunter2" }));
    expect(error).toBeInstanceOf(UnknownOutcomeError);
    expect(requests).toHaveLength(1);
    expect(inspect(error, { depth: 9, showHidden: true })).not.toMatch(new RegExp(`hunter2|${TOKEN_SECRET}`));
  });

  test("is not caused by an abort: a write under way still tells its result", async () => {
    const { pve, abort, requests } = await scripted(() => (abort(), "made"));
    expect(await pve.post("/x")).toBe("made");
    await expect(pve.post("/x")).rejects.toThrow("cancelled");
    expect(requests).toHaveLength(1);
  });
});

describe("replies", () => {
  const raw = (status: number, headers: object, body?: string | Buffer) => () => (response) =>
    response.writeHead(status, headers).end(body);

  test("that are empty keep their status, though they are labelled as compressed", async () => {
    const { pve } = await scripted(raw(403, { "Content-Encoding": "gzip", "Content-Length": "0" }, ""));
    expect(await failureOf(pve.get("/x"))).toMatchObject({ status: 403 });
  });

  test.each(["gzip", "GZIP", "x-gzip"])("are asked for and read compressed, as %s", async (encoding) => {
    const { pve, requests } = await scripted(raw(200, { "Content-Encoding": encoding }, gzipSync('{"data":"é☃"}')));
    expect(await pve.get("/x")).toBe("é☃");
    expect(requests[0].headers["accept-encoding"]).toBe("gzip");
  });

  test.each([
    [raw(200, { "Content-Type": "text/html" }, "<html><title>Sign in</title>"), /web page titled "Sign in" \(200\)/],
    [raw(404, {}, "<h1>Not found</h1>"), /web page \(404\) instead of PVE's API/],
    [raw(302, { Location: "https://sso.example.com/login?key=1" }), /redirect to https:\/\/sso.example.com\/login \(/],
    [raw(200, {}, "[1]"), /not JSON with a data field/],
    [raw(200, {}, "pong"), /not JSON with a data field/],
  ])("that are not PVE's give a clear error, never a missing object (%#)", async (reply, message) => {
    const error = await failureOf((await scripted(reply)).pve.getIfExists("/pools/x"));
    expect(error).toBeInstanceOf(PveError);
    expect(error.message).toMatch(message);
  });

  test("and requests have a size limit", async () => {
    const { pve, requests } = await scripted(
      raw(200, { "Content-Encoding": "gzip" }, gzipSync(Buffer.alloc(65 << 20))),
    );
    await expect(pve.put("/x", { text: "x".repeat(600_000) })).rejects.toThrow("PVE takes 512 KiB");
    expect(requests).toEqual([]);
    await expect(pve.get("/x")).rejects.toThrow("over the limit of 64 MiB");
  });

  test("that quote a secret lose it, and keep PVE's whole text", async () => {
    const errors = { cipassword: "bad value 'hunter2-hunter2'\n" };
    const { pve } = await scripted(() => refuse(400, "first line\nsecond line\n", errors));
    const error = await failureOf(pve.put("/x", { cipassword: "hunter2-hunter2" }));
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ reason: "first line\nsecond line", errors: { cipassword: "bad value '[secret]'" } });
    expect(inspect(error, { depth: 9, showHidden: true })).not.toContain("hunter2");
  });
});
