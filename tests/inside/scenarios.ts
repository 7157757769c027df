import { serveSsh } from "../../simulator/ssh";
import { container } from "../containers/support";
import { type Scenario, onBothVersions } from "../support/scenario";
import { ref } from "../support/stack";
import { vm } from "../support/vms";
import { command, file, osOf, scriptsIn } from "./support";

export const insideProgram = (text: string) => ({
  web: vm({ vmId: 100, agent: { enabled: true }, disks: { scsi0: { storage: "data", size: "2G" } } }),
  dns: container({ vmId: 101 }),
  ...Object.fromEntries(
    ["web", "dns"].flatMap((guest) => [
      [`${guest}-file`, file({ vmId: ref(guest, "vmId"), text, mode: "600", owner: "www-data" })],
      [`${guest}-command`, command({ vmId: ref(guest, "vmId"), run: "reload", triggers: [text] })],
    ]),
  ),
});

export const scenarios: Scenario[] = onBothVersions({
  name: "files and commands in a VM and a container",
  setUp: async ({ cluster }) => ({ ssh: (await serveSsh(cluster)).settings }),
  stages: [
    { program: insideProgram("one") },
    {
      program: insideProgram("twö"),
      check(simulator) {
        for (const vmid of [100, 101]) {
          const expected = { content: Buffer.from("twö"), mode: "600", owner: "www-data:root" };
          expect(osOf(simulator, vmid).disk.files.get("/etc/app.conf")).toEqual(expected);
          expect(scriptsIn(simulator, vmid)).toEqual(["reload", "reload"]);
        }
      },
    },
  ],
  async drift(simulator) {
    osOf(simulator, 100).disk.write("/etc/app.conf", "by hand");
    osOf(simulator, 101).disk.write("/etc/app.conf", "twö", { mode: "644" });
    return { "web-file": ["text"], "dns-file": ["mode"] };
  },
});
