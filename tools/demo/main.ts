import { appendFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { type Simulator, startSimulator } from "../../simulator";
import { inRoot } from "../paths";
import { copyProject, linkPackages } from "../project/node";
import { type CommandOptions, connectionVariables, Project, type Result } from "../project/project";
import { script } from "../support/script";
import { ensureEngine } from "../toolchain/engine";

const virtualMachine = "proxmox:index:VirtualMachine";
const coloured = process.stdout.isTTY && !process.env.NO_COLOR;
const bold = (text: string): string => (coloured ? `\x1b[1m${text}\x1b[0m` : text);

/** Announces a command, and returns the options that show its output. */
function shown(story: string, command: string, ...args: string[]): CommandOptions {
  console.log(`\n${bold(`# ${story}`)}\n${bold(`$ pulumi ${[command, ...args].join(" ")}`)}`);
  return {
    args: [...args, "--suppress-progress", "--suppress-outputs", "--color", coloured ? "always" : "never"],
    onOutput: (text) => process.stdout.write(text),
  };
}

/** The demo fails rather than tell a story that did not happen. */
function check({ steps }: Result, expected: string[]): void {
  const actual = steps.map(({ op, name }) => `${op} ${name}`);
  if (actual.toSorted().join() !== expected.toSorted().join()) {
    throw new Error(`Expected [${expected.join(", ")}], but Pulumi did [${actual.join(", ")}].`);
  }
}

function changeByHand(simulator: Simulator, vmId: string, settings: string): Promise<void> {
  const url = `${simulator.endpoint}/api2/json/nodes/pve1/qemu/${vmId}/config?${settings}`;
  const headers = { Authorization: `PVEAPIToken=${simulator.apiToken}` };
  return new Promise((resolve, reject) => {
    request(url, { method: "PUT", headers, ca: simulator.caCertificate }, (reply) => {
      reply.resume();
      if (reply.statusCode === 200) resolve();
      else reject(new Error(`The simulator refused the change: ${reply.statusMessage}`));
    })
      .on("error", reject)
      .end();
  });
}

async function tour(project: Project, simulator: Simulator): Promise<void> {
  const names = ["workers", "worker-1", "worker-2", "worker-3"];
  const all = (op: string): string[] => names.map((name) => `${op} ${name}`);
  check(await project.up(shown("Clone the template three times.", "up")), all("create"));
  check(
    await project.preview(shown("What the clones inherited is not drift, so there is nothing to do.", "preview")),
    [],
  );

  const vmId = project.resources().find(({ urn }) => urn.endsWith("::worker-1"))?.id ?? "";
  await changeByHand(simulator, vmId, "memory=3072&onboot=1");
  const story = `Somebody runs "qm set ${vmId} --memory 3072 --onboot 1". The program declares only the memory.`;
  check(await project.refresh(shown(story, "refresh")), ["update worker-1"]);
  check(await project.up(shown("Put the memory back, and leave the rest alone.", "up", "--diff")), ["update worker-1"]);

  const wiki = [{ type: virtualMachine, name: "wiki", id: "100" }];
  const imported = await project.import(
    wiki,
    shown("Adopt a VM that was made by hand.", `import ${virtualMachine} wiki 100`),
  );
  check(imported, ["import wiki"]);
  console.log(imported.code);
  appendFileSync(join(project.folder, "index.ts"), imported.code.replace(/^import .*\n/gm, ""));
  check(await project.preview(shown("With that code pasted into the program, there is nothing to do.", "preview")), []);

  check(await project.destroy(shown("Remove it all.", "destroy")), [...all("delete"), "delete wiki"]);
}

script(async () => {
  const engine = await ensureEngine();
  const started = Date.now();
  const simulator = await startSimulator({ guestsDir: inRoot("examples/guests") });
  const project = new Project(engine, { ...connectionVariables(simulator), PULUMI_NODEJS_TRANSPILE_ONLY: "true" });
  process.once("exit", () => project.dispose());
  process.once("SIGINT", () => process.exit(130));

  console.log(`A simulated Proxmox VE is serving on ${simulator.endpoint}, with the guests of examples/guests.`);
  console.log("The real Pulumi CLI now runs examples/clone against it.");
  copyProject(inRoot("examples/clone"), project.folder);
  linkPackages(project.folder);
  await project.createStack();
  await tour(project, simulator);
  await simulator.stop();
  console.log(`That took ${Math.round((Date.now() - started) / 1000)} s. For a real cluster, see README.md.`);
});
