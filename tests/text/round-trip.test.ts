import { asRoot, declare, useStack } from "../support/stack";

const context = useStack();
const WIDE = "Łódź – 中文 😀 voilà";
const bytesOf = (text: string) => Buffer.from(text).toString("latin1");

const devices = [{ node: "pve1", deviceId: "10c4:ea60" }];
const mapping = (description?: string) => declare("cluster:UsbMapping", { devices, description });
const stored = async (name) => (await context().sim.api.get(`/cluster/mapping/usb/${name}`)).description;

test.each([WIDE, "café 100%41"])("%s settles, is output and is imported as it was declared", async (text) => {
  const { stack, sim } = context();
  stack.config = asRoot(sim);
  await sim.api.post("/nodes/pve1/qemu", { vmid: 100 });
  const ldap = { server: "ldap.example.com", userAttribute: "uid" };
  const declared = {
    usb: ["cluster:UsbMapping", { description: text, devices: [{ ...devices[0], description: text }] }],
    ha: ["ha:Guest", { vmId: 100, comment: text }],
    rule: ["ha:Rule", { resources: ["vm:100"], nodes: ["pve1"], comment: text }],
    job: [
      "cluster:BackupJob",
      {
        schedule: "02:30",
        all: true,
        storage: "local",
        comment: text,
        notesTemplate: text,
        excludePaths: [`/${text}`],
      },
    ],
    office: ["storage:Cifs", { server: "files.example.com", share: text, username: text }],
    corp: ["access:LdapRealm", { ...ldap, baseDn: `ou=${text}`, comment: text }],
    place: ["node:Options", { node: "pve1", location: { name: text, latitude: 1, longitude: 2 } }],
    pool: ["Pool", { comment: text }],
    vm: [
      "VirtualMachine",
      { vmId: 101, started: false, description: text, cloudInit: { user: text, drive: { storage: "data" } } },
    ],
    ct: [
      "Container",
      {
        vmId: 102,
        started: false,
        rootfs: { storage: "data" },
        environment: [`GREETING=${text}`],
        mountPoints: { mp0: { hostPath: `/mnt/${text}`, path: `/srv/${text}` } },
      },
    ],
  } as const;
  const more = { ct: { osTemplate: "local:vztmpl/debian-tiny.tar.gz" } };
  await stack.up(
    Object.fromEntries(
      Object.entries(declared).map(([name, [type, inputs]]) => [
        name,
        declare(type, { ...inputs, ...more[name] }, { dependsOn: name === "rule" ? ["ha"] : [] }),
      ]),
    ),
  );
  for (const [name, [, inputs]] of Object.entries(declared)) expect(stack.outputs(name)).toMatchObject(inputs);
  expect(await sim.api.get("/storage/office")).toMatchObject({ share: bytesOf(text) });
  expect(stack.outputs("office").enabled).toBe(true);
  expect((await stack.expectImportable()).usb.inputs).toMatchObject(declared.usb[1]);
});

test("other objects in the same file keep their accents, which PVE's own way of writing garbles", async () => {
  const { stack, sim } = context();
  await stack.up({ first: mapping("café"), second: mapping(WIDE) });
  expect([await stored("first"), await stored("second")]).toEqual(["café", bytesOf(WIDE)]);
  await sim.api.put("/cluster/mapping/usb/second", { map: "node=pve1,id=10c4:ea60", description: "Ł" });
  expect(await stored("first")).toBe(bytesOf("café"));
});

test("an imported text comes back when it is no longer declared", async () => {
  const { stack, sim } = context();
  await sim.api.post("/cluster/mapping/usb", { id: "usb", map: "node=pve1,id=10c4:ea60", description: WIDE });
  await stack.up({ usb: { ...mapping("Plain"), import: "usb" } });
  await stack.up({ usb: mapping() });
  expect(await stored("usb")).toBe(bytesOf(WIDE));
});

test("the garbled baseline of an earlier release is not written back", async () => {
  const { stack } = context();
  await stack.apply({ usb: mapping("Plain") });
  const ledger = stack.state.usb.state.__ledger as { readsBytes?: boolean; baseline: object };
  delete ledger.readsBytes;
  Object.assign(ledger.baseline, { description: bytesOf(WIDE) });
  await stack.up({ usb: mapping("Still plain") });
  await stack.up({ usb: mapping() });
  expect(await stored("usb")).toBeUndefined();
});

test("white space around a pool's comment is no diff", async () => {
  await context().stack.up({ pool: declare("Pool", { comment: "  indented " }) });
  expect(context().stack.outputs("pool").comment).toBe("indented");
});

test.each([
  ["Pool", { comment: "0" }, 'must not be just "0"'],
  ["ha:Guest", { vmId: 100, comment: "0" }, 'must not be just "0"'],
  ["access:RealmSyncJob", { realm: "corp", schedule: "02:30", scope: "both", comment: "a\nb" }, "must be one line"],
  ["network:Bridge", { node: "pve1", comment: "są\nhere" }, 'must not end in "ą"'],
  ["cluster:Options", { emailFrom: "łukasz@example.com" }, "must be plain ASCII"],
  ["cluster:DirectoryMapping", { directories: [{ node: "pve1", path: "/mnt/Łódź" }] }, "beyond Latin-1"],
  ["cluster:BackupJob", { schedule: "02:30", all: true, notesTemplate: "C:\\data" }, "each backslash"],
])("%s refuses %j in the preview", async (type, inputs, message) => {
  await expect(context().stack.preview({ it: declare(type, inputs) })).rejects.toThrow(message);
});
