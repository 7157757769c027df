import { useSimulator } from "../support/simulator";
import { declare, ref, secret, Stack } from "../support/stack";
import { tokenWith } from "./logins";

const sim = useSimulator();
const stack = (config = {}) => new Stack(sim(), config);
const ann = (inputs = {}) => ({ "ann@pve": declare("access:User", inputs) });
const deploy = (inputs = {}) => ({
  ...ann(),
  deploy: declare("access:Token", { user: ref("ann@pve", "name"), ...inputs }),
});

describe("a preview refuses", () => {
  const grant = { path: "/", role: "PVEAuditor" };
  test.each([
    [
      "Role",
      { privileges: ["VM.Audit", "VM.Monitor"] },
      /privileges\[1\] is VM\.Monitor, which PVE 9 no longer has\. Use VM\.GuestAgent\.Audit .* Sys\.Audit/,
    ],
    ["Role", { privileges: ["vm.audit", "VM.Alocate"] }, /Did you mean VM\.Audit\?[^]*Did you mean VM\.Allocate\?/],
    ["Role", { privileges: ["VM.Audit,VM.Clone"] }, /several items/],
    ["Role", { name: "pveOps" }, /must not start with "pve"/],
    ["Role", { name: "Administrator" }, /one of PVE's own roles/],
    ["Group", { name: "dev team" }, /name must be a name of letters/],
    ["Group", { comment: "0" }, /which PVE drops/],
    ...["ann", "josé@pve", "a b@pve", "a/b@pve", "a,b@pve", "a:b@pve"].map((name) => [
      "User",
      { name },
      /name must be a user with its realm/,
    ]),
    ["User", { name: "ann@pve", password: "tiny" }, /password must be 8 to 64 characters long$/m],
    ["User", { name: "ann@corp", password: "long enough" }, /its realm checks passwords elsewhere/],
    ...["2030-02-30", "2030-01-31T18:00", "31.1.2030", "1960-01-01"].map((expires) => [
      "User",
      { name: "ann@pve", expires },
      /expires must be a day/,
    ]),
    ["Acl", grant, /user or group or token must be given/],
    ["Acl", { ...grant, user: "ann@pve", group: "ops" }, /group cannot stand beside user/],
    ["Acl", { ...grant, user: "root@pam" }, /PVE drops such entries/],
    ["Acl", { ...grant, path: "/vm/100", group: "ops" }, /path must be "\/", or a path under/],
    ["Acl", { ...grant, path: "", group: "ops" }, /path /],
    ["Acl", { ...grant, token: "deploy" }, /token must be a token's full id/],
  ])("%s %j", async (type, inputs, message) => {
    await expect(stack().preview({ thing: declare(`access:${type}`, inputs) })).rejects.toThrow(message);
  });
});

describe("on PVE 8", () => {
  const old = useSimulator({ pve: 8 });
  test("a role may hold VM.Monitor, and not its successors", async () => {
    const role = (privilege: string) => ({ Agent: declare("access:Role", { privileges: [privilege] }) });
    await expect(new Stack(old()).preview(role("VM.GuestAgent.Audit"))).rejects.toThrow(
      "came with PVE 9. Use VM.Monitor on PVE 8",
    );
    await new Stack(old()).up(role("VM.Monitor"));
    expect(await old().api.get("/access/roles/Agent")).toEqual({ "VM.Monitor": 1 });
  });
});

test("privileges in another order are no change", async () => {
  const pulumi = stack();
  await pulumi.up({ Ops: declare("access:Role", { privileges: ["VM.Audit", "Sys.Audit"] }) });
  expect(
    (await pulumi.preview({ Ops: declare("access:Role", { privileges: ["Sys.Audit", "VM.Audit"] }) })).steps,
  ).toEqual({});
});

describe("a token's secret", () => {
  test("survives an update and a refresh, and is never in plain state", async () => {
    const pulumi = stack();
    await pulumi.up(deploy());
    const { value, apiToken } = pulumi.outputs("deploy");
    const { preview } = await pulumi.up(deploy({ comment: "CI" }));
    await pulumi.refresh();
    expect([preview.outputs("deploy").value, pulumi.outputs("deploy").value, apiToken]).toEqual([
      value,
      value,
      `ann@pve!deploy=${value}`,
    ]);
    expect(pulumi.plainState()).not.toContain(value);
    await sim().api.withToken(apiToken).get("/version");
  });

  test("is a working one even if the reply that held the first was lost", async () => {
    const fault = sim().faults.inject({ kind: "lost-after", match: /^POST .*\/token\// });
    const pulumi = stack();
    await pulumi.up(deploy());
    expect(fault.struck).toBe(1);
    await sim().api.withToken(pulumi.outputs("deploy").apiToken).get("/version");
  });

  test("changes with `rotation`, and the token keeps its rights", async () => {
    const program = (rotation: string) => ({
      ...deploy({ rotation }),
      acl: declare("access:Acl", { path: "/", role: "PVEAuditor", token: ref("deploy", "fullId") }),
    });
    const pulumi = stack();
    await pulumi.up(program("spring"));
    const before = pulumi.outputs("deploy").apiToken;
    await pulumi.up(program("autumn"));
    await expect(sim().api.withToken(before).get("/version")).rejects.toThrow("401");
    await sim().api.withToken(pulumi.outputs("deploy").apiToken).get("/version");
    expect(await sim().api.get("/access/acl")).toMatchObject([{ ugid: "ann@pve!deploy" }]);
  });
});

test("a token whose user was deleted by hand is gone, though PVE answers 403", async () => {
  const pulumi = stack();
  await pulumi.up(deploy());
  await sim().api.delete("/access/users/ann@pve");
  expect((await pulumi.fork().refresh()).steps).toEqual({ "ann@pve": { op: "delete" }, deploy: { op: "delete" } });
  await pulumi.destroy();
  expect(pulumi.state).toEqual({});
});

describe("a password", () => {
  test("can be set under a token, even if the reply is lost, but a change is refused in preview", async () => {
    sim().faults.inject({ kind: "lost-after", match: /^POST \/access\/users/ });
    const pulumi = stack();
    await pulumi.up(ann({ password: "first password" }));
    expect(pulumi.plainState()).not.toContain("first password");
    await expect(pulumi.preview(ann({ password: secret("second password") }))).rejects.toThrow(
      /password cannot be changed with a token.*pveum passwd/,
    );
    await pulumi.up(ann());
    await sim().api.login("ann@pve", "first password");
  });

  test("is changed by an administrator other than root, who confirms it with their own", async () => {
    await tokenWith(sim(), { "/access": ["User.Modify", "Realm.AllocateUser"] });
    const pulumi = stack({ apiToken: undefined, username: "ci@pve", password: "ci password" });
    await pulumi.up(ann({ password: "first password" }));
    await pulumi.up(ann({ password: "second password" }));
    await sim().api.login("ann@pve", "second password");
  });
});

test("destroying an imported root@pam leaves it and its tokens alone", async () => {
  const pulumi = stack();
  await pulumi.import("access:User", "root", "root@pam");
  expect((await pulumi.destroy()).warnings.join()).toContain("root@pam cannot be deleted");
  expect(await sim().api.get("/access/users/root@pam")).toMatchObject({
    email: "root@lab.test",
    tokens: { pulumi: {} },
  });
});

describe("an Acl", () => {
  const program = {
    ...ann(),
    acl: declare("access:Acl", { path: "/vms", role: "PVEAuditor", user: ref("ann@pve", "name") }),
  };

  test("leaves the other entries of its path, role and user alone", async () => {
    const { api } = sim();
    const pulumi = stack();
    await pulumi.up(ann());
    await api.post("/access/groups", { groupid: "ops" });
    await api.put("/access/acl", { path: "/vms", roles: "PVEAuditor", groups: "ops" });
    await api.put("/access/acl", { path: "/vms", roles: "PVEVMUser", users: "ann@pve" });
    await api.put("/access/acl", { path: "/", roles: "PVEAuditor", users: "ann@pve" });
    const others = await api.get("/access/acl");
    await pulumi.up(program);
    expect(await api.get("/access/acl")).toHaveLength(4);
    await pulumi.up(ann());
    expect(await api.get("/access/acl")).toEqual(others);
  });

  test("that the login may not see is an error, not a deletion", async () => {
    const pulumi = stack();
    await pulumi.up(program);
    pulumi.config = { apiToken: await tokenWith(sim(), { "/access/groups": ["User.Modify"] }) };
    await expect(pulumi.refresh()).rejects.toThrow(
      /hidden from this login[^]*needs Permissions\.Modify on \/vms[^]*pveum acl modify/,
    );
    expect(pulumi.state.acl).toBeDefined();
  });

  test("is refused in the preview for a role or a group that does not exist", async () => {
    const acl = declare("access:Acl", { path: "/", role: "PVEAuditer", group: "ops" });
    await expect(stack().preview({ acl })).rejects.toThrow(/Did you mean PVEAuditor\?[^]*no such group exists/);
  });

  test("is imported under one spelling of its id", async () => {
    await expect(stack().import("access:Acl", "acl", "/vms/:PVEAuditor:ops")).rejects.toThrow(
      'Use the id "/vms:PVEAuditor:ops"',
    );
  });
});

test("a realm of another type is not taken for ours", async () => {
  await sim().api.post("/access/domains", {
    realm: "corp",
    type: "ad",
    server1: "dc1.example.com",
    domain: "example.com",
  });
  await expect(stack().import("access:LdapRealm", "corp", "corp")).rejects.toThrow(
    "Declare it as access.ActiveDirectoryRealm",
  );
});

test("a realm whose connection check fails is not created", async () => {
  const corp = declare("access:ActiveDirectoryRealm", {
    server: "dc1.example.com",
    domain: "example.com",
    checkConnection: true,
  });
  await expect(stack().apply({ corp })).rejects.toThrow("add auth server failed");
  expect(await sim().api.get("/access/domains")).toHaveLength(2);
});

test("functions read users, tokens and PVE's own roles", async () => {
  const pulumi = stack();
  await pulumi.up(deploy({ expires: "2040-01-31T18:00:00Z" }));
  expect((await pulumi.invoke("access:getUsers")).users.map(({ name }) => name)).toEqual(["ann@pve", "root@pam"]);
  expect((await pulumi.invoke("access:getTokens")).tokens[0]).toMatchObject({
    fullId: "ann@pve!deploy",
    expires: "2040-01-31T18:00:00Z",
    value: "",
  });
  expect((await pulumi.invoke("access:getRole", { name: "PVETemplateUser" })).privileges).toEqual([
    "VM.Audit",
    "VM.Clone",
  ]);
});
