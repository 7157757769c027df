import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { exchange } from "../support/raw-api";
import { useSimulator } from "../support/simulator";

const sim = useSimulator({ nodes: 2 });
const createPool = (poolid = "web") => sim().api.send("POST", "/pools", { poolid });
const pools = async () => (await sim().api.get("/pools")).map(({ poolid }) => poolid);

test.each([
  ["lost-before", []],
  ["lost-after", ["web"]],
] as const)("%s drops the connection and leaves the pools %j", async (kind, left) => {
  sim().faults.inject({ kind });
  await expect(createPool()).rejects.toThrow("socket hang up");
  expect(await pools()).toEqual(left);
});

test.each([
  ["595", []],
  ["596", ["web"]],
] as const)("%s has no body and leaves the pools %j", async (kind, left) => {
  sim().faults.inject({ kind });
  expect(await createPool()).toMatchObject({ status: Number(kind), text: "" });
  expect(await pools()).toEqual(left);
});

test("a fault hits only the chosen ones of the requests that match", async () => {
  const fault = sim().faults.inject({ kind: "595", match: /^POST \/pools/, at: 2, times: 2 });
  for (const name of ["a", "b", "c", "d"]) await createPool(name).then(pools);
  expect(await pools()).toEqual(["a", "d"]);
  expect(fault).toMatchObject({ seen: 4, struck: 2 });
});

test("a lock timeout costs ten seconds, and spares a request that takes no lock", async () => {
  const fault = sim().faults.inject({ kind: "lock-timeout", times: 2 });
  const start = sim().clock.now();
  await pools();
  expect((await createPool()).reason).toBe(
    "create pool failed: cfs-lock 'file-user_cfg' error: got lock request timeout",
  );
  expect([fault.struck, sim().clock.now() - start]).toEqual([1, 10_000]);
});

test("a failed task cleans up after itself", async () => {
  sim().faults.inject({ kind: "failed-task" });
  await expect(sim().api.post("/nodes/pve1/qemu", { vmid: 100, scsi0: "data:1" })).rejects.toThrow(
    /task failed: .*Input\/output error/,
  );
  expect(await sim().api.get("/nodes/pve1/qemu")).toEqual([]);
  expect(await sim().api.get("/nodes/pve1/storage/data/content")).toEqual([]);
});

test("expired tickets are refused, and tokens are not", async () => {
  const session = await sim().api.login("root@pam", sim().password);
  sim().faults.inject({ kind: "expired-ticket" });
  await expect(session.get("/version")).rejects.toThrow("401");
  await expect(sim().api.withToken(sim().apiToken).get("/version")).resolves.toBeDefined();
});

test("an offline node answers neither through another nor by itself, until it is back", async () => {
  const direct = () => exchange(`${sim().endpoints.pve2}/api2/json/access/domains`, "GET", {});
  sim().faults.inject({ kind: "node-offline", forMs: 60_000 });
  expect((await sim().api.send("GET", "/nodes/pve2/status")).status).toBe(595);
  expect(await sim().api.get("/nodes")).toMatchObject([{ status: "online" }, { status: "offline" }]);
  await expect(direct()).rejects.toThrow("socket hang up");
  sim().clock.advance(60_000);
  expect((await direct()).status).toBe(200);
});

test("without quorum, reads work and writes do not", async () => {
  sim().faults.inject({ kind: "no-quorum" });
  expect((await createPool()).reason).toContain("no quorum!");
  expect((await sim().api.send("POST", "/nodes/pve1/qemu", { vmid: 100 })).reason).toBe(
    "cluster not ready - no quorum?",
  );
  expect((await sim().api.get("/cluster/status"))[0]).toMatchObject({ quorate: 0 });
  sim().faults.clear();
  expect((await createPool()).status).toBe(200);
});

test("a reinstall keeps the address, and brings a new token and certificate", async () => {
  const { endpoint, apiToken, fingerprint } = sim();
  await createPool();
  await sim().reinstall();
  const socket = connect({ host: "127.0.0.1", port: Number(new URL(endpoint).port), ca: sim().caCertificate });
  await once(socket, "secureConnect");
  expect(new X509Certificate(socket.getPeerCertificate().raw).fingerprint256).toBe(sim().fingerprint);
  socket.destroy();
  expect(sim().fingerprint).not.toBe(fingerprint);
  await expect(sim().api.withToken(apiToken).get("/version")).rejects.toThrow("401");
  expect(await sim().api.withToken(sim().apiToken).get("/pools")).toEqual([]);
});
