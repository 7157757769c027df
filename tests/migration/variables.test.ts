// The variables of bpg/terraform-provider-proxmox that have no key in our configuration.
import { once } from "node:events";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import { withScratchFolder } from "../../provider/resources/storage/transfer/payload";
import { resolveSettings } from "../../provider/settings";
import { connectToNode } from "../../provider/ssh/connection";
import { makeCertificate, connect as session } from "../pve/server";
import { useSimulator } from "../support/simulator";

const simulator = useSimulator();

function settingsOf(variables, config = {}) {
  const { endpoint, fingerprint } = simulator();
  return resolveSettings(config, { PROXMOX_VE_ENDPOINT: endpoint, PROXMOX_VE_FINGERPRINTS: fingerprint, ...variables });
}
const pveWith = (variables) => session(settingsOf(variables).settings).pve;

async function ticketVariables() {
  const { username, password, api } = simulator();
  const { ticket, CSRFPreventionToken } = await api.post("/access/ticket", { username, password });
  return { PROXMOX_VE_AUTH_TICKET: ticket, PROXMOX_VE_CSRF_PREVENTION_TOKEN: CSRFPreventionToken };
}

test("a ticket logs in for reads and writes, unless the configuration has a login", async () => {
  const variables = await ticketVariables();
  const pve = pveWith(variables);
  await pve.post("/pools", { poolid: "a" });
  expect([pve.principal, await pve.get("/pools")]).toMatchObject(["root@pam", [{ poolid: "a" }]]);
  expect(settingsOf(variables, { username: "ann@pve", password: "p" }).settings.authTicket).toBeUndefined();
});

test("a ticket that PVE refuses is named, and not shown", async () => {
  const pve = pveWith({ ...(await ticketVariables()), PROXMOX_VE_AUTH_TICKET: "PVE:root@pam:6000000A::c3RhbGU=" });
  const { message } = await pve.get("/pools").catch((error) => error);
  expect(message).toContain("Put a new one in PROXMOX_VE_AUTH_TICKET");
  expect(message).not.toContain("c3RhbGU");
});

test.each([
  [{ PROXMOX_VE_AUTH_TICKET: "PVE:root@pam:6000000A::c2ln" }, "needs the PROXMOX_VE_CSRF_PREVENTION_TOKEN"],
  [{ PROXMOX_VE_AUTH_TICKET: "c2ln", PROXMOX_VE_CSRF_PREVENTION_TOKEN: "a:b" }, "starts with PVE:USER@REALM:"],
  [{ PM_VE_API_TOKEN: "a@pve!b=c", PM_VE_MIN_TLS: "1.4" }, "PROXMOX_VE_MIN_TLS must be"],
])("%j is refused", (variables, message) => {
  expect(settingsOf(variables).problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test("a server below the least TLS version gets no request", async () => {
  let requests = 0;
  const { cert, private: key } = await makeCertificate();
  const options = { cert, key, maxVersion: "TLSv1.2" } as const;
  const server = createHttpsServer(
    options,
    (_, reply) => (requests++, reply.writeHead(403, { connection: "close" }).end()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const read = (PROXMOX_VE_MIN_TLS) =>
    pveWith({
      PROXMOX_VE_ENDPOINT: `https://127.0.0.1:${server.address().port}`,
      PROXMOX_VE_API_TOKEN: "a@pve!b=c",
      PROXMOX_VE_INSECURE: "true",
      PROXMOX_VE_MIN_TLS,
    })
      .get("/version")
      .catch(({ message }) => message);
  expect([await read("1.3"), requests]).toEqual([expect.stringContaining("protocol version"), 0]);
  expect(await read("1.2")).toContain("403");
  server.close();
});

test("SSH goes through the SOCKS5 proxy, with its login", async () => {
  const node = createServer((socket) => socket.once("data", (data) => (heard.push(data), socket.destroy())));
  const heard = [];
  const proxy = createServer(async (socket) => {
    for (const answer of [
      [5, 2],
      [1, 0],
      [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
    ]) {
      heard.push(...(await once(socket, "data")));
      socket.write(Buffer.from(answer));
    }
    socket.pipe(connect(node.address().port, "127.0.0.1")).pipe(socket);
  });
  for (const server of [node, proxy]) await once(server.listen(0, "127.0.0.1"), "listening");
  const { ssh } = settingsOf({
    PROXMOX_VE_SSH_PASSWORD: "p",
    PROXMOX_VE_SSH_SOCKS5_SERVER: `127.0.0.1:${proxy.address().port}`,
    PROXMOX_VE_SSH_SOCKS5_USERNAME: "ann",
    PROXMOX_VE_SSH_SOCKS5_PASSWORD: "sesame",
  }).settings;
  const dial = () => connectToNode(ssh, "pve1", { host: "localhost", port: 1 }, new AbortController().signal);
  await expect(dial()).rejects.toThrow("Cannot reach pve1");
  expect(heard.join()).toMatch(/ann.sesame.*localhost.*SSH-2\.0/s);
  for (const server of [node, proxy]) server.close();
  await expect(dial()).rejects.toThrow("no tunnel through PROXMOX_VE_SSH_SOCKS5_SERVER");
});

test("downloads are kept in PROXMOX_VE_TMPDIR", async () => {
  await withScratchFolder(async (chosen) => {
    expect(dirname(chosen)).toBe(tmpdir());
    const env = jest.replaceProperty(process, "env", { PROXMOX_VE_TMPDIR: chosen });
    expect(await withScratchFolder(async (folder) => dirname(folder))).toBe(chosen);
    env.restore();
  });
});
