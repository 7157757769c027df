// The archives' plugin runs on Bun, whose TLS, HTTP, streams and signals are not Node's.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { basename, join } from "node:path";
import { buildSync } from "esbuild";
import { publicationAt } from "../../provider/repository";
import { packageSchema } from "../../provider/schema";
import { version } from "../../provider/version";
import { guestOs } from "../../simulator/qemu";
import { serveSsh } from "../../simulator/ssh";
import { writeFolder } from "../../tools/generate/generate";
import { generateSdk } from "../../tools/generate/sdks";
import {
  archiveName,
  executableFolder,
  executableName,
  plugin,
  releaseFolder,
  targets,
} from "../../tools/package/release";
import { linkPackages, writeTranspiledProject } from "../../tools/project/node";
import { thisMachine } from "../../tools/toolchain/bun";
import { digest, packed, rawImage, stored, useWeb } from "../storage/web";
import { emptyProject, engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { makeTemplate } from "../support/vms";

const sim = useSimulator();
const web = useWeb();

async function stackOf(program: string, options = {}) {
  const stack = await engineStack({ connection: sim(), program, ...options });
  rmSync(join(stack.folder, "node_modules/.bin"));
  symlinkSync(executableFolder(thisMachine), join(stack.folder, "node_modules/.bin"));
  return stack;
}

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.unref().address().port}`;
}

test("it sends nothing to a host with another certificate, directly or through a proxy", async () => {
  const tunnels = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const upstream = connect(Number(new URL(sim().endpoint).port), "127.0.0.1");
    for (const end of [socket, upstream]) end.on("error", () => undefined);
    socket.pipe(upstream).pipe(socket);
  });
  const proxied = { PROXMOX_VE_ENDPOINT: "pve.test", https_proxy: await listening(proxy), npm_config_https_proxy: "" };
  const stack = await stackOf('new proxmox.Pool("k8s");');
  // Bun would read this by itself.
  writeFileSync(join(stack.folder, ".env"), "PROXMOX_VE_INSECURE=true\n");

  for (const route of [{}, proxied]) {
    const { output } = await stack.up({ mayFail: true, env: { ...route, PROXMOX_VE_FINGERPRINTS: "ab".repeat(32) } });
    expect(output).toContain("is not among the pinned fingerprints");
  }
  expect(sim().providerRequests()).toEqual([]);
  await stack.up({ env: proxied });
  expect(new Set(tunnels)).toEqual(new Set(["pve.test:8006"]));
  expect(await sim().api.get("/pools")).toMatchObject([{ poolid: "k8s" }]);
});

test("it uploads a large file, and unpacks each format", async () => {
  const formats = ["gz", "xz", "zst", "bz2"];
  const size = 600 * 2 ** 20;
  const download = (type) =>
    `new proxmox.storage.Download("${type}", { ...at, url: "${web.serve(`disk.img.${type}`, packed(type))}" });`;
  const stack = await stackOf(`const at = { node: "pve1", storage: "local" };
    new proxmox.storage.File("large", { ...at, path: "large.iso" });
    ${formats.map(download).join("\n")}`);
  writeFileSync(join(stack.folder, "large.iso"), "");
  truncateSync(join(stack.folder, "large.iso"), size);
  await stack.up();
  const listed = await sim().api.get("/nodes/pve1/storage/local/content");
  expect(listed.find(({ volid }) => volid === "local:iso/large.iso").size).toBe(size);
  for (const type of formats) expect(stored(sim(), `local:import/${type}.raw`).id).toBe(digest(rawImage));
});

test("it writes over SSH", async () => {
  const { settings } = await serveSsh(sim().cluster);
  const stack = await stackOf(
    'new proxmox.storage.File("ours.sh", { node: "pve1", storage: "local", content: "snippets", text: "echo" });',
    { secretConfig: { "proxmox:ssh": JSON.stringify(settings) } },
  );
  await stack.up();
  expect(stored(sim(), "local:snippets/ours.sh").id).toBe(digest("echo"));
});

test("Ctrl-C ends its wait, and the VM stays in state", async () => {
  await makeTemplate(sim());
  guestOs(sim().cluster, 9000).script({ agentInstalled: false });
  const stack = await stackOf(
    'new proxmox.VirtualMachine("web", { clone: { vmId: 9000 }, waitFor: { agent: true, timeout: "1h" } });',
  );
  let cli;
  const interrupt = ({ path }) => {
    if (path.endsWith("/agent/ping") && !cli.killed) cli.kill("SIGINT");
    return false;
  };
  sim().faults.inject({ kind: "500", match: interrupt });
  const { output } = await stack.up({ mayFail: true, onStart: (child) => (cli = child) });
  expect(output).toMatch(/Cancelled.*100 exists and is in the stack's state/s);
});

test("it is the command too, with no Node.js on PATH", async () => {
  const project = await emptyProject({ connection: sim(), env: { PATH: "" } });
  const { stdout } = await project.run(join(executableFolder(thisMachine), plugin), ["doctor"], { mayFail: true });
  expect(stdout).toContain("root@pam");
});

test("once the repository is set, an SDK makes Pulumi download the plugin by itself", async () => {
  const asked = [];
  // Pulumi refuses a download without a Content-Length, which a reply in one piece has.
  const server = createServer(({ url }, reply) => {
    asked.push(url);
    reply.end(readFileSync(join(releaseFolder, basename(url))));
  });
  const published = publicationAt(`${await listening(server)}/OWNER/NAME`);
  const sdk = await generateSdk("nodejs", JSON.stringify(packageSchema({ published })));

  const env = { PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "false" };
  const stack = await emptyProject({ connection: sim(), env });
  writeTranspiledProject(stack.folder, "test");
  writeFileSync(
    join(stack.folder, "Pulumi.yaml"),
    "name: test\nruntime: { name: nodejs, options: { typescript: false } }",
  );
  writeFolder(join(stack.folder, "sdk"), sdk.set("package.json", JSON.stringify({ version })));
  const stdin = { contents: 'import { Pool } from "./sdk/pool"; new Pool("k8s");', resolveDir: stack.folder };
  buildSync({ stdin, bundle: true, platform: "node", packages: "external", outfile: join(stack.folder, "index.js") });
  linkPackages(stack.folder);
  // Pulumi's own host would find the checkout's package, which names no server.
  rmSync(join(stack.folder, "node_modules/pulumi-proxmox"));
  await stack.createStack();
  await stack.up();
  const archive = archiveName(thisMachine.system, thisMachine.architecture);
  expect(asked).toEqual([`/OWNER/NAME/releases/download/v${version}/${archive}`]);
  expect(await sim().api.get("/pools")).toMatchObject([{ poolid: "k8s" }]);
});

/** Where each system's format of executables names the processor, and its numbers for amd64 and arm64. */
const formats = {
  linux: { magic: "\x7fELF", at: () => 18, amd64: 0x3e, arm64: 0xb7 },
  darwin: { magic: "\xcf\xfa\xed\xfe", at: () => 4, amd64: 7, arm64: 12 },
  windows: { magic: "MZ", at: (bytes) => bytes.readUInt32LE(60) + 4, amd64: 0x8664, arm64: 0xaa64 },
};

test.each(targets)("the archive for $system on $architecture holds an executable for it, with the plugin", (target) => {
  const archive = join(releaseFolder, archiveName(target.system, target.architecture));
  const bytes = execFileSync("tar", ["-xzOf", archive, executableName(target), "LICENSE"], { maxBuffer: Infinity });
  const format = formats[target.system];
  expect(bytes.toString("latin1", 0, format.magic.length)).toBe(format.magic);
  expect(bytes.readUInt16LE(format.at(bytes))).toBe(format[target.architecture]);
  expect(bytes.includes("/pulumirpc.ResourceProvider")).toBe(true);
});
