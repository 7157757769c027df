import { declare, secret, useStack } from "../support/stack";
import { byHand, clone, configOf, guestOf, makeTemplate, vm } from "../support/vms";

const setUp = useStack();
const stopped = (inputs = {}, options = {}) => ({ web: clone({ started: false, ...inputs }, options) });

test("a field that is no longer declared returns to the template's value, as it was when cloned", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped({ cpu: { cores: 8 }, onBoot: true, networks: { net0: { vlan: 5, firewall: false } } }));
  const { macAddress } = stack.outputs("web").networks.net0;
  await byHand(sim, { cores: 16 }, 9000);
  const { preview } = await stack.up(stopped());
  expect(configOf(sim)).toMatchObject({ cores: "2", net0: `virtio=${macAddress},bridge=vmbr0,firewall=1` });
  expect(configOf(sim).onboot).toBeUndefined();
  expect(preview.warnings).toEqual([expect.stringMatching(/networks.net0 stays.*list "networks.net0" in remove/)]);
});

test("a value that matched when it was declared is still put back", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped());
  await byHand(sim, { cores: 8 });
  await stack.refresh();
  expect((await stack.up(stopped({ cpu: { cores: 8 } }))).steps).toEqual({});
  await stack.refresh();
  await stack.up(stopped());
  expect(configOf(sim).cores).toBe("2");

  // From then on it is nobody's.
  await byHand(sim, { cores: 5 });
  await stack.expectSettled();
});

test("what was never declared is left alone and reported, also inside a declared device", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped({ networks: { net0: { vlan: 5 } } }));
  await byHand(sim, { net0: `${configOf(sim).net0},rate=10`, net3: "e1000,bridge=vmbr1", memory: 1024 });
  await stack.up(stopped({ networks: { net0: { vlan: 6 } } }));
  expect(configOf(sim).net0).toMatch(/rate=10,tag=6$/);
  expect(stack.outputs("web")).toMatchObject({ memory: { size: "1G" }, networks: { net3: { model: "e1000" } } });
});

test("only a device that the program added goes with its declaration", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped());
  await byHand(sim, { net2: "virtio,bridge=vmbr1" });
  await stack.refresh();
  await stack.up(stopped({ networks: { net1: { bridge: "vmbr1" }, net2: { vlan: 2 } } }));
  await stack.up(stopped());
  expect(Object.keys(stack.outputs("web").networks)).toEqual(["net0", "net2"]);
});

test("remove deletes inherited things, and they return when they leave the list", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, {
    vga: "qxl,memory=32",
    net0: "virtio,bridge=vmbr0,tag=9",
    net1: "virtio,bridge=vmbr1",
    serial0: "socket",
  });
  await stack.up(stopped());
  const inherited = configOf(sim);
  await stack.up(stopped({ remove: ["networks.net1", "vga", "networks.net0.vlan", "serialPorts.serial0"] }));
  const { net1, vga, serial0, ...rest } = inherited;
  expect(configOf(sim)).toEqual({ ...rest, net0: inherited.net0.replace(",tag=9", "") });
  await stack.up(stopped());
  expect(configOf(sim)).toEqual(inherited);
});

test('with undeclared: "revert", any departure from the baseline is drift, but for drives', async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { net1: "virtio,bridge=vmbr1" });
  await stack.up(stopped({ undeclared: "revert", cpu: { cores: 4 }, cdroms: { ide1: {} } }));
  const before = configOf(sim);
  await byHand(sim, { memory: 1024, onboot: 1, net2: "virtio", delete: "net1", scsi1: "data:1" });
  expect((await stack.refresh()).steps.web.paths).toEqual(["memory.size", "networks.net1", "networks.net2", "onBoot"]);
  await stack.up();
  expect(configOf(sim)).toEqual({ ...before, scsi1: expect.stringMatching(/^data:/) });
});

test("values compare by meaning, and a refresh keeps the program's spelling", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const inputs = {
    memory: { size: "8192 MiB" },
    tags: ["Web", "app", "web"],
    description: "Notes\r\n\r\n",
    networks: { net0: { macAddress: "bc:24:11:aa:bb:cc" } },
    agent: { enabled: true },
  };
  await stack.up(stopped(inputs));
  await byHand(sim, {
    memory: "current=8192",
    agent: "enabled=on",
    net0: "bridge=vmbr0,firewall=1,macaddr=BC:24:11:AA:BB:CC,model=virtio",
  });
  expect((await stack.refresh()).steps).toEqual({});
  expect(stack.state.web.inputs).toMatchObject(inputs);
});

test("tags differ by case where the datacenter says so", async () => {
  const { sim, stack } = setUp();
  await sim.api.put("/cluster/options", { "tag-style": "case-sensitive=1" });
  await stack.up({ web: vm({ vmId: 100, tags: ["web"] }) });
  await stack.up({ web: vm({ vmId: 100, tags: ["Web"] }) });
  expect(configOf(sim).tags).toBe("Web");
});

test("default tags add to the declared tags, or else to the live ones", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { tags: "inherited" });
  stack.config = { defaultTags: ["pulumi"] };
  await stack.up(stopped());
  expect(configOf(sim).tags).toBe("inherited;pulumi");
  await stack.up(stopped({ tags: ["web"] }));
  expect(configOf(sim).tags).toBe("pulumi;web");
});

test("ignoreChanges hides drift from the refresh, and keeps an update off it", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const program = (description) => stopped({ description, cpu: { cores: 4 } }, { ignoreChanges: ["cpu.cores"] });
  await stack.up(program("one"));
  await byHand(sim, { cores: 12 });
  await stack.up(program("two"));
  expect(configOf(sim)).toMatchObject({ cores: "12", description: "two" });
});

test("an update writes only the keys that change, under a digest, and retries after somebody else's edit", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped());
  let edited = false;
  const meddle = ({ method }) => {
    if (method === "PUT" && !edited) guestOf(sim).config.net0 += ",rate=5";
    edited ||= method === "PUT";
    return false;
  };
  sim.faults.inject({ kind: "500", match: meddle });
  await stack.up(stopped({ networks: { net0: { vlan: 3 } } }));
  const sent = sim
    .providerRequests()
    .filter(({ method }) => method === "PUT")
    .slice(-2);
  expect(sent.map(({ params }) => Object.keys(params).sort())).toEqual(Array(2).fill(["digest", "net0"]));
  expect(configOf(sim).net0).toMatch(/rate=5,tag=3$/);
});

test("a guest whose later step fails is in state, and the next up finishes it, even after a refresh", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  sim.faults.inject({ kind: "500", match: /^(POST|PUT) .*config/ });
  await expect(stack.apply({ web: clone({ cloudInit: { password: "swordfish" } }) })).rejects.toThrow(
    /100 exists and is in the stack's state/,
  );
  await stack.refresh();
  expect((await stack.up()).steps.web.op).toBe("update");
  expect(configOf(sim)).toMatchObject({ name: "web", cipassword: expect.stringMatching(/^\$5\$/) });
  expect(guestOf(sim).process).toBeDefined();
});

test("what a failed update added is still removed when the program takes it back", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped());
  const before = configOf(sim);
  sim.faults.inject({ kind: "failed-task", match: /resize/ });
  await expect(
    stack.apply(stopped({ networks: { net1: {} }, cpu: { cores: 7 }, disks: { scsi0: { size: "1T" } } })),
  ).rejects.toThrow(/growing scsi0/);
  expect(configOf(sim).cores).toBe("7");
  await stack.up(stopped());
  expect(configOf(sim)).toEqual(before);
});

test("the pool is joined, changed and left", async () => {
  const { sim, stack } = setUp();
  const members = async (poolid) => (await sim.api.get("/pools", { poolid }))[0].members.map(({ vmid }) => vmid);
  const pools = { a: declare("Pool"), b: declare("Pool") };
  await stack.up({ ...pools, web: vm({ vmId: 100, pool: "a" }, { dependsOn: ["a"] }) });
  await stack.up({ ...pools, web: vm({ vmId: 100, pool: "b" }) });
  expect([await members("a"), await members("b")]).toEqual([[], [100]]);
  await stack.up({ ...pools, web: vm({ vmId: 100 }) });
  expect(await members("b")).toEqual([]);
});

test("options and parts that we do not know survive, and show in extraConfig", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped());
  guestOf(sim).config["future-option"] = "a=1";
  await stack.up(stopped({ description: "Changed" }));
  expect(stack.outputs("web").extraConfig).toEqual({ "future-option": "a=1" });
  expect(
    (await stack.preview(stopped({ description: "Changed", extraConfig: { "future-option": "a=2" } }))).steps.web.paths,
  ).toEqual(['extraConfig["future-option"]']);
});

test("a secret input stays secret in every output, in the baseline and in errors", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const inputs = {
    description: secret("canary-one"),
    cloudInit: { password: "canary-two", user: secret("canary-three") },
  };
  await stack.up(stopped(inputs));
  await stack.refresh();
  expect(stack.plainState()).not.toMatch(/canary/);
  const error = await stack
    .apply(stopped({ ...inputs, cdroms: { ide0: { file: secret("local:iso/canary-four.iso") } } }))
    .catch(({ message }) => message);
  expect(error).toMatch(/\[secret\]/);
  expect(error + stack.plainState()).not.toMatch(/canary/);
});

test("a value that becomes secret is taken out of plain state", async () => {
  const { stack } = setUp();
  await stack.up({ web: vm({ description: "canary" }) });
  await stack.up({ web: vm({ description: secret("canary") }) });
  expect(stack.plainState()).not.toMatch(/canary/);
});

test("a guest that cannot be seen is an error, never a deletion", async () => {
  const { sim, stack } = setUp();
  await stack.up({ web: vm({ vmId: 100 }) });
  const { value } = await sim.api.post("/access/users/root@pam/token/blind", { privsep: 1 });
  stack.config = { apiToken: `root@pam!blind=${value}` };
  await expect(stack.refresh()).rejects.toThrow(/hidden from this login[^]*VM.Audit/);
  await expect(stack.destroy()).rejects.toThrow(/VM.Audit/);
  expect(stack.state.web).toBeDefined();
});

test("a preview with no changes makes no request", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up({ web: clone(), pool: declare("Pool") });
  const requests = sim.providerRequests().length;
  await stack.preview();
  expect(sim.providerRequests()).toHaveLength(requests);
});

test("CPU flags need no type beside them, though PVE's option does", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up(stopped({ cpu: { flags: ["+aes"] } }));
  expect(configOf(sim).cpu).toBe("kvm64,flags=+aes");
  await stack.up(stopped({ cpu: { flags: ["+aes"], type: "host" } }));
  await stack.up(stopped({ cpu: { flags: ["+aes"] } }));
  expect(configOf(sim).cpu).toBe("kvm64,flags=+aes");
});
