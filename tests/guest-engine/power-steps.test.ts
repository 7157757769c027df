import { formatPath } from "../../provider/fields";
import { goalOf, hotplugFeatures, migrationOf } from "../../provider/resources/guest/goal";
import { recordIntent, restart, start, stop, wait, waitForBackup } from "../../provider/resources/guest/steps";
import { vmModel } from "../../provider/resources/vm";
import { STOPPED, does, pending, says, situationOf, taken, volume } from "./situation";

const cores = { cpu: { cores: 2 } };
const SHUTDOWN = "POST status/shutdown timeout=180 forceStop=true";
const MARK = "PUT config tags=pulumi-restarting-100";
const stopFor = { goal: { stopFor: { path: ["tpm"], message: "cannot move" }, restarts: true } };

describe("the goal", () => {
  test.each([
    ["nothing changes", {}, { ranBefore: true, runsAfter: true, restarts: false }],
    [
      "it is stopped",
      { live: STOPPED, inputs: cores },
      { ranBefore: false, runsAfter: false, restarts: false, pendingFor: [] },
    ],
    ["it is to start", { live: STOPPED, inputs: { ...cores, started: true } }, { runsAfter: true, restarts: false }],
    ["it is to stop", { inputs: { ...cores, started: false } }, { runsAfter: false, restarts: false }],
    ["it becomes a template", { inputs: { template: true } }, { runsAfter: false }],
    ["it is owed a start", { live: STOPPED, state: { owed: ["start"] } }, { runsAfter: true }],
    [
      "the owed start is called off",
      { live: STOPPED, state: { owed: ["start"] }, inputs: { started: false } },
      { runsAfter: false },
    ],
    ["a field needs a restart", { inputs: cores }, { restarts: true, pendingFor: ["cpu.cores"] }],
    [
      "restarts are forbidden",
      { inputs: { ...cores, reboot: "never" } },
      { restarts: false, pendingFor: ["cpu.cores"] },
    ],
    ["a field is live", { inputs: { description: "new" } }, { restarts: false }],
    ["a device is plugged in", { inputs: { networks: { net0: { mtu: 1500 } } } }, { restarts: false }],
    [
      "hot-plugging is off",
      { inputs: { networks: { net0: { mtu: 1500 } } }, live: { hotplug: "disk" } },
      { pendingFor: ["networks.net0"] },
    ],
    [
      "PVE's own rule overrules a field's",
      { inputs: { disks: { sata0: { volume: volume(1) } } } },
      { pendingFor: ["disks.sata0"] },
    ],
    [
      "a pending change is taken back",
      { inputs: cores, live: { cores: "4", ...pending({ cores: "2" }) }, state: { pending: ["cores"] } },
      { restarts: false },
    ],
    [
      "a live part of a pending key changes",
      { inputs: { networks: { net0: { vlan: 5 } } }, live: { net0: "e1000", ...pending({ net0: "virtio" }) } },
      { pendingFor: ["networks.net0.vlan"] },
    ],
    [
      "the guest has refused a key",
      { inputs: { tablet: false }, state: { refused: ["tablet"] } },
      { pendingFor: ["tablet"] },
    ],
    [
      "an earlier run left a key pending",
      { inputs: { description: "new" }, state: { pending: ["description", "cores"] } },
      { restarts: true },
    ],
    [
      "the only pending key is written again",
      { inputs: { description: "new", onBoot: true }, state: { pending: ["description"] } },
      { restarts: false },
    ],
    ["it is owed a restart", { state: { owed: ["restart"] } }, { restarts: true }],
    [
      "cloud-init asks for a restart",
      { live: { "@cloudinit": "slot=ide2" }, inputs: { cloudInit: { user: "a", onChange: "reboot" } } },
      { restarts: true },
    ],
    ["it cannot migrate while it runs", { live: { virtiofs0: "a" }, migration: { from: "pve1" } }, { restarts: true }],
    ["it does not migrate", { live: { virtiofs0: "a" } }, { restarts: false }],
  ])("where %s", (_, given, goal) => {
    const actual = situationOf(given).goal;
    expect({ ...actual, pendingFor: actual.pendingFor.map(formatPath) }).toMatchObject(goal);
  });

  test("a move may need the guest down", () => {
    const stopFor = { path: ["cdroms"], message: "is tied" };
    expect(goalOf(vmModel as never, situationOf({}), { from: "pve1" }, stopFor)).toMatchObject({
      stopFor,
      restarts: true,
    });
  });

  test("a rebuild restarts", () => {
    const given = { oldInputs: { clone: { vmId: 1 } }, inputs: { clone: { vmId: 2 }, onSourceChange: "rebuild" } };
    expect(situationOf(given).goal).toMatchObject({ rebuildFor: ["clone"], restarts: true });
  });

  const away = { from: "pve1" };
  test.each([
    ["no node is declared", {}, undefined, undefined],
    ["its node is declared", { inputs: { node: "pve1" }, state: { node: "pve2" } }, ["pve1"], undefined],
    ["another node is declared", { inputs: { node: "pve2" } }, [], { ...away, to: "pve2" }],
    ["a clone is still to reach its node", { state: { node: "pve2" } }, [], { ...away, to: "pve2" }],
    ["a clone has reached its node", { state: { node: "pve1" } }, [], undefined],
    ["its node is allowed", { inputs: { allowedNodes: ["pve1"] } }, ["pve2"], undefined],
    ["its node is not allowed", { inputs: { allowedNodes: ["pve2"] } }, [], away],
    ["its node is not known yet", { inputs: { allowedNodes: ["pve2"] }, unknown: ["node"] }, [], undefined],
    ["another input is not known yet", { inputs: { allowedNodes: ["pve2"] }, unknown: ["pool"] }, [], away],
    ["its node is avoided", {}, ["pve1"], away],
    ["it has just been made on an avoided node", { state: { temporaryName: "pulumi-1" } }, ["pve1"], undefined],
  ])("the migration where %s", (_, given, avoided, migration) =>
    expect(migrationOf(situationOf(given), avoided)).toEqual(migration),
  );

  test.each([
    [undefined, ["network", "disk", "usb"]],
    ["0", []],
    ["cpu, memory;usb", ["cpu", "memory", "usb"]],
  ])("the hotplug option %j has the features %j", (hotplug, features) =>
    expect(hotplugFeatures({ hotplug })).toEqual(features),
  );
});

describe("recordIntent", () => {
  const removing = {
    live: { scsi1: `${volume(1)},size=5G` },
    inputs: { remove: ["disks.scsi1"], onDiskRemoval: "destroy" },
  };
  const doomed = [{ volume: volume(1), namedAs: volume(1), size: "5G" }];
  does(recordIntent, [
    ["nothing for a live change", { inputs: { description: "new" } }, [], { owed: [], toErase: [] }],
    ["marks a guest that is to restart", { inputs: cores }, [MARK, "read"], { owed: [] }],
    [
      "owes a restart that nothing pending shows",
      { goal: { restarts: true, restartFor: ["name"] } },
      [MARK, "read"],
      { owed: ["restart"] },
    ],
    ["owes none that is forbidden", { goal: { restartFor: ["name"] } }, [], { owed: [] }],
    ["owes a wait that has changed", { inputs: { waitFor: { ipv4: true } } }, [], { owed: ["wait"] }],
    ["notes what is to be erased", removing, [], { toErase: doomed }],
    ["forgets an erasure that was called off", { state: { toErase: doomed } }, [], { toErase: [] }],
  ]);
});

describe("stop", () => {
  says(stop, [
    ["nothing of a guest that stays up", { inputs: cores }, []],
    ["nothing of a stopped guest", { live: STOPPED, inputs: { started: false } }, []],
    ["that it shuts down", { inputs: { started: false } }, ["[stop] started shuts the VM down."]],
    ["that a template shuts down", { inputs: { template: true } }, ["[stop] template shuts the VM down."]],
    [
      "that it may",
      { unknown: ["started", "template"] },
      [/^started .*may shut the VM down. \(unknown: started\)/, /^template .*may shut/],
    ],
    [
      "that the work needs it down",
      stopFor,
      ["[restart] tpm cannot move: the VM is shut down for it, and started again."],
    ],
    [
      "that restarts are forbidden",
      { ...stopFor, inputs: { reboot: "never" } },
      [/^refused: tpm cannot move, and reboot is "never". Allow the restart/],
    ],
  ]);
  does(stop, [
    [
      "shuts down for good",
      { inputs: { started: false }, state: { owed: ["restart"] } },
      [SHUTDOWN, "read"],
      { owed: [] },
    ],
    ["shuts down for the work, and owes the start", stopFor, [SHUTDOWN, "read"], { owed: ["start"] }],
    ["nothing where restarts are forbidden", { ...stopFor, inputs: { reboot: "never" } }, []],
  ]);
});

describe("restart", () => {
  const theirs = { live: { bios: "ovmf", ...pending({ bios: null, cores: null }, ["bios", "cpu.cores", "vga.type"]) } };
  const ours = { state: { pending: ["cores", "bios"] } };
  says(restart, [
    ["nothing of a live change", { inputs: { description: "new" }, ...theirs }, []],
    ["nothing of a stopped guest", { live: STOPPED, inputs: cores, goal: { runsAfter: true, restarts: true } }, []],
    ["nothing of a guest that stops", { inputs: { started: false }, unknown: ["cpu"] }, []],
    [
      "for which fields",
      { inputs: { cpu: { cores: 2, sockets: 2 } } },
      ["[restart] The VM will restart for cpu.cores, cpu.sockets."],
    ],
    [
      "a field that leaves nothing pending",
      { goal: { restarts: true, restartFor: ["name"] } },
      ["[restart] The VM will restart for name."],
    ],
    [
      "what else it applies",
      { inputs: cores, ...theirs },
      [/restart for cpu.cores/, "The restart also applies what is already pending: bios, vga.type."],
    ],
    ["what else a shutdown applies", { ...stopFor, ...theirs }, [/also applies/]],
    [
      "what an earlier run left",
      { ...ours, ...theirs },
      ["[restart] The VM will restart for what an earlier run left pending (bios, cpu.cores, vga.type)."],
    ],
    [
      "an owed restart",
      { state: { owed: ["restart"] } },
      ["[restart] The VM will restart for what an earlier run left pending."],
    ],
    [
      "what stays pending",
      { inputs: { ...cores, reboot: "never" } },
      ['Left pending until the next restart, as reboot is "never": cpu.cores.'],
    ],
    ["nothing where none is needed or allowed", { inputs: { reboot: "never" }, unknown: ["cpu"] }, []],
    [
      "that it may",
      { unknown: ["cpu.cores", "description", "bios", "disks.scsi0"], live: { scsi0: volume(0) } },
      [/may restart, depending on what cpu.cores, bios, disks.scsi0 turns/],
    ],
    [
      "that an empty map or a list may",
      { unknown: ["disks", "remove", "undeclared", "cloudInit.onChange", "reboot"] },
      [/what disks, remove, undeclared, cloudInit.onChange turns/],
    ],
  ]);
  does(restart, [
    ["nothing if PVE plugged the change in after all", { inputs: cores }, []],
    ["shuts down for what is pending", ours, [SHUTDOWN, "read"], { owed: ["start"] }],
    ["shuts down for an owed restart", { state: { owed: ["restart"] } }, [SHUTDOWN, "read"], { owed: ["start"] }],
    ["nothing where restarts are forbidden", { ...ours, inputs: { reboot: "never" } }, []],
    ["nothing if none is needed", {}, []],
  ]);
  test("fails rather than restart unannounced", () =>
    expect(taken(restart, { ...ours, goal: { restarts: false } })).rejects.toThrow(
      /applies cores, bios only at a restart.*Run "pulumi up" again/,
    ));
});

describe("start", () => {
  const owed = { live: STOPPED, state: { owed: ["start"] } };
  does(start, [
    ["starts, and then owes only the wait", owed, ["POST status/start"], { owed: ["wait"] }],
    [
      "reads what the start has applied",
      { ...owed, live: { ...STOPPED, ...pending({ cores: "1" }) } },
      ["POST status/start", "read"],
    ],
    ["nothing for a guest that runs", { state: owed.state }, [], { owed: [] }],
    ["nothing for a guest that stays off", { live: STOPPED }, [], { owed: [] }],
    [
      "takes the mark off afterwards",
      { ...owed, live: { ...STOPPED, "@restarting": "1" } },
      ["POST status/start", "read", "PUT config delete=tags", "read"],
    ],
  ]);
});

describe("wait", () => {
  const MAC = "BC:24:11:00:00:01";
  const waiting = (waitFor, addresses?) => ({
    inputs: { waitFor },
    live: { net0: `virtio=${MAC}` },
    state: { owed: ["wait"] },
    model: { interfaces: async () => addresses && [{ name: "eth0", mac: MAC, addresses }] },
  });
  const never = wait(() => Promise.reject(new Error("waited")));

  does(never, [
    ["nothing unless it is owed", { inputs: { waitFor: { ipv4: true } } }, []],
    ["nothing for a guest that stays off", { ...waiting({ ipv4: true }), live: STOPPED }, []],
    ["nothing where nothing is asked", waiting({ ipv4: false, timeout: "1s" }), []],
  ]);

  test("ends when every wish is met, and reports the addresses", async () => {
    const guest = await taken(
      wait(),
      waiting({ ipv4: true, ipv6: true, cidr: "192.0.2.0/24" }, ["198.51.100.1", "192.0.2.7", "2001:db8::1"]),
    );
    expect([guest.state.owed, guest.live["@ipv4"]]).toEqual([[], "192.0.2.7"]);
  });

  test.each([
    [{ ipv4: true }, undefined, /300000 ms for VM 100 to report an IPv4 address. It reports nothing/],
    [{ ipv4: true, timeout: "9s" }, [], /9000 ms.*It reports no address/],
    [{ ipv4: true }, ["2001:db8::1"], /It reports 2001:db8::1\./],
    [
      { ipv4: true, ipv6: true },
      ["192.0.2.1", "192.0.2.2"],
      /an IPv4 address and an IPv6 address. It reports 192.0.2.1, 192.0.2.2/,
    ],
    [{ cidr: "192.0.2.0/24" }, ["198.51.100.1"], /an address in 192.0.2.0\/24/],
  ])("%j is not met by %j", (waitFor, addresses, message) =>
    expect(taken(wait(), waiting(waitFor, addresses))).rejects.toThrow(message),
  );

  test("gives the guest's own conditions the time that is left", async () => {
    let left;
    await taken(
      wait(async (_, remainingMs) => void (left = remainingMs())),
      waiting({ agent: true, timeout: "1m" }, []),
    );
    expect(left).toBe(60_000);
  });
});

describe("waitForBackup", () => {
  const locked = { live: { lock: "backup" }, routes: { "/nodes/pve1/qemu/100/config": {} } };
  const WAITS = ["The VM is being backed up, and the update waits for that to end."];
  says(waitForBackup, [
    ["nothing without a backup", { inputs: cores }, []],
    ["nothing without work", locked, []],
    ["that a write waits", { ...locked, inputs: { description: "new" } }, WAITS],
    ["that a migration waits", { ...locked, migration: { from: "pve1" } }, WAITS],
    ["that a restart waits", { ...locked, state: { owed: ["restart"] } }, WAITS],
  ]);
  does(waitForBackup, [["reads the guest again afterwards", { ...locked, inputs: cores }, ["read"]]]);
});
