import { encodeForm, exchange } from "../support/raw-api";
import { useSimulator } from "../support/simulator";

const sim = useSimulator({ nodes: 2, profile: { writeMs: 1000 } });
const login = (params: Record<string, string>) =>
  exchange(`${sim().endpoint}/api2/json/access/ticket`, "POST", {}, encodeForm({ username: "root@pam", ...params }));
const statusWith = async (ticket: string) =>
  (await exchange(`${sim().endpoint}/api2/json/version`, "GET", { Cookie: `PVEAuthCookie=${ticket}` })).status;

test("a ticket lasts two hours, and renews itself within them", async () => {
  const { ticket } = (await login({ password: sim().password })).body.data;
  sim().clock.advance(3_600_000);
  const renewed = (await login({ password: ticket })).body.data.ticket;
  sim().clock.advance(3_600_000);
  expect([await statusWith(ticket), await statusWith(renewed)]).toEqual([401, 200]);
});

test("a second factor makes the first ticket good only for the challenge", async () => {
  sim().requireSecondFactor("root@pam", "123456");
  const { ticket, NeedTFA } = (await login({ password: sim().password })).body.data;
  expect([NeedTFA, await statusWith(ticket)]).toEqual([1, 401]);
  expect((await login({ "tfa-challenge": ticket, password: "totp:000000" })).status).toBe(401);
  expect(await statusWith((await login({ "tfa-challenge": ticket, password: "totp:123456" })).body.data.ticket)).toBe(
    200,
  );
});

test("three writes that wait for a lock hold up a fourth, and no read", async () => {
  const { cluster, api, clock } = sim();
  jest
    .spyOn(clock, "sleep")
    .mockImplementation(
      (ms, signal) => new Promise((wake) => (ms < 10_000 ? wake() : signal.addEventListener("abort", () => wake()))),
    );
  await cluster.locks.cfs("file-user_cfg", async () => {
    for (const poolid of ["a", "b", "c"]) void api.post("/pools", { poolid });
    while (sim().requests.length < 3) await new Promise(setImmediate);
    void login({ password: sim().password });
    while (sim().requests.length < 4) await new Promise(setImmediate);
    await api.get("/version");
    expect(sim().requests.map(({ status }) => status)).toEqual([undefined, undefined, undefined, undefined, 200]);
  });
  await api.post("/pools", { poolid: "d" });
  expect(await api.get("/pools")).toHaveLength(4);
});

test("shared claims on a lock overlap, and an exclusive one times out behind them", async () => {
  const { locks } = sim().cluster;
  const release = await Promise.all([1, 2].map(() => locks.acquireFlock("pve1", "/lock", { shared: true })));
  await expect(locks.flock("pve1", "/lock", {}, () => "held")).rejects.toThrow("can't lock file '/lock' - got timeout");
  const waiting = locks.flock("pve1", "/lock", {}, () => "held");
  release.forEach((unlock) => unlock());
  expect(await waiting).toBe("held");
});

test("a task is known only on its node, and its log comes in pages", async () => {
  const task = sim().cluster.tasks.start({ node: "pve2", type: "job", id: 100, user: "root@pam" }, async (running) => {
    await running.progress("job", 1000, (fraction) => `${Math.round(fraction * 100)}%`);
    running.warn("mind this");
  });
  expect(await task.done).toBe("WARNINGS: 1");
  const path = `tasks/${encodeURIComponent(task.upid)}`;
  await expect(sim().api.get(`/nodes/pve1/${path}/status`)).rejects.toThrow("no such task");
  expect((await sim().api.send("GET", `/nodes/pve2/${path}/log`, { start: 10, limit: 2 })).body).toEqual({
    data: [
      { n: 11, t: "100%" },
      { n: 12, t: "WARN: mind this" },
    ],
    total: 13,
  });
});

test("deeper ACL entries replace inherited ones, a user's own beat its group's, and NoAccess beats all", async () => {
  const { api } = sim();
  await api.post("/access/groups", { groupid: "ops" });
  await api.post("/access/users", { userid: "ann@pve", groups: "ops" });
  await api.put("/access/acl", { path: "/", roles: "PVEVMAdmin", groups: "ops" });
  await api.put("/access/acl", { path: "/vms/100", roles: "PVEPoolAdmin", groups: "ops" });
  await api.put("/access/acl", { path: "/vms/100", roles: "PVETemplateUser", users: "ann@pve" });
  await api.put("/access/acl", { path: "/vms/101", roles: "NoAccess,PVEVMAdmin", users: "ann@pve" });
  const on = async (path: string) =>
    Object.keys((await api.get("/access/permissions", { userid: "ann@pve", path }))[path]);
  expect(await on("/vms/100")).toEqual(["VM.Clone", "VM.Audit"]);
  expect(await on("/vms/101")).toEqual([]);
  expect(await on("/vms/102")).toContain("VM.Allocate");
});
