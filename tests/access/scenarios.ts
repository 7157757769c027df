import { type Scenario, onBothVersions } from "../support/scenario";
import { declare, ref, secret } from "../support/stack";

const ODD_TEXT = "Ops, floor 2: 100% café\nsecond line";

const people: Scenario = {
  name: "a group, users, a role, a token and their ACL entries",
  root: true,
  stages: [
    {
      program: {
        ops: declare("access:Group", { comment: ` ${ODD_TEXT} ` }),
        audit: declare("access:Group"),
        "ann@pve": declare("access:User", {
          password: secret("first password"),
          groups: [ref("ops", "name"), ref("audit", "name")],
          firstName: "Änne",
          lastName: "O'Neil, Jr.",
          email: "ann@example.com",
          comment: ODD_TEXT,
          enabled: false,
          expires: "2040-01-31T19:00:00+01:00",
        }),
        Operator: declare("access:Role", { privileges: ["VM.PowerMgmt", "VM.Audit", "VM.Audit"] }),
        deploy: declare("access:Token", {
          user: ref("ann@pve", "name"),
          privilegeSeparation: false,
          expires: "2039-12-24",
          comment: ODD_TEXT,
        }),
        opsOnVms: declare("access:Acl", {
          path: "/vms/",
          role: ref("Operator", "name"),
          group: ref("ops", "name"),
          propagate: false,
        }),
      },
      async check({ api }) {
        expect(await api.get("/access/users/ann@pve")).toEqual({
          firstname: "Änne",
          lastname: "O'Neil, Jr.",
          email: "ann@example.com",
          comment: ODD_TEXT,
          enable: 0,
          expire: Date.UTC(2040, 0, 31, 18) / 1000,
          groups: ["audit", "ops"],
          tokens: { deploy: { privsep: 0, expire: Date.UTC(2039, 11, 24) / 1000, comment: ODD_TEXT } },
        });
        expect(await api.get("/access/acl")).toEqual([
          { path: "/vms", roleid: "Operator", type: "group", ugid: "ops", propagate: 0 },
        ]);
      },
    },
    {
      program: {
        ops: declare("access:Group", { comment: "Operators" }),
        "ann@pve": declare("access:User", { password: secret("second password"), email: "ann@example.org" }),
        odd: declare("access:User", { name: "b.o+b!%41&#?@example.com@pve", groups: [ref("ops", "name")] }),
        Operator: declare("access:Role", { privileges: ["VM.Audit", "Sys.Audit"] }),
        deploy: declare("access:Token", { user: ref("ann@pve", "name") }),
        oddToken: declare("access:Token", { user: ref("odd", "name"), comment: "CI" }),
        opsOnVms: declare("access:Acl", { path: "/vms", role: ref("Operator", "name"), group: ref("ops", "name") }),
        oddOnPool: declare("access:Acl", {
          path: "/pool/a/b",
          role: "PVEAuditor",
          user: ref("odd", "name"),
          propagate: true,
        }),
        tokenOnVm: declare("access:Acl", {
          path: "/vms/100",
          role: ref("Operator", "name"),
          token: ref("oddToken", "fullId"),
        }),
      },
      async check({ api }, stack) {
        expect(await api.get("/access/users/ann@pve")).toEqual({
          email: "ann@example.org",
          enable: 1,
          expire: 0,
          groups: [],
          tokens: { deploy: { privsep: 1, expire: 0 } },
        });
        await api.login("ann@pve", "second password");
        expect(await api.get("/access/roles/Operator")).toEqual({ "VM.Audit": 1, "Sys.Audit": 1 });
        expect((await api.get("/access/acl")).map(({ propagate }) => propagate)).toEqual([1, 1, 1]);
        await api.withToken(stack.outputs("deploy").apiToken).get("/version");
        expect(stack.plainState()).not.toMatch(new RegExp(`(first|second) password|${stack.outputs("deploy").value}`));
      },
    },
  ],
  async drift({ api }, stack) {
    const odd = stack.outputs("odd").name;
    await api.put("/access/groups/ops", { comment: "by hand" });
    await api.put("/access/users/ann@pve", { email: "other@example.com" });
    await api.put("/access/roles/Operator", { privs: "VM.Console", append: 1 });
    await api.put(`/access/users/${encodeURIComponent(odd)}/token/oddToken`, { comment: "by hand" });
    await api.put("/access/acl", { path: "/pool/a/b", roles: "PVEAuditor", users: odd, propagate: 0 });
    return {
      ops: ["comment"],
      "ann@pve": ["email"],
      Operator: ["privileges"],
      oddToken: ["comment"],
      oddOnPool: ["propagate"],
    };
  },
  async afterDestroy({ api }) {
    expect(await api.get("/access/users")).toMatchObject([{ userid: "root@pam" }]);
    expect([await api.get("/access/groups"), await api.get("/access/acl")]).toEqual([[], []]);
  },
};

const directory = { server: "ldap.example.com", baseDn: "ou=people, dc=example,dc=com", userAttribute: "uid" };
const issuer = { issuerUrl: "https://login.example.com/realms/lab", clientId: "proxmox" };

const realms: Scenario = {
  name: "realms of each type, a sync and a sync job",
  stages: [
    {
      program: {
        corp: declare("access:LdapRealm", {
          ...directory,
          fallbackServer: "192.0.2.53",
          port: 636,
          mode: "ldaps",
          tlsVersion: "tlsv1_3",
          verify: true,
          caPath: "/etc/ssl/corp.pem",
          bindDn: "cn=pve,dc=example,dc=com",
          bindPassword: secret("bind, password"),
          caseSensitive: false,
          userFilter: "(&(a=b)(c=d))",
          userClasses: ["person", "user"],
          groupNameAttribute: "cn",
          syncAttributes: { email: "mail", firstName: "givenName" },
          syncDefaults: { scope: "both", enableNew: false, removeVanished: ["entry", "acl"] },
          secondFactor: { type: "oath", digits: 8, step: "1m" },
          default: true,
        }),
        sso: declare("access:OpenIdRealm", {
          ...issuer,
          clientKey: secret("client key"),
          usernameClaim: "email",
          scopes: ["groups", "email"],
          groupsClaim: "groups",
        }),
        nightly: declare("access:RealmSyncJob", {
          realm: ref("corp", "name"),
          schedule: "02:30",
          scope: "users",
          enabled: false,
          removeVanished: [],
        }),
      },
      async check({ api }, stack) {
        expect(await api.get("/access/domains/corp")).toMatchObject({
          server2: "192.0.2.53",
          user_classes: "person,user",
          sync_attributes: "email=mail,firstname=givenName",
          "sync-defaults-options": "enable-new=0,remove-vanished=entry;acl,scope=both",
          tfa: "digits=8,step=60,type=oath",
        });
        expect(await api.get("/access/domains/sso")).toMatchObject({
          scopes: "groups email",
          "client-key": "client key",
        });
        expect(await api.get("/cluster/jobs/realm-sync/nightly")).toMatchObject({
          enabled: 0,
          "remove-vanished": "none",
        });
        expect(stack.plainState()).not.toMatch(/bind, password|client key/);
      },
    },
    {
      program: {
        corp: declare("access:LdapRealm", { ...directory, syncDefaults: { scope: "users" } }),
        office: declare("access:ActiveDirectoryRealm", {
          server: "dc1.example.com",
          domain: "example.com",
          comment: ODD_TEXT,
        }),
        sso: declare("access:OpenIdRealm", { ...issuer, usernameClaim: "username", autoCreate: true }),
        nightly: declare("access:RealmSyncJob", { realm: ref("corp", "name"), schedule: "02:30", scope: "both" }),
        sync: declare("access:RealmSync", { realm: ref("office", "name"), scope: "groups", triggers: ["first"] }),
      },
      async check({ api }) {
        const settingsOf = async (path: string) => ({ ...(await api.get(path)), digest: undefined });
        expect(await settingsOf("/access/domains/corp")).toEqual({
          type: "ldap",
          server1: directory.server,
          base_dn: directory.baseDn,
          user_attr: "uid",
          "sync-defaults-options": "scope=users",
        });
        expect(await settingsOf("/access/domains/office")).toEqual({
          type: "ad",
          server1: "dc1.example.com",
          domain: "example.com",
          comment: ODD_TEXT,
        });
        expect(await api.get("/access/groups")).toContainEqual(expect.objectContaining({ groupid: "admins-office" }));
        expect(await settingsOf("/access/domains/sso")).toMatchObject({ "username-claim": "username", autocreate: 1 });
        expect(await settingsOf("/cluster/jobs/realm-sync/nightly")).toEqual({
          id: "nightly",
          type: "realm-sync",
          realm: "corp",
          schedule: "02:30",
          scope: "both",
        });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/access/domains/corp", { "sync-defaults-options": "scope=groups" });
    await api.put("/access/domains/office", { domain: "example.org" });
    await api.put("/access/domains/sso", { delete: "autocreate" });
    await api.put("/cluster/jobs/realm-sync/nightly", { schedule: "daily" });
    return { corp: ["syncDefaults.scope"], office: ["domain"], sso: ["autoCreate"], nightly: ["schedule"] };
  },
  async afterDestroy({ api }) {
    expect((await api.get("/access/domains")).map(({ realm }) => realm)).toEqual(["pam", "pve"]);
    expect(await api.get("/cluster/jobs/realm-sync")).toEqual([]);
  },
};

export const scenarios: Scenario[] = [people, realms].flatMap(onBothVersions);
