import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
const template = config.get("template") ?? "ubuntu-2404";
const storage = config.get("storage") ?? "local-lvm";
const node = config.get("node") ?? proxmox.getNodesOutput().names[0];

// No guest owns it, so PVE erases it with none. `pulumi destroy --exclude-protected` takes the VM and leaves this.
const data = new proxmox.storage.Volume("database", { node, storage, size: "50G" }, { protect: true });

// With `auto`, cloud-init formats the disk only if it is blank. With `none` it would format it for every new VM.
const userData = `#cloud-config
fs_setup:
  - { device: /dev/disk/by-id/virtio-database, filesystem: ext4, label: database, partition: auto }
mounts:
  - [LABEL=database, /srv/database, ext4, "defaults,nofail"]
`;

// Another template rebuilds the VM. The old one goes first, so that the disk is never attached to two.
const vm = new proxmox.VirtualMachine(
  "postgres",
  {
    node,
    clone: { name: template },
    disks: { virtio1: { volume: data.volumeId, serial: "database" } },
    cloudInit: { userData },
  },
  { replaceOnChanges: ["clone"], deleteBeforeReplace: true },
);

export const vmId = vm.vmId;
export const volumeId = data.volumeId;
