import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { wallClock } from "../../simulator/core/clock";
import { scriptCommands } from "../../simulator/inside";
import { serveSsh } from "../../simulator/ssh";
import { dataOf, volumesOf } from "../../simulator/storage";
import { osTemplate } from "../containers/support";
import { watchDowntime } from "../images/support";
import { expectWholeBatch } from "../support/batches";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { osOf, scriptsIn } from "./support";

const sim = useSimulator({ clock: wallClock, profile: { scale: 0.02 } });
const NEXT = "local:vztmpl/debian-next.tar.gz";

const program = (source: string) => `
  const guests = [101, 102, 103].map((vmId) => new proxmox.Container("ct" + vmId, {
    vmId, osTemplate: "${source}", rootfs: { storage: "data" }, onSourceChange: "rebuild", rebootGroup: "dns",
    provision: [{ file: "/opt/tool", source: new pulumi.asset.FileAsset("tool"), mode: "0755" }],
    rawConfig: [{ key: "lxc.cap.drop", value: "sys_time" }],
  }));
  const { vmId } = guests[0];
  const file = new proxmox.guest.File("blob", { vmId, path: "/opt/blob", source: new pulumi.asset.FileAsset("tool") });
  new proxmox.guest.Command("join", { vmId, run: "join", environment: { TOKEN: pulumi.secret("hunter2") } });
  new proxmox.guest.Command("key", { vmId, run: "print-key" }, { additionalSecretOutputs: ["stdout"] });
  export const kernel = new proxmox.guest.Command("kernel", { vmId, run: "uname", triggers: [file.sha256] }).stdout;
`;

test("commands and files follow their containers, which are replaced one at a time by two workers", async () => {
  const { cluster } = sim();
  volumesOf(cluster).add("pve1", NEXT, { data: dataOf("next") });
  scriptCommands(cluster, { match: "uname", stdout: "Linux\n" }, { match: "", stdout: "hunter2\n" });
  const stack = await engineStack({
    connection: sim(),
    program: program(osTemplate),
    env: (await serveSsh(cluster)).environment,
  });
  const tool = Buffer.from([0, 255, 10, 13]);
  writeFileSync(join(stack.folder, "tool"), tool);
  await stack.up({ args: ["--skip-preview"] });
  expectWholeBatch(stack, "inside");
  expect(stack.plainOutputs()).toEqual({ kernel: "Linux\n" });
  expect(stack.stateText()).not.toContain("hunter2");
  await stack.expectEmptyPreview({ refresh: true });

  const downtime = watchDowntime(sim(), ["ct101", "ct102", "ct103"]);
  stack.setProgram(program(NEXT));
  await stack.up({ args: ["--skip-preview", "--parallel", "2"] });
  expect([downtime.most, scriptsIn(sim(), 101).sort()]).toEqual([1, ["join", "print-key", "uname"]]);
  for (const path of ["/opt/tool", "/opt/blob"]) expect(osOf(sim(), 101).disk.files.get(path).content).toEqual(tool);
});
