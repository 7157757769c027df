import { spawn } from "node:child_process";
import { once } from "node:events";
import { inRoot } from "../paths";
import { script } from "../support/script";
import { heading, judge, median, row } from "./support/report";

const runs = 21;
const subjects = [
  ["--eval", "console.log(0)"],
  [inRoot("bin/pulumi-resource-proxmox"), "127.0.0.1:0"],
  [inRoot("bin/pulumi-proxmox"), "--version"],
];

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
  const samples = subjects.map((args) => ({ args, times: [] as number[] }));
  // Interleaved, so that a change in the machine's load hits all alike.
  for (let round = 0; round < runs; round++) {
    for (const { args, times } of samples) times.push(await timeToFirstLine(args));
  }
  const [bare = NaN, toPort = NaN, command = NaN] = samples.map(({ times }) => median(times));
  heading(`Start-up, median of ${runs} runs`);
  row("Bare Node.js", `${bare.toFixed(0)} ms`);
  judge("The plugin, to its port line: beyond that", toPort - bare, "at most", 150, " ms");
  row("`pulumi-proxmox --version`: beyond that", `${(command - bare).toFixed(0)} ms`);
});
