import { scriptCommands } from "../../simulator/inside";
import { scriptAllGuests } from "../../simulator/qemu";
import { serveSsh } from "../../simulator/ssh";
import { container } from "../containers/support";
import { osOf, scriptsIn } from "../inside/support";
import { secret, useStack } from "../support/stack";
import { guestOf, vm } from "../support/vms";

const use = useStack();
const disks = { scsi0: { storage: "data", size: "2G" } };
const runs = (...scripts: string[]) => scripts.map((run) => ({ run }));
const machine = (inputs) => vm({ vmId: 100, agent: { enabled: true }, disks, ...inputs });

describe.each([
  ["a VM", machine, { bios: "ovmf" }],
  ["a container", container, { features: { keyctl: false, nesting: false } }],
])("%s", (_, guest, restarting) => {
  beforeEach(async () => void (use().stack.config.ssh = (await serveSsh(use().sim.cluster)).settings));

  test("runs each step once, and a changed one with those after it", async () => {
    const { sim, stack } = use();
    const motd = { file: "/etc/motd", text: secret("hunter2"), mode: "0600" };
    await stack.up({ it: guest({ provision: [...runs("a", "b"), motd, ...runs("c")] }) });
    expect(osOf(sim).disk.files.get("/etc/motd")).toMatchObject({ content: Buffer.from("hunter2"), mode: "0600" });
    expect(stack.plainState()).not.toContain("hunter2");
    const { preview } = await stack.up({ it: guest({ provision: runs("a", "B", "c") }) });
    expect(preview.warnings.join()).toContain("provision[1] runs");
    await stack.up({ it: guest({ provision: runs("a", "c") }) });
    expect(scriptsIn(sim)).toEqual(["a", "b", "c", "B", "c"]);
  });

  test("owes a failed step, through a refresh too, and repeats no finished one", async () => {
    const { sim, stack } = use();
    scriptCommands(sim.cluster, { match: "second", exitCode: 100, stderr: "no such package\n" });
    const program = { it: guest({ provision: runs("first", "second", "third") }) };
    await expect(stack.apply(program)).rejects.toThrow(/provision\[1\] exited with 100[^]*no such package/);
    scriptCommands(sim.cluster, { match: "second" });
    await stack.refresh();
    await stack.up();
    expect(scriptsIn(sim)).toEqual(["first", "second", "second", "third"]);
  });

  test("is provisioned at its first start", async () => {
    const { sim, stack } = use();
    await stack.up({ it: guest({ provision: runs("a"), started: false }) });
    await sim.api.post(`/nodes/pve1/${guestOf(sim).type}/100/status/start`);
    await stack.refresh();
    await stack.up({ it: guest({ provision: runs("a") }) });
    expect(scriptsIn(sim)).toEqual(["a"]);
  });

  test("runs its hooks around each stop, and keeps running if beforeStop fails", async () => {
    const { sim, stack } = use();
    const hooks = { beforeStop: { run: "drain" }, afterStart: { run: "uncordon" } };
    await stack.up({ it: guest(hooks) });
    const { scripts } = osOf(sim);
    scriptCommands(sim.cluster, { match: "drain", exitCode: 1 });
    await expect(stack.apply({ it: guest({ ...hooks, ...restarting }) })).rejects.toThrow("was left running");
    expect([osOf(sim).boots, guestOf(sim).process]).toEqual([1, expect.anything()]);
    scriptCommands(sim.cluster, { match: "drain" });
    sim.faults.inject({ kind: "lost-before", match: /status\/shutdown/ });
    await stack.up();
    await stack.destroy();
    expect(scripts.map(({ script, boot }) => `${script} ${boot}`)).toEqual([
      "drain 1",
      "drain 1",
      "uncordon 2",
      "drain 2",
    ]);
  });
});

test("a hook runs in another guest, and is skipped for a delete once that is gone", async () => {
  const { sim, stack } = use();
  const control = machine({ vmId: 101 });
  const worker = (inputs) => machine({ beforeStop: { run: "drain", vmId: 101 }, ...inputs });
  await stack.up({ control, worker: worker({}) });
  await stack.up({ control, worker: worker({ started: false }) });
  expect([scriptsIn(sim, 100), scriptsIn(sim, 101)]).toEqual([[], ["drain"]]);
  await stack.up({ worker: worker({ started: true }) });
  expect((await stack.destroy()).warnings.join()).toContain("which does not exist, so the hook was not run");
});

test.each([
  [machine({ provision: [{}] }), "provision[0] needs either run or file"],
  [machine({ provision: [{ file: "/a" }] }), "needs either text or source"],
  [machine({ provision: [{ run: "a", mode: "644" }] }), "is for a step with file"],
  [machine({ provision: runs("a"), agent: undefined }), "Declare agent: { enabled: true }"],
  [machine({ waitFor: { poweredOff: true } }), "is for a template"],
  [container({ provision: runs("a") }), "reaches a container over SSH"],
])("mistake %# is refused in the preview", (it, message) =>
  expect(use().stack.preview({ it })).rejects.toThrow(message),
);

test.each([true, false])(
  "getFile does not block the preview of the update that makes its file (started: %s)",
  async (started) => {
    const { stack } = use();
    await stack.up({ it: machine({ started }) });
    let read;
    stack.onStart = ({ provider }) => {
      const update = provider.update.bind(provider);
      // The engine calls a function once the resource that gives its arguments is through.
      provider.update = async (request) => {
        const saved = await update(request);
        read = await provider.invoke("proxmox:guest:getFile", { vmId: 100, path: "/token" });
        return saved;
      };
    };
    const program = { it: machine({ started: true, provision: [{ file: "/token", text: "made" }] }) };
    expect((await stack.preview(program)).warnings.join()).toContain("takes it to be empty");
    expect(read.result.text.value).toBe("");
    await stack.apply(program);
    expect(read.result.text.value).toBe("made");
  },
);

test.each([
  [{ agentInstalled: false }, "has qemu-guest-agent installed"],
  [{ blockedCommands: ["guest-exec"] }, "forbids guest-exec"],
  [{ exec: () => undefined }, "It has no cloud-init"],
])("a wait for cloud-init in a guest with %j names the cause", async (behaviour, cause) => {
  scriptAllGuests(use().sim.cluster, behaviour);
  await expect(use().stack.apply({ it: machine({ waitFor: { cloudInit: true, timeout: "10s" } }) })).rejects.toThrow(
    cause,
  );
});

test("a guest that runs but never answers does not block the preview of its own update", async () => {
  const { sim, stack } = use();
  await stack.up({ it: machine({}) });
  osOf(sim).script({ agentInstalled: false });
  let read;
  stack.onStart = ({ provider }) => {
    const update = provider.update.bind(provider);
    provider.update = async (request) => {
      const saved = await update(request);
      read = await provider.invoke("proxmox:guest:getFile", { vmId: 100, path: "/token" });
      return saved;
    };
  };
  expect((await stack.preview({ it: machine({ description: "Mended" }) })).warnings.join()).toContain("to be empty");
  expect(read.result.text.value).toBe("");
});
