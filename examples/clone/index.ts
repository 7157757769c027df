import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const template = new pulumi.Config().get("template") ?? "ubuntu-2404";

const pool = new proxmox.Pool("workers");

// Firmware, display, disks and network cards come from the template, and are never drift.
const workers = [1, 2, 3].map(
  (n) =>
    new proxmox.VirtualMachine(`worker-${n}`, {
      clone: { name: template },
      pool: pool.name,
      cpu: { cores: 2 },
      memory: { size: "2G" },
      stopOnDestroy: true,
    }),
);

export const vmIds = workers.map((worker) => worker.vmId);
export const macAddresses = workers.map((worker) => worker.networks.apply((cards) => cards.net0?.macAddress));
