import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { type Simulator, startSimulator } from "../../simulator";
import { volumesOf } from "../../simulator/storage";
import { linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../project/node";
import { connectionVariables, Project } from "../project/project";
import { script } from "../support/script";
import { ensureEngine } from "../toolchain/engine";

const GIB = 1024 ** 3;
const SIZE = 4 * GIB;
const LIMIT_MB = 200;

/** Loaded into every Node.js process of the run. The plugin notes its peak often, as the engine may kill it. */
const probe = `
if (/pulumi-resource-proxmox/.test(process.argv[1])) {
  const note = () => require("fs").appendFileSync(__dirname + "/peak-" + process.pid, process.resourceUsage().maxRSS + "\\n");
  setInterval(note, 100).unref();
  process.on("exit", note);
}`;

function peakMegabytes(folder: string): number {
  const notes = readdirSync(folder).filter((name) => name.startsWith("peak-"));
  const kibibytes = notes.flatMap((name) => readFileSync(join(folder, name), "utf8").split("\n").map(Number));
  if (kibibytes.length === 0) throw new Error("The plugin reported no memory use.");
  return (Math.max(...kibibytes) * 1024) / 1e6;
}

async function measure(
  simulator: Simulator,
  label: string,
  volid: string,
  prepare: (folder: string) => string,
): Promise<void> {
  const project = new Project(await ensureEngine(), connectionVariables(simulator));
  const { folder } = project;
  try {
    writeTranspiledProject(folder, "bench");
    writeTranspiledProgram(folder, prepare(folder));
    linkPackages(folder);
    await project.createStack();
    writeFileSync(join(folder, "probe.js"), probe);
    const started = performance.now();
    await project.up({
      args: ["--skip-preview"],
      env: { NODE_OPTIONS: `--require ${JSON.stringify(join(folder, "probe.js"))}` },
    });
    const seconds = (performance.now() - started) / 1000;
    const { size } = volumesOf(simulator.cluster).get("pve1", volid);
    const peak = peakMegabytes(folder);
    console.log(
      `  ${label.padEnd(30)} ${size / GIB} GiB stored in ${seconds.toFixed(0)} s, peak ${peak.toFixed(0)} MB`,
    );
    if (size !== SIZE || peak >= LIMIT_MB) throw new Error(`Expected ${SIZE / GIB} GiB in under ${LIMIT_MB} MB.`);
  } finally {
    project.dispose();
  }
}

script(async () => {
  const simulator = await startSimulator();
  const member = gzipSync(Buffer.alloc(64 * 1024 ** 2));
  const image = Buffer.concat(Array.from({ length: SIZE / (64 * 1024 ** 2) }, () => member));
  const web = createServer((_, response) => response.end(image)).listen(0, "127.0.0.1");
  await once(web, "listening");
  console.log(`The plugin's resident memory during one "pulumi up", Node.js ${process.version}`);
  try {
    await measure(simulator, "storage.File, a local file", "local:iso/large.iso", (folder) => {
      writeFileSync(join(folder, "large.iso"), "");
      truncateSync(join(folder, "large.iso"), SIZE);
      return 'new proxmox.storage.File("large", { path: "large.iso" });';
    });
    const url = `http://127.0.0.1:${(web.address() as AddressInfo).port}/disk.img.gz`;
    await measure(
      simulator,
      "storage.Download, a .img.gz",
      "local:import/large.raw",
      () => `new proxmox.storage.Download("large", { url: "${url}" });`,
    );
  } finally {
    web.close();
    await simulator.stop();
  }
});
