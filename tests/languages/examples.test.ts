import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import examples from "../../provider/examples.json";
import { publication } from "../../provider/repository";
import { version } from "../../provider/version";
import { archiveName, releaseFolder } from "../../tools/package/release";
import { inRoot } from "../../tools/paths";
import { copyProject } from "../../tools/project/node";
import { writeIfChanged } from "../../tools/support/files";
import { thisMachine } from "../../tools/toolchain/bun";
import { ensureCondaPackages, hasMicromamba } from "../../tools/toolchain/conda";
import { ensureEngine } from "../../tools/toolchain/engine";
import { oldestPulumiVersion, pulumiVersion } from "../../tools/toolchain/pins";
import { exampleGuests, expectCloneScenario } from "../support/clone-scenario";
import { emptyProject } from "../support/engine";
import { useSimulator } from "../support/simulator";

jest.setTimeout(20 * 60_000);
const simulator = useSimulator(exampleGuests);
const archive = join(releaseFolder, archiveName(thisMachine.system, thisMachine.architecture));

/** A copy of the example, with the plugin installed from its archive as docs/languages.md says. */
async function example(name) {
  const engine = await ensureEngine({ pinned: true, yaml: true, java: true });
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

/** Writes each example of the reference into a folder of its own. */
const writeExamples = (stack, language, file) =>
  Object.entries(examples).map(([token, code]) => {
    const path = `./reference/${token.replace(":", "-")}/${file}`;
    writeIfChanged(join(stack.folder, path), code[language]);
    return path;
  });

async function pythonExample() {
  const stack = await example("clone-python");
  // pip builds inside the folder that it installs from.
  cpSync(inRoot("sdk/python"), join(stack.folder, "sdk/python"), { recursive: true });
  pointAtSdk(stack, "requirements.txt", "./sdk");
  writeFileSync(join(stack.folder, "constraints.txt"), `pulumi==${pulumiVersion}\n`);
  await stack.pulumi(["install"], { env: { PIP_CONSTRAINT: "constraints.txt" } });
  return stack;
}

test("the Python example runs the clone scenario, its SDK loads, and every example of the reference runs", async () => {
  const stack = await pythonExample();
  await expectCloneScenario(stack, simulator());
  const loadAll = `
import importlib, pkgutil, pulumi_proxmox_native as sdk
for module in pkgutil.walk_packages(sdk.__path__, sdk.__name__ + "."):
    print(dir(importlib.import_module(module.name)))`;
  expect((await stack.run("venv/bin/python", ["-c", loadAll])).stdout).toContain("VirtualMachineArgs");

  const runAll = `
import pulumi, runpy, sys
class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args): return args.name, args.inputs
    def call(self, args): return {}
pulumi.runtime.set_mocks(Mocks(), preview=True)
pulumi.Config.require = pulumi.Config.require_secret = lambda self, key: key
for path in sys.argv[1:]:
    runpy.run_path(path)
    print(path)`;
  const paths = writeExamples(stack, "python", "__main__.py");
  expect((await stack.run("venv/bin/python", ["-c", runAll, ...paths])).stdout.trim().split("\n")).toEqual(paths);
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

test("the Go example runs the clone scenario, and its SDK and every example of the reference compile", async () => {
  const stack = await example("clone-go");
  pointAtSdk(stack, "go.mod", inRoot("sdk"));
  await stack.run("go", ["build", `${publication.goModule}/...`]);
  await stack.run("go", ["vet", ...writeExamples(stack, "go", "main.go").map((path) => dirname(path))]);
  await expectCloneScenario(stack, simulator());
});

test("the YAML example runs the clone scenario, with no Node.js on PATH", async () => {
  const stack = await example("clone-yaml");
  stack.env.PATH = await ensureEngine({ pinned: true });
  await expectCloneScenario(stack, simulator());
});

test("the Java SDK compiles, and its example runs the clone scenario", async () => {
  const stack = await example("clone-java");
  const sdk = join(dirname(stack.folder), "sdk");
  cpSync(inRoot("sdk/java"), sdk, { recursive: true });
  await stack.run("mvn", ["--batch-mode", "--quiet", "--file", sdk, "install"]);
  await expectCloneScenario(stack, simulator());
});
