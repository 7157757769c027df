import { writeFileSync } from "node:fs";
import { scriptCommands } from "../../simulator/inside";
import { useFolder } from "../storage/web";
import { startTestSimulator } from "../support/simulator";
import { secret, useStack } from "../support/stack";
import { command, osOf, runningGuest, scriptsIn } from "./support";

const use = useStack();

describe.each(["qemu", "lxc"])("in a %s guest", (type) => {
  let ssh;
  beforeEach(async () => {
    ssh = await runningGuest(use().sim, type);
    use().stack.config.ssh = ssh?.settings;
  });

  test("a command runs at create and when an input changes, and onDelete at the end", async () => {
    const { sim, stack } = use();
    scriptCommands(sim.cluster, { match: "greet", stdout: "grüß ✓\n", stderr: "careful\n", seconds: 30 });
    const inputs = { run: "greet", environment: { WHO: "a=b\n'c'" }, stdin: "in" };
    const { statuses } = await stack.up({ job: command(inputs) });
    expect(stack.outputs("job")).toMatchObject({ stdout: "grüß ✓\n", stderr: "careful\n", exitCode: 0 });
    expect(statuses.join("\n")).toContain("the command: grüß ✓");
    expect(osOf(sim).scripts).toMatchObject([{ environment: inputs.environment, stdin: "in" }]);

    await stack.up({ job: command({ ...inputs, onDelete: "leave", timeout: "1h" }) });
    await stack.up({ job: command({ ...inputs, onDelete: "leave", triggers: [{ any: 1 }] }) });
    await stack.destroy();
    expect(scriptsIn(sim)).toEqual(["greet", "greet", "leave"]);
    expect(osOf(sim).jobs.size).toBe(0);
  });

  test("a failure gives the exit code and the end of the output, and the next up tries again", async () => {
    const { sim, stack } = use();
    const stdout = Array.from({ length: 100 }, (_, line) => `line ${line}\n`).join("");
    scriptCommands(sim.cluster, { match: "build", exitCode: 3, stdout, stderr: "no compiler\n" });
    const failure = await stack.apply({ job: command({ run: "build" }) }).catch(({ message }) => message);
    expect(failure).toMatch(/exited with 3 in (VM|container) 100[^]*line 99\n {2}no compiler/);
    expect(failure).not.toContain("line 0");
    scriptCommands(sim.cluster, { match: "build" });
    await stack.up();
    expect(scriptsIn(sim)).toEqual(["build", "build"]);
  });

  test("a secret is in no argument list, message or plain state, even if the command prints it", async () => {
    const { sim, stack } = use();
    scriptCommands(sim.cluster, { match: "join", stdout: "using hunter2-token\n", seconds: 5 });
    const { statuses } = await stack.up({
      job: command({ run: "join", environment: { TOKEN: secret("hunter2-token") } }),
    });
    const lines = [...osOf(sim).executions.map((execution) => execution.command.join(" ")), ...(ssh?.commands ?? [])];
    expect(new Set(lines)).toEqual(new Set([ssh ? "/usr/sbin/pct exec 100 -- /bin/sh -s" : "/bin/sh -s"]));
    expect(statuses.join() + stack.plainState()).not.toContain("hunter2");
  });

  test("output beyond the limit is cut, and says so", async () => {
    const { sim, stack } = use();
    scriptCommands(sim.cluster, { match: "flood", stdout: `${"x".repeat(2 ** 20)}the end` });
    await stack.apply({ job: command({ run: "flood", stdin: "y".repeat(2 ** 21) }) });
    expect(stack.outputs("job").stdout).toMatch(/^\[7 earlier bytes were cut\]\nx+the end$/);
    expect(osOf(sim).scripts[0].stdin).toHaveLength(2 ** 21);
  });

  test("a command that outlasts its timeout is stopped", async () => {
    const { sim, stack } = use();
    scriptCommands(sim.cluster, { match: "hang", stdout: "waiting\n", seconds: 600 });
    await expect(stack.apply({ job: command({ run: "hang", timeout: "20s" }) })).rejects.toThrow(
      /did not end within 20s[^]*waiting/,
    );
    expect(osOf(sim).jobs.size).toBe(0);
  });

  test("after an interruption the next up awaits the same run", async () => {
    const { sim, stack } = use();
    scriptCommands(sim.cluster, { match: "migrate", stdout: "migrating\n", seconds: 60 });
    stack.onStatus = (message, run) => message.includes(": migrating") && run.provider.cancel();
    await expect(stack.apply({ job: command({ run: "migrate" }) })).rejects.toThrow("Cancelled");
    stack.onStatus = undefined;
    await stack.up();
    expect(scriptsIn(sim)).toEqual(["migrate"]);
  });

  test("a lost reply does not run it twice", async () => {
    const { sim, stack } = use();
    let losses = 2;
    if (ssh) ssh.losesAnswer = () => losses-- > 0;
    else for (const match of [/agent\/exec$/, /agent\/exec-status/]) sim.faults.inject({ kind: "lost-after", match });
    await stack.up({ job: command({ run: "once" }) });
    expect((ssh?.commands ?? osOf(sim).executions).length).toBeGreaterThan(3);
    expect(scriptsIn(sim)).toEqual(["once"]);
  });

  test("a stopped guest refuses a command, and lets one be deleted", async () => {
    const { sim, stack } = use();
    const first = command({ run: "join", onDelete: "leave" });
    await stack.up({ first });
    await sim.api.post(`/nodes/pve1/${type}/100/status/stop`);
    await expect(stack.apply({ first, second: command({ run: "more" }) })).rejects.toThrow("100 is not running");
    expect((await stack.destroy()).warnings.join()).toContain("onDelete was not run");
  });
});

test.each([
  ["is not configured", { agent: undefined }, {}, "Declare agent: { enabled: true }"],
  ["is absent", {}, { agentInstalled: false }, "qemu-guest-agent is installed and running"],
  ["forbids commands", {}, { blockedCommands: ["guest-exec"] }, "forbids guest-exec"],
])("an agent that %s has its own error", async (_, config, behaviour, advice) => {
  const { sim, stack } = use();
  osOf(sim).script(behaviour);
  await runningGuest(sim, "qemu", config);
  await expect(stack.apply({ job: command({ run: "true" }) })).rejects.toThrow(advice);
});

test("a reboot in the middle of a command is reported, and does not run it again", async () => {
  const { sim, stack } = use();
  await runningGuest(sim, "qemu");
  osOf(sim).script({
    run: (_, os) => (sim.cluster.later(5000, () => os.boot(undefined)), { exitcode: 0, ms: 60_000 }),
  });
  await expect(stack.apply({ job: command({ run: "upgrade" }) })).rejects.toThrow("as by a reboot");
  expect(scriptsIn(sim)).toEqual(["upgrade"]);
});

test("Windows gets PowerShell", async () => {
  const { sim, stack } = use();
  await runningGuest(sim, "qemu", { ostype: "win11" });
  await stack.up({ job: command({ run: "Get-Date" }) });
  expect(osOf(sim).scripts[0].interpreter).toEqual(expect.arrayContaining(["powershell.exe", "-File"]));
});

test("a container without an SSH login is refused in the preview", async () => {
  const { sim, stack } = use();
  await runningGuest(sim, "lxc");
  await expect(stack.preview({ job: command({ run: "true" }) })).rejects.toThrow("the provider has no SSH login");
});

describe("commands.json beside the simulator's guests", () => {
  const inFolder = useFolder();
  const start = (rules: string) => {
    writeFileSync(inFolder("100.qemu.conf"), "agent: 1\n");
    writeFileSync(inFolder("commands.json"), rules);
    return startTestSimulator({ guestsDir: inFolder() });
  };

  test("says what a command does", async () => {
    const simulator = await start('[{ "match": "k3s", "exitCode": 4, "files": { "/k3s.yaml": "made" } }]');
    expect(osOf(simulator).followRules("install k3s").exitcode).toBe(4);
    expect(osOf(simulator).disk.text("/k3s.yaml")).toBe("made");
    await simulator.stop();
  });

  test("is refused with its mistake", () =>
    expect(start('[{ "match": "a", "exitcode": 1 }]')).rejects.toThrow('rule 1 has "exitcode", which is none of'));
});
