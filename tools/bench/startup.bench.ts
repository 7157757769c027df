import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { inRoot } from "../paths";
import { script } from "../support/script";

const runs = 21;
const plugin = inRoot("bin/pulumi-resource-proxmox");
const subjects = {
  "bare Node.js": ["--eval", "console.log(0)"],
  "plugin, to its port": [plugin, "127.0.0.1:0"],
  "pulumi-proxmox --version": [inRoot("bin/pulumi-proxmox"), "--version"],
};

async function timeToFirstLine(args: string[]): Promise<number> {
  const started = performance.now();
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  await Promise.race([
    once(child.stdout, "data"),
    closed.then(() => Promise.reject(new Error(`${args[0]} printed nothing.`))),
  ]);
  const elapsed = performance.now() - started;
  // The plugin exits when its input ends, and the first run then leaves V8's code cache.
  child.stdin.end();
  await closed;
  return elapsed;
}

script(async () => {
  const samples = Object.entries(subjects).map(([name, args]) => ({ name, args, times: [] as number[] }));
  // Interleaved, so that a change in the machine's load hits all alike.
  for (let round = 0; round < runs; round++) {
    for (const { args, times } of samples) times.push(await timeToFirstLine(args));
  }
  console.log(
    `Start-up, ${runs} runs, Node.js ${process.version}, plugin of ${(statSync(`${plugin}.js`).size / 1e6).toFixed(1)} MB`,
  );
  for (const { name, times } of samples) {
    times.sort((a, b) => a - b);
    console.log(`  ${name.padEnd(26)} median ${times[runs >> 1]?.toFixed(0)} ms, best ${times[0]?.toFixed(0)} ms`);
  }
});
