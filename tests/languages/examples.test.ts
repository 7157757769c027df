import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { version } from "../../provider/version";
import { archiveName, releaseFolder } from "../../tools/package/release";
import { inRoot } from "../../tools/paths";
import { copyProject } from "../../tools/project/node";
import { ensureCondaPackages, hasMicromamba } from "../../tools/toolchain/conda";
import { ensureEngine } from "../../tools/toolchain/engine";
import { oldestPulumiVersion, pulumiVersion } from "../../tools/toolchain/pins";
import { exampleGuests, expectCloneScenario } from "../support/clone-scenario";
import { emptyProject } from "../support/engine";
import { useSimulator } from "../support/simulator";

jest.setTimeout(20 * 60_000);
const simulator = useSimulator(exampleGuests);
const archive = join(releaseFolder, archiveName(process.platform, process.arch === "x64" ? "amd64" : process.arch));

/** A copy of the example, with the plugin installed from its archive as docs/languages.md says. */
async function example(name) {
  const engine = await ensureEngine({ pinned: true, yaml: true });
  const stack = await emptyProject({ connection: simulator() }, engine);
  copyProject(inRoot("examples", name), stack.folder);
  await stack.pulumi(["plugin", "install", "resource", "proxmox", version, "--file", archive]);
  await stack.createStack();
  return stack;
}

function pointAtSdk(stack, file, sdk) {
  const path = join(stack.folder, file);
  writeFileSync(path, readFileSync(path, "utf8").replace("../../sdk", sdk));
}

async function pythonExample() {
  const stack = await example("clone-python");
  // pip builds inside the folder that it installs from.
  cpSync(inRoot("sdk/python"), join(stack.folder, "sdk/python"), { recursive: true });
  pointAtSdk(stack, "requirements.txt", "./sdk");
  writeFileSync(join(stack.folder, "constraints.txt"), `pulumi==${pulumiVersion}\n`);
  await stack.pulumi(["install"], { env: { PIP_CONSTRAINT: "constraints.txt" } });
  return stack;
}

test("the Python example runs the clone scenario, and every module of its SDK loads", async () => {
  const stack = await pythonExample();
  await expectCloneScenario(stack, simulator());
  const loadAll = `
import importlib, pkgutil, pulumi_proxmox_native as sdk
for module in pkgutil.walk_packages(sdk.__path__, sdk.__name__ + "."):
    print(dir(importlib.import_module(module.name)))`;
  expect((await stack.run("venv/bin/python", ["-c", loadAll])).stdout).toContain("VirtualMachineArgs");
});

(hasMicromamba() ? test : test.skip)("the Python example runs under Pulumi's own Python host", async () => {
  const stack = await pythonExample();
  const conda = await ensureCondaPackages(
    `pulumi-core=${oldestPulumiVersion}`,
    `pulumi-sdk-python=${oldestPulumiVersion}`,
  );
  // The engine prefers a host that lies beside it, so the pinned CLI gets a folder of its own.
  const engine = join(stack.folder, "engine");
  cpSync(join(await ensureEngine({ pinned: true }), "pulumi"), join(engine, "pulumi"));
  for (const name of ["pulumi-language-python", "pulumi-language-python-exec"])
    symlinkSync(join(conda, name), join(engine, name));
  stack.env.PATH = `${engine}${delimiter}${process.env.PATH}`;
  await expectCloneScenario(stack, simulator());
});

test("the Go example runs the clone scenario, and every package of its SDK compiles", async () => {
  const stack = await example("clone-go");
  pointAtSdk(stack, "go.mod", inRoot("sdk"));
  await stack.run("go", ["build", "pulumi-proxmox/sdk/go/..."]);
  await expectCloneScenario(stack, simulator());
});

test("the YAML example runs the clone scenario", async () => {
  await expectCloneScenario(await example("clone-yaml"), simulator());
});
