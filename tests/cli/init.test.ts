import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { exampleGuests } from "../support/clone-scenario";
import { useSimulator } from "../support/simulator";
import { runCli } from "../support/terminal";

const simulator = useSimulator(exampleGuests);
let scratch, folder;
beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), "init-"));
  folder = join(scratch, "home lab");
});
afterEach(() => rmSync(scratch, { recursive: true }));

const read = (name) => readFileSync(join(folder, name), "utf8");
function write(name, content) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content, { mode: 0o755 });
}

const launch = (...args) =>
  spawnSync(join(folder, "proxmox-plugin/pulumi-resource-proxmox"), args, { encoding: "utf8" });

/** An empty PATH keeps the user's own pulumi out of these tests. */
function init(...args) {
  const { endpoint, apiToken, fingerprint } = simulator();
  const env = { PATH: scratch, PROXMOX_VE_API_TOKEN: apiToken };
  return runCli(["init", folder, "--endpoint", endpoint, "--fingerprint", fingerprint, ...args], { env });
}

test("a new project gets the plugin's entry, the pinned connection and a program that clones the template", async () => {
  const { exitCode, stdout } = await init("--json");
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ stack: "dev", template: 9000, tokenStored: false });
  expect(parse(read("Pulumi.yaml"))).toMatchObject({
    name: "home-lab",
    plugins: { providers: [{ name: "proxmox", path: "./proxmox-plugin" }] },
    runtime: {
      name: "nodejs",
      options: { typescript: false, nodeargs: "--require pulumi-proxmox/quick-start --require sucrase/register/ts" },
    },
  });
  expect(Object.keys(JSON.parse(read("package.json")).dependencies)).toEqual(["@pulumi/pulumi", "sucrase"]);
  expect(parse(read("Pulumi.dev.yaml")).config).toEqual({
    "proxmox:endpoint": simulator().endpoint,
    "proxmox:fingerprints": [simulator().fingerprint],
  });
  expect(read("index.ts")).toContain('clone: { name: "ubuntu-2404" }');
  expect(simulator().requests.filter(({ method }) => method !== "GET")).toEqual([]);
  expect(JSON.parse((await init("--json")).stdout).written).toEqual([]);
});

test("an existing project keeps its program, comments, line endings and other plugins", async () => {
  const original =
    "# Ours\r\nname: lab\r\nruntime: nodejs\r\nplugins:\r\n  providers:\r\n    - name: other\r\n      path: ./o\r\n";
  write("Pulumi.yml", original);
  write("Pulumi.prod.yml", "config:\n");
  write("index.ts", "mine");
  write("../node_modules/.bin/pulumi-resource-proxmox", '#!/bin/sh\necho started "$1"\n');
  expect((await init()).exitCode).toBe(0);
  expect(read("Pulumi.yml")).toBe(`${original}    - name: proxmox\r\n      path: ./proxmox-plugin\r\n`);
  expect(launch("a b").stdout).toBe("started a b\n");
  expect(parse(read("Pulumi.prod.yml")).config["proxmox:endpoint"]).toBe(simulator().endpoint);
  expect(read("index.ts")).toBe("mine");
  expect(readdirSync(folder)).toHaveLength(4);
});

test("in a fresh clone, the plugin's script says what to run", async () => {
  await init();
  expect(launch()).toMatchObject({ status: 1, stderr: expect.stringContaining('Run "pulumi install"') });
});

test.each([
  [
    "pnpm-lock.yaml",
    [],
    "pnpm install",
    { options: { nodeargs: "--require pulumi-proxmox/quick-start --import tsx" } },
  ],
  ["bun.lock", [], "bun install", "bun"],
  ["package-lock.json", ["--runtime", "ts-node"], "npm install", "nodejs"],
])("beside %s and with %j, the next step is %s", async (lockFile, flags, step, runtime) => {
  write(lockFile, "");
  write("package.json", '{\r\n\t"type": "module",\r\n\t"dependencies": { "pulumi-proxmox": "file:x.tgz" }\r\n}');
  expect(JSON.parse((await init("--json", ...flags)).stdout).next).toContain(step);
  expect(parse(read("Pulumi.yaml"))).toMatchObject({ runtime });
  expect(read("package.json")).toContain('\r\n\t"type": "module",\r\n');
  expect(JSON.parse(read("package.json"))).toMatchObject({
    dependencies: { "pulumi-proxmox": "file:x.tgz", "@pulumi/pulumi": expect.any(String) },
    scripts: { postinstall: "pulumi-proxmox install-plugin" },
  });
});

test("a project's own versions and scripts stay", async () => {
  const own = {
    devDependencies: { "@pulumi/pulumi": "3.200.0", "pulumi-proxmox": "x" },
    scripts: { postinstall: "y" },
  };
  write("package.json", JSON.stringify(own));
  await init();
  expect(JSON.parse(read("package.json"))).toMatchObject(own);
  expect(JSON.parse(read("package.json")).dependencies).toEqual({ sucrase: "^3" });
});

test.each([
  ["index.ts", "mine"],
  ["Pulumi.dev.yaml", "config:\n  proxmox:endpoint: other.example.com\n"],
])("what %s says is replaced only with --force", async (name, content) => {
  write(name, content);
  expect(await init()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("--force") });
  expect(readdirSync(folder)).toEqual([name]);
  expect(read(name)).toBe(content);
  expect((await init("--force")).exitCode).toBe(0);
  expect(read(name)).not.toContain(content);
});

test("a stored token is not replaced unasked", async () => {
  write("Pulumi.dev.yaml", "config:\n  proxmox:apiToken:\n    secure: abc\n");
  expect((await init("--api-token", simulator().apiToken)).stderr).toContain("has a token, so nothing was written");
});

test("in a terminal it asks, shows the fingerprint, and never shows the token", async () => {
  const { endpoint, apiToken, fingerprint } = simulator();
  const answers = [
    [/node \(name/, endpoint.replace("https://", "")],
    [/Pin it\?/, "y"],
    [/API token/, apiToken],
  ];
  const { exitCode, stdout, stderr } = await runCli(["init", folder], { answers, env: { PATH: scratch } });
  expect(stderr).toContain(fingerprint);
  expect(read("Pulumi.dev.yaml")).toContain(fingerprint);
  expect(stderr + stdout + read("Pulumi.dev.yaml")).not.toContain(apiToken.split("=")[1]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("The pulumi command is not installed")]);
  expect(stdout).toContain("pulumi config set --secret proxmox:apiToken");
});

test.each([
  ["unknown", []],
  ["different", ["--fingerprint", "AB".repeat(32)]],
])("nothing is sent to a host whose certificate is %s", async (_kind, flags) => {
  const { endpoint, apiToken, fingerprint } = simulator();
  const { exitCode, stderr } = await runCli([
    "init",
    folder,
    "--endpoint",
    endpoint,
    "--api-token",
    apiToken,
    ...flags,
  ]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(fingerprint)]);
  expect(simulator().requests).toEqual([]);
  expect(existsSync(folder)).toBe(false);
});

test.each([
  [["--template", "ubuntu"], /fits no template.*\n +9000 +ubuntu-2404/],
  [["--api-token", "root@pam!pulumi=00000000-0000-0000-0000-000000000000"], /error: .*token/is],
  [["--api-token", "just-the-secret"], /USER@REALM!NAME=SECRET/],
  [["--stack", "../up"], /not a stack's name/],
])("%j writes nothing and says why", async (flags, message) => {
  const { exitCode, stderr } = await init(...flags);
  expect(exitCode).toBeGreaterThan(0);
  expect(stderr).toMatch(message);
  expect(existsSync(folder)).toBe(false);
});

test("a template whose name another guest shares is cloned by its VMID", async () => {
  await simulator().api.put("/nodes/pve1/qemu/100/config", { name: "ubuntu-2404" });
  simulator().clock.advance(20_000);
  await init("--template", "ubuntu-2404");
  expect(read("index.ts")).toContain("clone: { vmId: 9000 }");
});

test("without a template, the first program only reads", async () => {
  await simulator().api.delete("/nodes/pve1/qemu/9000");
  expect((await init()).stderr).toContain("sees no VM template");
  expect(read("index.ts")).toContain("getVersionOutput");
});
