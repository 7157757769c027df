import type { ChildProcess } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { allGuests } from "../../simulator/guests/store";
import { guestOs } from "../../simulator/qemu";
import { descendantsOf, signalProcess } from "../../tools/support/process";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { guestOf, makeTemplate } from "../support/vms";
import { leaks } from "./leaks";

const sim = useSimulator();
beforeEach(() => makeTemplate(sim()));

const web = (more = "", options = "{}") =>
  `new proxmox.VirtualMachine("web", { clone: { name: "ubuntu" }, ${more} }, ${options});`;
/** The agent never answers, so a run that is not cut short outlasts the test. */
const waiting = 'waitFor: { agent: true, timeout: "1h" }';
const ids = () => allGuests(sim().cluster).map(({ vmid }) => vmid);

/** Options for an `up` that is acted upon when PVE gets the first request that fits. */
function upUntil(request: RegExp, act: (cli: ChildProcess) => void) {
  let cli: ChildProcess | undefined;
  const match = ({ method, path }) => {
    if (cli && request.test(`${method} ${path}`)) {
      act(cli);
      cli = undefined;
    }
    return false;
  };
  sim().faults.inject({ kind: "500", match });
  return { mayFail: true, onStart: (child: ChildProcess) => (cli = child) };
}

test("Ctrl-C and customTimeouts end a wait, and the VM stays in state until an up finishes it", async () => {
  guestOs(sim().cluster, 9000).script({ agentInstalled: false });
  const stack = await engineStack({ connection: sim(), program: web(waiting) });
  const stored = () => stack.resources().find(({ urn }) => urn.endsWith("::web"));

  const interrupted = await stack.up(upUntil(/agent\/ping/, (cli) => cli.kill("SIGINT")));
  expect(interrupted.output).toMatch(/Cancelled.*100 exists and is in the stack's state/s);
  expect([stored().id, stack.stateText()]).toEqual(["100", expect.not.stringContaining("pending_operations")]);

  stack.setProgram(web(waiting, '{ customTimeouts: { update: "3s" } }'));
  const timedOut = await stack.up({ mayFail: true });
  expect(timedOut.output).toContain("Timed out after 3s. Raise customTimeouts");
  expect(stored().id).toBe("100");

  stack.setProgram(web());
  expect((await stack.up()).steps).toMatchObject([{ op: "update", name: "web" }]);
  expect([ids(), stored().initErrors]).toEqual([[100, 9000], undefined]);
});

test("after kill -9 no plugin lingers, and the next up names the half-made VM instead of making a second", async () => {
  const stack = await engineStack({ connection: sim(), program: web() });
  const isPlugin = ({ command }) => command.includes("pulumi-resource-proxmox");
  let started: ReturnType<typeof descendantsOf> = [];
  const kill = (victim: "cli" | "plugin") => (cli: ChildProcess) => {
    started = descendantsOf(cli.pid);
    signalProcess(victim === "cli" ? cli.pid : started.find(isPlugin).pid, "SIGKILL");
  };
  const lingering = async () => {
    const left = () =>
      descendantsOf(0).filter(({ pid, command }) =>
        started.some((ours) => ours.pid === pid && ours.command === command),
      );
    for (let look = 0; look < 100 && left().some(isPlugin); look++) await setTimeout(200);
    const found = left();
    for (const { pid } of found) signalProcess(pid, "SIGKILL");
    // Pulumi's own Node.js host outlives a killed CLI.
    return found.filter(isPlugin);
  };
  const named = 'An interrupted run left VM 100 half made and outside the stack. Take it over with "pulumi import ';

  // In mid-clone, while the VM has no name of ours yet.
  await stack.up(upUntil(/qmclone.*status/, kill("cli")));
  expect([started.some(isPlugin), await lingering()]).toEqual([true, []]);
  await stack.pulumi(["cancel", "--yes"]);
  const refused = await stack.up({ mayFail: true });
  expect(refused.output).toContain(named);
  expect(refused.output).toContain('remove it on pve1 with "qm stop 100; qm destroy 100"');
  expect(ids()).toEqual([100, 9000]);
  await sim().api.delete("/nodes/pve1/qemu/100");

  // After the rename.
  await stack.up(upUntil(/status\/start/, kill("plugin")));
  expect(await lingering()).toEqual([]);
  const { output } = await stack.up({ mayFail: true });
  expect(output).toContain(named);
  await stack.pulumi([.../"pulumi (import [^"]+)"/.exec(output)[1].split(" "), "--yes", "--skip-preview"]);
  await stack.up();
  expect([ids(), guestOf(sim()).config.name]).toEqual([[100, 9000], "web"]);
});

test("no secret is in the output, an error, plain state, or a verbose log beyond the engine's own dump of properties", async () => {
  const program = `
    new proxmox.Pool("pool", { comment: pulumi.secret("canary-comment") });
    new proxmox.access.User("ops", { name: "ops@pve", password: "canary-user" });
    export const token = new proxmox.access.Token("ci", { user: "root@pam" }).value;
    new proxmox.VirtualMachine("seeded", { clone: { name: "ubuntu" }, cloudInit: { userData: pulumi.secret("#cloud-config\\nruncmd: [canary-data]\\n") } });
    ${web('description: pulumi.secret("canary-description"), cloudInit: { password: "canary-guest" }')}`;
  const stack = await engineStack({
    connection: sim(),
    program,
    secretConfig: { "proxmox:headers": '{"X-Key":"canary-header"}' },
  });
  const verbose = ["--diff", "-v=9", "--logflow", "--logtostderr"];
  sim().faults.inject({ kind: "failed-task", match: /status\/start/, times: 2 });
  const failed = await stack.up({ args: [...verbose, "--continue-on-error"], mayFail: true });
  const afterFailure = stack.stateText();
  const mended = await stack.up({ args: [...verbose, "--refresh"] });
  expect(failed.errors.join()).toContain("Input/output error");
  expect(mended.output.includes("Marshaling property")).toBe(true);

  const canaries = ["comment", "user", "data", "description", "guest", "header"].map((name) => `canary-${name}`);
  const tokens = [sim().apiToken, String((await stack.outputs()).token)].map((token) => token.split("=").at(-1));
  const lines = `${failed.output}\n${mended.output}`.split("\n");
  // At this level Pulumi's engine and SDK dump each resource's properties, secret or not.
  const dump = /"msg":"((Unm|M)arshaling property for RPC|Planner decided|(eventSink::Debug\S*)?RegisterResource RPC)/;
  const shown = [...lines.filter((line) => !dump.test(line)), afterFailure, stack.stateText()];
  expect(leaks(shown.join("\n"), [...canaries, ...tokens])).toEqual([]);
  // A token from the environment never reaches the engine.
  expect(leaks(lines.join("\n"), [tokens[0]])).toEqual([]);
});
