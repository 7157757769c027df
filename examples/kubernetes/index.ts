import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
const sshKey = config.require("sshKey");
/** What lets a node join: `pulumi config set --secret clusterToken "$(openssl rand -hex 24)"`. */
const clusterToken = config.requireSecret("clusterToken");
/** The first three bytes of a /24 whose gateway is .1, such as "192.168.1". The nodes take .20 to .22. */
const subnet = config.require("subnet");
const storage = config.get("storage") ?? "local-lvm";
const node = config.get("node") ?? proxmox.getNodesOutput().names[0];

// `local` needs the content type "import": pvesm set local --content iso,vztmpl,backup,import
const image = new proxmox.storage.Download("ubuntu-2404", {
  node,
  storage: "local",
  url: config.get("imageUrl") ?? "https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img",
});

const template = new proxmox.VirtualMachine("k8s-template", {
  node,
  template: true,
  agent: { enabled: true },
  disks: { scsi0: { storage, importFrom: image.volumeId, size: "20G", discard: true } },
  networks: { net0: { bridge: "vmbr0" } },
  serialPorts: { serial0: "socket" },
  cloudInit: { user: "ubuntu", sshKeys: sshKey },
});

const address = (index: number) => `${subnet}.${20 + index}`;
const server = `https://${address(0)}:6443`;

/** The template's user and key, the name and the address are merged into the user data. */
function kubernetesNode(name: string, index: number, role: "server" | "agent", options?: pulumi.ResourceOptions) {
  const k3sConfig = { token: clusterToken, ...(role === "agent" && { server }) };
  const userData = pulumi.jsonStringify({
    packages: ["qemu-guest-agent"],
    write_files: [
      { path: "/etc/rancher/k3s/config.yaml", permissions: "0600", content: pulumi.jsonStringify(k3sConfig) },
    ],
    runcmd: ["systemctl start qemu-guest-agent", `curl -sfL https://get.k3s.io | sh -s - ${role}`],
  });
  return new proxmox.VirtualMachine(
    name,
    {
      clone: { vmId: template.vmId },
      spreadGroup: "k8s",
      rebootGroup: "k8s",
      cpu: { cores: 2 },
      memory: { size: "4G" },
      cloudInit: { ipConfig: { net0: { ipv4: `${address(index)}/24`, gateway4: `${subnet}.1` } }, userData },
      waitFor: { cloudInit: true, timeout: "15m" },
    },
    options,
  );
}

const control = kubernetesNode("k8s-control", 0, "server");
const workers = [1, 2].map((n) => kubernetesNode(`k8s-worker-${n}`, n, "agent", { dependsOn: control }));

export const apiServer = server;
export const addresses = [control, ...workers].map((vm) => vm.ipv4Address);
