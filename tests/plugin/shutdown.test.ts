import { spawn } from "node:child_process";
import { once } from "node:events";
import { inRoot } from "../../tools/paths";
import { ensureBuilt } from "../support/engine";

test("an idle plugin ends on the engine's SIGINT, so that no command waits to kill it", async () => {
  await ensureBuilt();
  const plugin = spawn(inRoot("bin/pulumi-resource-proxmox"), { timeout: 60_000, killSignal: "SIGKILL" });
  await once(plugin.stdout, "data");
  plugin.kill("SIGINT");
  expect(await once(plugin, "exit")).toEqual([0, null]);
});
