import { guestOs } from "../../simulator/qemu";
import { useStack } from "../support/stack";
import { OTHER_SSH_KEY, SSH_KEY, byHand, clone, configOf, dataIn, guestOf, makeTemplate, vm } from "../support/vms";

const setUp = useStack();
const web = (inputs = {}) => ({ web: clone(inputs) });
const os = (sim, vmid = 100) => guestOs(sim.cluster, vmid);

async function running(inputs = {}, template = {}) {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { ide2: "data:cloudinit", ...template });
  await stack.up(web(inputs));
  return { sim, stack };
}

describe("the preview's word on a restart is what happens", () => {
  test.each([
    [false, { description: "New", tags: ["a"], onBoot: true, cpu: { limit: 1, units: 50 }, memory: { balloon: "1G" } }],
    [
      false,
      {
        networks: { net0: { vlan: 4, mtu: 1400 }, net1: { bridge: "vmbr1" } },
        tablet: false,
        usbDevices: { usb0: { host: "spice" } },
      },
    ],
    [
      false,
      { disks: { scsi0: { size: "20G", backup: false, iopsRead: 100 }, virtio1: { storage: "data", size: "1G" } } },
    ],
    [
      false,
      { disks: { scsi0: { storage: "data2" } }, agent: { trimClonedDisks: true }, hotplug: ["disk"], migrateSpeed: 5 },
    ],
    [true, { cpu: { cores: 4 } }],
    [true, { memory: { size: "8G" } }],
    [true, { memory: { balloon: "0M" } }],
    [true, { disks: { scsi0: { cache: "none", size: "20G" } } }],
    [true, { disks: { sata0: { storage: "data", size: "1G" } } }],
    [true, { cdroms: { ide0: { file: "local:iso/test.iso" } } }],
    [true, { remove: ["disks.scsi0"] }],
    [true, { bootOrder: ["net0"] }],
    [true, { hotplug: ["cpu"] }],
    [true, { cloudInit: { drive: { slot: "scsi1", storage: "data2" } } }],
  ])("restart %s: %j", async (restarts, inputs) => {
    const { sim, stack } = await running();
    const { preview } = await stack.up(web(inputs));
    expect(preview.warnings.some((warning) => /will restart|shut down for it/.test(warning))).toBe(restarts);
    expect(os(sim).boots).toBe(restarts ? 2 : 1);
    expect(stack.outputs("web")).toMatchObject({ started: true, pendingChanges: [] });
  });
});

test("a VM without the agent option restarts for its first one, even if that is otherwise live", async () => {
  const { stack } = await running({}, { agent: undefined });
  const { preview } = await stack.up(web({ agent: { trimClonedDisks: true } }));
  expect(preview.warnings).toEqual(["web: The VM will restart for agent.trimClonedDisks."]);
});

test('with reboot: "never" a change waits in pendingChanges, until restarts are allowed', async () => {
  const { sim, stack } = await running();
  await stack.up(web({ reboot: "never", cpu: { cores: 4 } }));
  expect([os(sim).boots, stack.outputs("web").pendingChanges]).toEqual([1, ["cpu.cores"]]);
  const { preview } = await stack.up(web({ cpu: { cores: 4 } }));
  expect(preview.warnings).toEqual(["web: The VM will restart for what an earlier run left pending (cpu.cores)."]);
  expect([os(sim).boots, configOf(sim).cores]).toEqual([2, "4"]);
});

test("other people's pending changes restart nothing, but are named when a restart would apply them", async () => {
  const { sim, stack } = await running();
  await byHand(sim, { memory: 1024 });
  await stack.refresh();
  expect((await stack.up(web({ description: "New" }))).preview.warnings).toEqual([]);
  expect(os(sim).boots).toBe(1);
  expect((await stack.preview(web({ cpu: { cores: 4 } }))).warnings).toContain(
    "web: The restart also applies what is already pending: memory.size.",
  );
});

test("an update fails rather than restart for a reason that the preview could not see", async () => {
  const { sim, stack } = await running({ cpu: { cores: 2 } });
  await byHand(sim, { cores: 3 });
  await sim.api.post("/nodes/pve1/qemu/100/status/stop");
  await sim.api.post("/nodes/pve1/qemu/100/status/start");
  const writes = stack.writes();
  await expect(stack.apply(web({ cpu: { cores: 2 }, description: "New" }))).rejects.toThrow(
    /changed in PVE.*will restart for cpu.cores.*--refresh/,
  );
  expect(stack.writes()).toEqual(writes);
});

test("a device that the guest will not let go is put back, and removed by the next up with a restart", async () => {
  const { sim, stack } = await running({ networks: { net1: {} } });
  os(sim).script({ refusesUnplug: true });
  await expect(stack.apply(web())).rejects.toThrow(/withdrawn.*again to make it with a restart/);
  expect([os(sim).boots, guestOf(sim).pendingDelete.size]).toEqual([1, 0]);
  expect((await stack.up()).preview.warnings).toEqual(["web: The VM will restart for networks.net1."]);
  expect(configOf(sim).net1).toBeUndefined();
});

test("a guest that ignores the shutdown is forced off after shutdownTimeout", async () => {
  const { sim, stack } = await running();
  os(sim).script({ ignoresShutdown: true });
  await stack.up(web({ started: false, shutdownTimeout: "45s" }));
  expect(sim.providerRequests().find(({ path }) => path.endsWith("shutdown")).params).toEqual({
    timeout: "45",
    forceStop: "1",
  });
  expect([guestOf(sim).process, os(sim).hardStops]).toEqual([undefined, 1]);
});

test("an omitted started leaves the power to people; a declared one is drift", async () => {
  const { sim, stack } = await running();
  await sim.api.post("/nodes/pve1/qemu/100/status/stop");
  await stack.refresh();
  await stack.up(web({ cpu: { cores: 4 } }));
  expect(guestOf(sim).process).toBeUndefined();
  await stack.up(web({ started: true }));
  await sim.api.post("/nodes/pve1/qemu/100/status/stop");
  expect((await stack.refresh()).steps.web.paths).toEqual(["started"]);
});

test("a restart that fails to start the guest is finished by the next up", async () => {
  const { sim, stack } = await running();
  sim.faults.inject({ kind: "failed-task", match: /status\/start/ });
  await expect(stack.apply(web({ cpu: { cores: 4 } }))).rejects.toThrow(/starting VM 100 failed/);
  await stack.refresh();
  await stack.up();
  expect(guestOf(sim).process).toBeDefined();
});

describe("a reboot group", () => {
  const group = (cores) =>
    Object.fromEntries(
      [100, 101, 102].map((vmId) => [
        `n${vmId}`,
        clone({ vmId, cpu: { cores }, rebootGroup: "etcd", waitFor: { agent: true, timeout: "1m" } }),
      ]),
    );

  test("goes down one at a time, each up again before the next", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    await stack.up(group(2));
    const start = sim.providerRequests().length;
    await stack.apply(group(4));
    const events = sim
      .providerRequests()
      .slice(start)
      .filter(({ path, status }) => /(shutdown|ping)$/.test(path) && status === 200);
    expect(events.map(({ path }) => path.split("/").at(-1))).toEqual([
      "shutdown",
      "ping",
      "shutdown",
      "ping",
      "shutdown",
      "ping",
    ]);
  });

  test("stops at the first failure, in the next run too", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    await stack.up(group(2));
    for (const vmid of [100, 101, 102]) os(sim, vmid).script({ agentInstalled: false });
    for (let run = 0; run < 2; run++) {
      await expect(stack.apply(group(4))).rejects.toThrow(/of the reboot group "etcd" failed/);
      expect([100, 101, 102].map((vmid) => os(sim, vmid).boots).sort()).toEqual([1, 1, 2]);
    }
  });
});

describe("cloud-init", () => {
  test("other keys are written in place, the drive is regenerated, and the preview warns of a new instance", async () => {
    const { sim, stack } = await running({ cloudInit: { sshKeys: `${SSH_KEY}\n${OTHER_SSH_KEY}` } });
    const data = dataIn(sim, "scsi0");
    const { steps, preview } = await stack.up(web({ cloudInit: { sshKeys: OTHER_SSH_KEY } }));
    expect(steps.web).toEqual({ op: "update", paths: ["cloudInit.sshKeys"] });
    expect(preview.warnings).toEqual([expect.stringMatching(/at its next boot. cloud-init will see a new instance/)]);
    expect(stack.writes().at(-1)).toBe("PUT /nodes/pve1/qemu/100/cloudinit");
    expect([decodeURIComponent(configOf(sim).sshkeys), dataIn(sim, "scsi0"), os(sim).boots]).toEqual([
      `${OTHER_SSH_KEY}\n`,
      data,
      1,
    ]);
  });

  test('onChange: "reboot" applies a change at once, a rename too', async () => {
    const { sim, stack } = await running({ cloudInit: { onChange: "reboot" } });
    await stack.up(web({ name: "other", cloudInit: { onChange: "reboot" } }));
    expect([os(sim).boots, os(sim).cloudInit.name]).toEqual([2, "other"]);
  });

  test("a password is written once, is never the mask, and is unset when no longer declared", async () => {
    const { sim, stack } = await running({ cloudInit: { password: "one-secret" } }, { cipassword: "inherited" });
    const hash = configOf(sim).cipassword;
    await stack.refresh();
    await stack.up(web({ cloudInit: { password: "one-secret", user: "ops" } }));
    expect(configOf(sim).cipassword).toBe(hash);
    await stack.up(web({ cloudInit: { password: "$6$salt$hash" } }));
    expect(configOf(sim).cipassword).toBe("$6$salt$hash");
    await stack.up(web());
    expect(configOf(sim).cipassword).toBeUndefined();
  });

  test("a drive is added on the boot disk's storage where there is none, and a new VM's password is hashed", async () => {
    const { sim, stack } = setUp();
    await stack.up({
      web: vm({
        vmId: 100,
        disks: { scsi0: { storage: "data2", size: "1G" } },
        cdroms: { ide2: {} },
        cloudInit: { password: "swordfish" },
      }),
    });
    expect(stack.outputs("web").cloudInit.drive).toEqual({ slot: "ide0", storage: "data2" });
    expect(configOf(sim).cipassword).toMatch(/^\$5\$/);
  });

  test("a user snippet beside a user or keys warns that it silences them", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    const { warnings } = await stack.preview(
      web({ cloudInit: { user: "ops", sshKeys: SSH_KEY, snippets: { user: "local:snippets/user.yaml" } } }),
    );
    expect(warnings).toEqual([expect.stringMatching(/snippets.user .* silences cloudInit.user, cloudInit.sshKeys/)]);
  });
});

describe("waitFor", () => {
  test("nothing waits for an agent unless asked, and then only so long, saying what for", async () => {
    const { sim, stack } = setUp();
    os(sim).script({ agentInstalled: false });
    const installer = { vmId: 100, agent: { enabled: true }, cdroms: { ide2: { file: "local:iso/test.iso" } } };
    await stack.apply({ web: vm(installer) });
    expect(sim.providerRequests().filter(({ path }) => path.includes("agent"))).toEqual([]);
    await stack.refresh();
    expect(sim.providerRequests().filter(({ path }) => path.includes("agent"))).toHaveLength(1);

    const error = await stack
      .apply({ web: vm({ ...installer, waitFor: { ipv4: true, timeout: "30s" } }) })
      .catch((failure) => failure);
    expect(error.message).toMatch(/VM 100 to report an IPv4 address[^]*qemu-guest-agent/);
    expect(error.run.statuses).toContainEqual(expect.stringContaining("an IPv4 address"));
    os(sim).script({ agentInstalled: true });
    await stack.refresh();
    expect((await stack.preview()).steps.web.op).toBe("update");
  });

  test("it lasts until the wanted kind of address is there; loopback, link-local and inner bridges never count", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    os(sim, 9000).script({
      interfaces: ({ usual, uptimeMs }) => [
        { name: "docker0", mac: "02:42:00:00:00:01", addresses: ["172.17.0.1/16", "fd00::1/64"] },
        ...usual.map((card) =>
          card.name === "lo" || uptimeMs < 40_000
            ? card
            : { ...card, addresses: [...card.addresses, "2001:db8::7/64", "203.0.113.9/24"] },
        ),
      ],
    });
    await stack.up(web({ waitFor: { ipv6: true, cidr: "203.0.113.0/24" } }));
    expect(stack.outputs("web")).toMatchObject({
      ipv4Address: "203.0.113.9",
      ipv6Address: "2001:db8::7",
      interfaces: [
        {
          network: "net0",
          ipv4Addresses: [expect.stringMatching(/^198/), "203.0.113.9"],
          ipv6Addresses: ["2001:db8::7"],
        },
      ],
    });
  });

  test("a command is run as given until it succeeds, and a failed cloud-init fails the run", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    const command = ["test", "-e", "/a file; with $(text)"];
    let tries = 0;
    os(sim, 9000).script({
      exec: ([program]) =>
        program === "test" ? { exitcode: ++tries < 3 ? 1 : 0 } : { exitcode: 1, stdout: "status: error", ms: 9000 },
    });
    await stack.up(web({ waitFor: { command } }));
    expect(os(sim).executions.map((execution) => execution.command)).toEqual(Array(3).fill(command));
    await expect(stack.apply(web({ waitFor: { cloudInit: true } }))).rejects.toThrow(
      /cloud-init failed in VM 100[^]*status: error/,
    );
  });
});
