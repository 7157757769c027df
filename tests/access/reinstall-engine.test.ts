import { homelab, inventory } from "./homelab";
import { engineStack } from "../support/engine";
import { toTypeScript } from "../support/program";
import { useSimulator } from "../support/simulator";
import { runCli } from "../support/terminal";

const sim = useSimulator();

test("a reinstalled host comes back with one command, and an emptied one can be destroyed", async () => {
  const program = homelab("VM.GuestAgent.Audit");
  const stack = await engineStack({ program: toTypeScript(program) });
  // The stack's configuration is the harder place for a login, since refresh and destroy use its stored copy.
  const storeLogin = () =>
    stack.setConfig(
      { "proxmox:endpoint": sim().endpoint, "proxmox:fingerprints": sim().fingerprint },
      { "proxmox:apiToken": sim().apiToken },
    );
  await storeLogin();
  await stack.up();
  const before = await inventory(sim());
  expect(Object.keys(before.role)).toHaveLength(22);

  await sim().reinstall();
  const refused = await stack.up({ args: ["--refresh"], mayFail: true });
  expect(refused.errors.join()).toMatch(
    new RegExp(`reinstalled host[^]*pulumi config set .* ${sim().fingerprint}[^]*--run-program`),
  );
  expect(stack.resources().filter(({ type }) => type.startsWith("proxmox:"))).toHaveLength(Object.keys(program).length);

  await storeLogin();
  expect((await runCli(["doctor", "--cwd", stack.folder], { env: stack.env })).stdout).toMatch(
    /From the selected stack[^]*All is well/,
  );
  await stack.up({ args: ["--refresh", "--run-program"] });
  expect(await inventory(sim())).toEqual(before);
  await stack.expectEmptyPreview({ refresh: true });

  await sim().reinstall();
  await storeLogin();
  await stack.destroy({ args: ["--run-program"] });
  expect(stack.resources()).toEqual([]);
});
