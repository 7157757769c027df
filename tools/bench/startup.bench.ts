import { spawn } from "node:child_process";
import { once } from "node:events";
import { bundleForExecutables, compileExecutable } from "../package/executable";
import { inRoot } from "../paths";
import { script } from "../support/script";
import { thisMachine } from "../toolchain/bun";
import { heading, judge, median, row } from "./support/report";

const runs = 21;

async function timeToFirstLine([command = "", ...args]: string[]): Promise<number> {
  const started = performance.now();
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  await Promise.race([
    once(child.stdout, "data"),
    closed.then(() => Promise.reject(new Error(`${command} printed nothing.`))),
  ]);
  const elapsed = performance.now() - started;
  // The plugin exits when its input ends.
  child.stdin.end();
  await closed;
  return elapsed;
}

script(async () => {
  await bundleForExecutables();
  const subjects = [
    [process.execPath, "--eval", "console.log(0)"],
    [process.execPath, inRoot("bin/pulumi-resource-proxmox"), "127.0.0.1:0"],
    [await compileExecutable(thisMachine), "127.0.0.1:0"],
    [process.execPath, inRoot("bin/pulumi-proxmox"), "--version"],
    [process.execPath, inRoot("bin/pulumi-resource-proxmox.js"), "127.0.0.1:0"],
  ];
  const samples = subjects.map((args) => ({ args, times: [] as number[] }));
  // Interleaved, so that a change in the machine's load hits all alike.
  for (let round = 0; round < runs; round++) {
    for (const { args, times } of samples) times.push(await timeToFirstLine(args));
  }
  const [bare = NaN, toPort = NaN, executable = NaN, command = NaN, uncached = NaN] = samples.map(({ times }) =>
    median(times),
  );
  heading(`Start-up, median of ${runs} runs`);
  row("Bare Node.js", `${bare.toFixed(0)} ms`);
  judge("The plugin, to its port line: beyond that", toPort - bare, "at most", 150, " ms");
  judge("What its code cache saves", uncached - toPort, "at least", 100, " ms");
  row("The self-contained plugin, to its port line", `${executable.toFixed(0)} ms`);
  row("`pulumi-proxmox --version`: beyond that", `${(command - bare).toFixed(0)} ms`);
});
