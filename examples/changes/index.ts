import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
const clone = { name: config.get("template") ?? "ubuntu-2404" };

// `pulumi config set cores 4` restarts these one at a time, each answering again before the next goes down.
for (const n of [1, 2]) {
  new proxmox.VirtualMachine(`etcd-${n}`, {
    clone,
    cpu: { cores: config.getNumber("cores") ?? 2 },
    rebootGroup: "etcd",
    waitFor: { agent: true },
  });
}

// `pulumi config set vmId 501` replaces this one, disks and all.
new proxmox.VirtualMachine("runner", { clone, vmId: config.getNumber("vmId") ?? 500, stopOnDestroy: true });

// `pulumi config set scratch false` erases the second disk. Without onDiskRemoval it would only be detached.
const hasScratch = config.getBoolean("scratch") ?? true;
new proxmox.VirtualMachine("builder", {
  clone,
  disks: hasScratch ? { scsi1: { storage: config.get("storage") ?? "data", size: "10G" } } : {},
  onDiskRemoval: "destroy",
});
