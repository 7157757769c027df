import { once } from "node:events";
import { truncateSync, writeFileSync } from "node:fs";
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
import { heading, judge } from "./support/report";
import { pluginUsage } from "./support/usage";

const GIB = 1024 ** 3;
const SIZE = 4 * GIB;
const LIMIT_MB = 200;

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
    const { peakMegabytes } = await pluginUsage(folder, (env) => project.up({ env }));
    const { size } = volumesOf(simulator.cluster).get("pve1", volid);
    if (size !== SIZE) throw new Error(`PVE stored ${size} of ${SIZE} bytes.`);
    judge(label, peakMegabytes, "at most", LIMIT_MB, " MB");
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
  heading(`The plugin's peak memory while it sends ${SIZE / GIB} GiB`);
  try {
    await measure(simulator, "`storage.File`, a local file", "local:iso/large.iso", (folder) => {
      writeFileSync(join(folder, "large.iso"), "");
      truncateSync(join(folder, "large.iso"), SIZE);
      return 'new proxmox.storage.File("large", { path: "large.iso" });';
    });
    const url = `http://127.0.0.1:${(web.address() as AddressInfo).port}/disk.img.gz`;
    await measure(
      simulator,
      "`storage.Download`, a `.img.gz` that it unpacks",
      "local:import/large.raw",
      () => `new proxmox.storage.Download("large", { url: "${url}" });`,
    );
  } finally {
    web.close();
    await simulator.stop();
  }
});
