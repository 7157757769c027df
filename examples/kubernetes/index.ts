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
/** Another dated release here, and `pulumi up`, bakes a new template and rebuilds the nodes one at a time. */
const url =
  config.get("imageUrl") ??
  "https://cloud-images.ubuntu.com/releases/noble/release/ubuntu-24.04-server-cloudimg-amd64.img";

// `local` needs the content type "import": pvesm set local --content iso,vztmpl,backup,import
const image = new proxmox.storage.Download("ubuntu", {
  node,
  storage: "local",
  url,
  checksumUrl: new URL("SHA256SUMS", url).href,
});

const template = new proxmox.VirtualMachine("k8s-template", {
  node,
  template: true,
  agent: { enabled: true },
  disks: { scsi0: { storage, importFrom: image.volumeId, size: "10G", discard: true } },
  networks: { net0: { bridge: "vmbr0" } },
  serialPorts: { serial0: "socket" },
  cloudInit: {
    user: "ubuntu",
    sshKeys: sshKey,
    upgrade: false,
    ipConfig: { net0: { ipv4: "dhcp" } },
    userData: JSON.stringify({ packages: ["qemu-guest-agent"], runcmd: ["systemctl start qemu-guest-agent"] }),
  },
  waitFor: { cloudInit: true, timeout: "15m" },
  provision: [
    {
      run: "curl -sfL https://get.k3s.io -o /tmp/install-k3s\nsh /tmp/install-k3s",
      environment: { INSTALL_K3S_SKIP_ENABLE: "true" },
    },
  ],
  sourceRevision: image.revision,
  onSourceChange: "rebuild",
});

/** etcd and the node's password are on the second disk, so a rebuilt node comes back as itself. */
const MOUNT_DATA = `disk=/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi1
test -b $disk
blkid -p $disk || mkfs.ext4 -q $disk
mkdir -p /var/lib/rancher /etc/rancher/node
grep -q /var/lib/rancher /etc/fstab || echo "$disk /var/lib/rancher ext4 defaults 0 2" >> /etc/fstab
mountpoint -q /var/lib/rancher || mount /var/lib/rancher
test -s /var/lib/rancher/node-password || (umask 077; openssl rand -hex 16 > /var/lib/rancher/node-password)
install -m 600 /var/lib/rancher/node-password /etc/rancher/node/password`;

const address = (n: number) => `${subnet}.${19 + n}`;
export const apiServer = `https://${address(1)}:6443`;

function kubernetesNode(n: number, options?: pulumi.ResourceOptions) {
  const name = `k8s-${n}`;
  const k3sConfig = { token: clusterToken, ...(n === 1 ? { "cluster-init": true } : { server: apiServer }) };
  return new proxmox.VirtualMachine(
    name,
    {
      clone: { vmId: template.vmId },
      sourceRevision: template.revision,
      onSourceChange: "rebuild",
      spreadGroup: "k8s",
      rebootGroup: "k8s",
      cpu: { cores: 2 },
      memory: { size: "4G" },
      disks: { scsi1: { storage, size: "40G", discard: true } },
      cloudInit: { ipConfig: { net0: { ipv4: `${address(n)}/24`, gateway4: `${subnet}.1` } } },
      waitFor: { cloudInit: true },
      provision: [
        { run: MOUNT_DATA },
        { file: "/etc/rancher/k3s/config.yaml", text: pulumi.jsonStringify(k3sConfig), mode: "0600" },
        { run: "systemctl enable --now k3s" },
      ],
      // Without quorum, as at the end of a destroy, there is nowhere to move pods to.
      beforeStop: {
        run: `if kubectl get --raw /readyz --request-timeout 10s; then
  kubectl drain ${name} --ignore-daemonsets --delete-emptydir-data --timeout 5m
fi`,
      },
      afterStart: {
        run: `until kubectl uncordon ${name}; do sleep 2; done\nkubectl wait --for condition=Ready node/${name} --timeout 5m`,
        timeout: "10m",
      },
    },
    options,
  );
}

const first = kubernetesNode(1);
const others = [2, 3].map((n) => kubernetesNode(n, { dependsOn: first }));

export const addresses = [first, ...others].map((vm) => vm.ipv4Address);
export const kubeconfig = proxmox.guest
  .getFileOutput({ vmId: first.vmId, path: "/etc/rancher/k3s/k3s.yaml" })
  .text.apply((text) => text.replace("https://127.0.0.1:6443", apiServer));
