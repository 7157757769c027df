import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import manifest from "../../package.json";
import { tarball } from "../../tools/package/release";
import { inRoot, root } from "../../tools/paths";
import { connectionVariables } from "../../tools/project/project";
import { ensureBun } from "../../tools/toolchain/bun";
import { ensureCondaPackages, hasMicromamba } from "../../tools/toolchain/conda";
import { findOnPath } from "../../tools/toolchain/engine";
import { ensureNpmPackage } from "../../tools/toolchain/npm";
import { nodeLtsMajor, oldestPulumiVersion, pnpmVersion } from "../../tools/toolchain/pins";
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
// Pulumi's release has a host for bun, and the development host is none.
const hasBunHost = findOnPath("pulumi-language-bun") ?? existsSync(inRoot(".toolchain/bin/pulumi-language-bun"));

async function newFolder(firstOnPath?) {
  const project = await emptyProject();
  if (firstOnPath) project.env.PATH = `${firstOnPath}${delimiter}${project.env.PATH}`;
  await project.run("npm", ["init", "--yes"]);
  return project;
}

const npmInstall = (project, ...packages) => project.run("npm", ["install", "--no-audit", "--no-fund", ...packages]);

/** Follows docs/install.md from `init` on, and then imports a VM and checks types. */
async function expectFirstSteps(project, install = () => npmInstall(project)) {
  const { endpoint, apiToken, fingerprint, api } = simulator();
  const flags = ["--endpoint", endpoint, "--api-token", apiToken, "--fingerprint", fingerprint, "--stack", "dev"];
  await project.run("node_modules/.bin/pulumi-proxmox", ["init", ...flags]);
  await install();

  await project.up();
  const { vmId } = project.plainOutputs();
  expect(await api.get(`/nodes/pve1/qemu/${vmId}/config`)).toMatchObject({ name: "first", vga: "serial0" });
  expect(project.stateText()).not.toContain(apiToken.split("=")[1]);

  const { code } = await project.import([{ type: "proxmox:index:VirtualMachine", name: "wiki", id: "100" }]);
  expect(code).toContain('import * as proxmox from "pulumi-proxmox"');
  appendFileSync(join(project.folder, "index.ts"), code.replace(/^import .*\n/gm, ""));
  await project.expectEmptyPreview({ refresh: true });
  await project.run("npm", ["run", "check"]);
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

test("with pnpm, a new project runs up and import", async () => {
  const project = await newFolder();
  const pnpm = join(await ensureNpmPackage("pnpm", pnpmVersion), "bin/pnpm.cjs");
  await project.run("node", [pnpm, "add", tarball]);
  await expectFirstSteps(project, () => project.run("node", [pnpm, "install", "--no-frozen-lockfile"]));
});

(hasBunHost ? test : test.skip)(
  "with bun, a new project runs up and import (skipped without Pulumi's host)",
  async () => {
    const project = await newFolder(dirname(await ensureBun()));
    await project.run("bun", ["add", tarball]);
    await expectFirstSteps(project, () => project.run("bun", ["install"]));
    expect(readFileSync(join(project.folder, "Pulumi.yaml"), "utf8")).toContain("runtime: bun");
  },
);

test("a project with its login in the environment works at once, and in a fresh clone", async () => {
  const project = await newFolder();
  const inProject = (name) => join(project.folder, name);
  Object.assign(project.env, connectionVariables(simulator()));
  await npmInstall(project, tarball);
  await project.run("npx", ["--no", "pulumi-proxmox", "init"]);
  expect((await project.run("npx", ["--no", "pulumi-proxmox", "doctor"])).output).toContain("the selected stack");

  for (const path of [inProject("node_modules"), project.env.PULUMI_HOME]) rmSync(path, { recursive: true });
  expect((await project.pulumi(["install"])).output).toContain("Installed the plugin");
  expect((await project.run("npx", ["--no", "pulumi-proxmox", "doctor"])).output).toContain("root@pam");
  expect((await project.pulumi(["plugin", "ls"])).stdout).toMatch(new RegExp(`proxmox +resource +${manifest.version}`));

  const before = readFileSync(inProject("package.json"), "utf8");
  const added = await project.pulumi(["package", "add", "./node_modules/.bin/pulumi-resource-proxmox"], {
    mayFail: true,
  });
  expect(added.output).toContain("holds the SDK already");
  expect([readFileSync(inProject("package.json"), "utf8"), existsSync(inProject("sdks"))]).toEqual([before, false]);

  appendFileSync(inProject("index.ts"), 'new proxmox.Pool("k8s", { coment: "misspelt" });');
  const { warnings } = await project.up({ args: ["--stack", "dev"] });
  expect(warnings).toEqual([expect.stringContaining('k8s: "coment" is not a field')]);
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
  expect(errors.join()).toContain("would replace this resource instead of taking it over");
  expect(stack.resources().filter(({ id }) => id === "100")).toMatchObject([{ type: VM_V8 }]);
  expect(simulator().providerRequests()).toEqual([]);
});
