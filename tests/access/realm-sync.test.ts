import { directoryServer } from "../../simulator/access/realm-sync";
import { declare, ref, useStack } from "../support/stack";

const given = useStack();
const server = () => directoryServer(given().sim.cluster);
const syncs = () =>
  given()
    .stack.writes()
    .filter((line) => line.endsWith("/sync")).length;
const groups = async () => (await given().sim.api.get("/access/groups")).map(({ groupid }) => groupid).sort();

const program = (inputs = {}, realm = {}) => ({
  corp: declare("access:LdapRealm", {
    server: "ldap.example.com",
    baseDn: "dc=example",
    userAttribute: "uid",
    ...realm,
  }),
  sync: declare("access:RealmSync", { realm: ref("corp", "name"), ...inputs }),
  admins: declare("access:Acl", { path: "/", role: "Administrator", group: "admins-corp" }, { dependsOn: ["sync"] }),
});

test("it syncs once, again when a trigger changes, and leaves the ACL entry in place", async () => {
  const { stack } = given();
  await stack.up(program({ triggers: [1] }));
  server().groups.set("audit", []);
  await stack.up();
  expect([syncs(), stack.outputs("sync").groups]).toEqual([1, ["admins-corp", "users-corp"]]);
  const { preview } = await stack.up(program({ triggers: [2] }));
  expect(Object.keys(preview.steps)).toEqual(["sync"]);
  expect([syncs(), stack.outputs("sync").groups]).toEqual([2, ["admins-corp", "audit-corp", "users-corp"]]);
});

test("a group that was deleted by hand comes back, and then its ACL entry", async () => {
  const { sim, stack } = given();
  await stack.up(program());
  await sim.api.delete("/access/groups/admins-corp");
  await stack.refresh();
  await stack.up();
  expect(await sim.api.get("/access/acl")).toMatchObject([{ ugid: "admins-corp" }]);
});

test("a sync that failed is owed until it succeeds", async () => {
  const { stack } = given();
  server().reachable = false;
  await expect(stack.apply(program())).rejects.toThrow("syncing corp failed: Connection refused");
  server().reachable = true;
  await stack.refresh();
  await stack.up();
  expect(await groups()).toEqual(["admins-corp", "users-corp"]);
});

test("the realm's own scope is not overridden", async () => {
  const { sim, stack } = given();
  await stack.up(program({}, { syncDefaults: { scope: "groups" } }));
  expect(await sim.api.get("/access/users")).toHaveLength(1);
});

test.each([
  ["its own", { removeVanished: ["entry"] }, {}],
  ["the realm's", {}, { syncDefaults: { removeVanished: ["entry"] } }],
])("the preview says what %s removeVanished deletes", async (_, inputs, realm) => {
  const { stack } = given();
  await stack.up(program({}, realm));
  server().groups.delete("users");
  const { preview } = await stack.up(program({ ...inputs, triggers: ["again"] }, realm));
  expect(preview.warnings).toEqual([expect.stringContaining("no longer has: users and groups")]);
  expect(await groups()).toEqual(["admins-corp"]);
});

test("an empty removeVanished overrules the realm's", async () => {
  const { sim, stack } = given();
  await sim.api.post("/access/groups", { groupid: "old-corp" });
  await stack.up(program({ removeVanished: [] }, { syncDefaults: { removeVanished: ["entry"] } }));
  expect(await groups()).toContain("old-corp");
});

test("the preview refuses a realm that is no directory", async () => {
  const sync = declare("access:RealmSync", { realm: "pam" });
  await expect(given().stack.preview({ sync })).rejects.toThrow("realm is of type pam");
});
