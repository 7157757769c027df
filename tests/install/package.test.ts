import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, delimiter, dirname, join } from "node:path";
import manifest from "../../package.json";
import { architectures, archiveName, plugin, releaseFolder, systems, tarball } from "../../tools/package/release";
import { inRoot, root } from "../../tools/paths";
import { ensureCondaPackages, hasMicromamba } from "../../tools/toolchain/conda";
import { nodeLtsMajor, oldestPulumiVersion } from "../../tools/toolchain/pins";
import { VM_V8 } from "../migration/proxmoxve";
import { pulumiResource, pulumiStack } from "../migration/states";
import { exampleGuests } from "../support/clone-scenario";
import { emptyProject, engineStack } from "../support/engine";
import { toTypeScript } from "../support/program";
import { useSimulator } from "../support/simulator";
import { vm } from "../support/vms";

jest.setTimeout(15 * 60_000);
const simulator = useSimulator(exampleGuests);
const testWithConda = hasMicromamba() ? test : test.skip;

async function newFolder(firstOnPath?) {
  const project = await emptyProject({ env: { PULUMI_NODEJS_TRANSPILE_ONLY: "false" } });
  if (firstOnPath) project.env.PATH = `${firstOnPath}${delimiter}${project.env.PATH}`;
  await project.run("npm", ["init", "--yes"]);
  return project;
}

const npmInstall = (project, ...packages) => project.run("npm", ["install", "--no-audit", "--no-fund", ...packages]);

/** Follows docs/install.md from `init` on, with type checks, and then imports a VM. */
async function expectFirstSteps(project) {
  const { endpoint, apiToken, fingerprint, api } = simulator();
  const flags = ["--endpoint", endpoint, "--api-token", apiToken, "--fingerprint", fingerprint, "--stack", "dev"];
  await project.run("npx", ["--no", "pulumi-proxmox", "init", ...flags]);
  await npmInstall(project);

  await project.up();
  const { vmId } = project.plainOutputs();
  expect(await api.get(`/nodes/pve1/qemu/${vmId}/config`)).toMatchObject({ name: "first", vga: "serial0" });
  expect(project.stateText()).not.toContain(apiToken.split("=")[1]);

  const { code } = await project.import([{ type: "proxmox:index:VirtualMachine", name: "wiki", id: "100" }]);
  expect(code).toContain('import * as proxmox from "pulumi-proxmox"');
  appendFileSync(join(project.folder, "index.ts"), code.replace(/^import .*\n/gm, ""));
  await project.expectEmptyPreview({ refresh: true });
}

/** A repository of the files that git would commit, so that the test sees uncommitted work too. */
async function repositoryOfCheckout(project) {
  const repository = join(dirname(project.folder), "repository");
  const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8" });
  const names = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const name of names.filter((name) => name && existsSync(inRoot(name))))
    cpSync(inRoot(name), join(repository, name));
  git(repository, "init", "--quiet");
  git(repository, "add", "--all");
  git(repository, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Test");
  return `git+file://${repository}`;
}

test("from a git URL, a new project runs up and import", async () => {
  const project = await newFolder();
  await npmInstall(project, await repositoryOfCheckout(project));
  await expectFirstSteps(project);
});

test("from the tarball, a new project of ES modules runs up and import", async () => {
  const project = await newFolder();
  await project.run("npm", ["pkg", "set", "type=module"]);
  await npmInstall(project, tarball);
  await expectFirstSteps(project);
});

testWithConda(`from the tarball, it runs on Node.js ${nodeLtsMajor}`, async () => {
  const project = await newFolder(await ensureCondaPackages(`nodejs=${nodeLtsMajor}`));
  expect((await project.run("node", ["--version"])).stdout).toMatch(`v${nodeLtsMajor}.`);
  await npmInstall(project, tarball);
  await expectFirstSteps(project);
});

testWithConda(`from the tarball, it runs on Pulumi ${oldestPulumiVersion} and the oldest @pulumi/pulumi`, async () => {
  const project = await newFolder(await ensureCondaPackages(`pulumi-core=${oldestPulumiVersion}`));
  expect((await project.pulumi(["version"])).stdout).toContain(oldestPulumiVersion);
  const oldestLibrary = manifest.peerDependencies["@pulumi/pulumi"].replace("^", "@pulumi/pulumi@");
  await npmInstall(project, "--save-exact", tarball, oldestLibrary);
  await expectFirstSteps(project);
});

testWithConda(`Pulumi ${oldestPulumiVersion} is kept from replacing a guest that an alias brings`, async () => {
  const program = toTypeScript({ web: vm({ vmId: 300 }, { deleteBeforeReplace: true }) });
  const stack = await engineStack({ connection: simulator(), program });
  const oldCli = await ensureCondaPackages(`pulumi-core=${oldestPulumiVersion}`);
  stack.env.PATH = `${oldCli}${delimiter}${stack.env.PATH}`;
  const web = pulumiResource(VM_V8, "web", { id: "100", inputs: { nodeName: "pve1" }, outputs: { nodeName: "pve1" } });
  await stack.importStack(pulumiStack([web], (await stack.exportStack()).deployment) as never);
  const { errors } = await stack.up({ mayFail: true });
  expect(errors.join()).toContain("would replace this guest instead of taking it over");
  expect(stack.resources().filter(({ id }) => id === "100")).toMatchObject([{ type: VM_V8 }]);
  expect(simulator().providerRequests()).toEqual([]);
});

test("Pulumi finds this system's archive on a download server, and starts the plugin in it", async () => {
  // Pulumi refuses a download without a Content-Length, which a reply in one piece has.
  const server = createServer((request, reply) => reply.end(readFileSync(join(releaseFolder, basename(request.url)))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const project = await emptyProject();
  try {
    const url = `http://127.0.0.1:${server.address().port}`;
    await project.pulumi(["plugin", "install", "resource", "proxmox", manifest.version, "--server", url]);
  } finally {
    server.close();
  }
  const { stdout } = await project.pulumi(["package", "get-schema", `proxmox@${manifest.version}`]);
  const resourcesOf = (schema) => Object.keys(JSON.parse(schema).resources).sort();
  expect(resourcesOf(stdout)).toEqual(resourcesOf(readFileSync(inRoot("schema.json"), "utf8")));
});

test.each(systems)("the archives for %s hold what Pulumi starts there", (system) => {
  for (const architecture of architectures) {
    const names = execFileSync("tar", ["-tzf", join(releaseFolder, archiveName(system, architecture))], {
      encoding: "utf8",
    });
    const starter = system === "windows" ? `${plugin}.cmd` : plugin;
    expect(names.split("\n")).toEqual(expect.arrayContaining([plugin, starter, "package.json", "LICENSE"]));
  }
});
