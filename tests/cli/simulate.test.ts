import { PassThrough } from "node:stream";
import { once } from "node:events";
import { commands } from "../../provider/cli/commands";
import { runCommandLine } from "../../provider/cli/dispatch";
import { Terminal } from "../../provider/cli/terminal";
import { exchange } from "../support/raw-api";
import { useSimulator } from "../support/simulator";
import { runCli } from "../support/terminal";

const sim = useSimulator();

test("simulate --json prints its login in one line, and serves until it is told to stop", async () => {
  const output = new PassThrough();
  const exit = runCommandLine(
    commands,
    ["simulate", "--json", "--nodes", "3", "--pve", "8"],
    new Terminal(output, output, output, {}),
  );
  const ready = JSON.parse(String(await once(output, "data")));
  const get = async (path: string) =>
    (await exchange(`${ready.endpoint}/api2/json${path}`, "GET", { Authorization: `PVEAPIToken=${ready.apiToken}` }))
      .body.data;

  expect(Object.keys(ready)).toEqual(["endpoint", "apiToken", "username", "password", "fingerprint"]);
  expect((await get("/version")).release).toBe("8.4");
  expect(await get("/nodes")).toMatchObject(
    ["pve1", "pve2", "pve3"].map((node) => ({ node, ssl_fingerprint: ready.fingerprint })),
  );
  process.emit("SIGTERM");
  expect(await exit).toBe(0);
  await expect(get("/version")).rejects.toThrow();
});

test("simulate says what to do about a port that is in use", async () => {
  const { exitCode, stderr } = await runCli(["simulate", "--port", new URL(sim().endpoint).port]);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/Port \d+ is in use\. Pass another --port/)]);
});
