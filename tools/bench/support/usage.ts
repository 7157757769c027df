import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Usage {
  peakMegabytes: number;
  cpuSeconds: number;
}

/** Loaded into every Node.js and Bun process of the run. The plugin notes its usage often, as the engine may kill it. */
const probe = `
if (/pulumi-resource-proxmox/.test(process.argv[1])) {
  const note = () => {
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    require("fs").appendFileSync(__dirname + "/usage-" + process.pid, [maxRSS, userCPUTime + systemCPUTime] + "\\n");
  };
  note();
  setInterval(note, 100).unref();
  process.on("exit", note);
}`;

/** The plugin's peak resident memory and CPU time in a command that runs with the given variables. */
export async function pluginUsage<T>(
  parent: string,
  work: (env: NodeJS.ProcessEnv) => Promise<T>,
): Promise<Usage & { result: T }> {
  const folder = mkdtempSync(join(parent, "probe-"));
  writeFileSync(join(folder, "probe.js"), probe);
  const path = join(folder, "probe.js");
  const result = await work({ NODE_OPTIONS: `--require ${JSON.stringify(path)}`, BUN_OPTIONS: `--preload=${path}` });
  const processes = readdirSync(folder)
    .filter((name) => name.startsWith("usage-"))
    .map((name) => {
      const lastNote = readFileSync(join(folder, name), "utf8").trim().split("\n").at(-1) ?? "";
      const [kibibytes = NaN, microseconds = NaN] = lastNote.split(",").map(Number);
      return { kibibytes, microseconds };
    });
  if (processes.length === 0) throw new Error("The plugin reported no usage.");
  return {
    result,
    peakMegabytes: (Math.max(...processes.map(({ kibibytes }) => kibibytes)) * 1024) / 1e6,
    cpuSeconds: processes.reduce((sum, { microseconds }) => sum + microseconds, 0) / 1e6,
  };
}
