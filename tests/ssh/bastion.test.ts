import { serveSsh } from "../../simulator/ssh";
import { command, runningGuest, scriptsIn } from "../inside/support";
import { stored } from "../storage/web";
import { declare, useStack } from "../support/stack";

const use = useStack({ nodes: 2 });
const snippet = declare("storage:File", {
  node: "pve1",
  storage: "local",
  name: "a.sh",
  text: "é\n",
  executable: true,
});

test("a user with sudo reaches a node through a jump host", async () => {
  const { sim, stack } = use();
  const ssh = await runningGuest(sim, "lxc");
  ssh.accounts.set("ops", { sudo: true }).set("guard", { sudo: false });
  stack.config.ssh = { ...ssh.settings, username: "ops", sudo: true, jumpHost: `guard@${ssh.settings.nodes.pve2}` };
  await stack.up({ snippet, job: command({ run: "id" }) });
  expect(scriptsIn(sim)).toEqual(["id"]);
  expect(String(stored(sim, "local:snippets/a.sh").bytes)).toBe("é\n");
  expect(ssh.modes.get("pve1:/var/lib/vz/snippets/a.sh")).toBe(0o755);
  expect(new Set(ssh.forwards)).toEqual(new Set([ssh.settings.nodes.pve1]));
  expect(ssh.commands.filter((line) => !line.startsWith("sudo -n ") || line.includes("a.sh"))).toEqual([]);
});

test.each([
  [{ sudo: true }, "without a password (NOPASSWD)"],
  [{}, "set the provider's ssh.sudo"],
])("a user who is not root is told what to do under %j", async (more, advice) => {
  const { sim, stack } = use();
  const ssh = await runningGuest(sim, "lxc");
  ssh.accounts.set("ops", { sudo: false });
  stack.config.ssh = { ...ssh.settings, username: "ops", ...more };
  await expect(stack.apply({ job: command({ run: "id" }) })).rejects.toThrow(advice);
});

test("the jump host's key is verified too", async () => {
  const { sim, stack } = use();
  const [nodes, stranger] = [await serveSsh(sim.cluster), await serveSsh(sim.cluster)];
  stack.config.ssh = { ...nodes.settings, jumpHost: stranger.settings.nodes.pve1 };
  await expect(stack.apply({ snippet })).rejects.toThrow(`shows the SSH host key ${stranger.settings.hostKeys[0]}`);
});
