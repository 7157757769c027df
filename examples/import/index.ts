import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();

// Only what is declared is managed: `pulumi config set description ...` changes that and nothing else.
const adopted = new proxmox.VirtualMachine(
  "adopted",
  { description: config.get("description") },
  // A destroy forgets the VM instead of deleting it.
  { import: config.get("vmId") ?? "100", retainOnDelete: true },
);

export const name = adopted.name;
export const memory = adopted.memory.size;
