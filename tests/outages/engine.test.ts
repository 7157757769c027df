import { storagesOf } from "../../simulator/storage";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { guestOf } from "../support/vms";

const sim = useSimulator({ nodes: 3 });

test("a node is drained, switched off and refreshed around, under the real engine", async () => {
  storagesOf(sim().cluster).add("shared", "nfs", { content: "images,rootdir" });
  const stack = await engineStack({
    connection: sim(),
    config: { "proxmox:avoidNodes": "pve1,pve2" },
    program: `
      const disks = { scsi0: { storage: "shared", size: "1G" } };
      const db = new proxmox.VirtualMachine("db", { vmId: 100, disks });
      new proxmox.ha.Guest("db", { vmId: db.vmId });
      new proxmox.VirtualMachine("installer", { vmId: 101, cdroms: { ide2: { file: "local:iso/test.iso" } } });`,
  });
  await stack.up({ args: ["--skip-preview"] });

  await stack.setConfig({ "proxmox:avoidNodes": "pve3" });
  const drain = await stack.up();
  expect(drain.output).toMatch(/avoidNodes migrates the VM from pve3/);
  expect(drain.output).toMatch(/avoidNodes cannot take the VM off pve3: its ide2 holds local:iso\/test\.iso/);
  expect([guestOf(sim(), 100).node, guestOf(sim(), 101).node]).toEqual(["pve1", "pve3"]);

  sim().cluster.node("pve3").online = false;
  const { steps, warnings } = await stack.preview({ args: ["--refresh"] });
  expect(steps).toEqual([]);
  expect(warnings.join("\n")).toContain("Node pve3 is offline");
}, 300_000);
