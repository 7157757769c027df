// First: talosctl gen config lab https://SUBNET.30:6443
//        pulumi config set --secret controlPlane < controlplane.yaml
//        pulumi config set --secret worker < worker.yaml
// After `pulumi up`, once: talosctl bootstrap --talosconfig talosconfig -e SUBNET.30 -n SUBNET.30
import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
/** The first three bytes of a /24 whose gateway is .1, such as "192.168.1". The nodes take .30 to .32. */
const subnet = config.require("subnet");
const storage = config.get("storage") ?? "local-lvm";
const node = config.get("node") ?? proxmox.getNodesOutput().names[0];

// From https://factory.talos.dev: the "nocloud" disk image, with the extension siderolabs/qemu-guest-agent.
// `local` needs the content type "import". With an SSH login, the node unpacks the image itself.
const image = new proxmox.storage.Download("talos", { node, storage: "local", url: config.require("imageUrl") });

// Talos keeps etcd on its system disk and upgrades itself, so a new image is only for new nodes.
const talosNode = (name: string, host: number, machineConfig: pulumi.Input<string>) =>
  new proxmox.VirtualMachine(name, {
    node,
    rebootGroup: "talos",
    agent: { enabled: true },
    cpu: { cores: 2 },
    memory: { size: "4G" },
    disks: { scsi0: { storage, importFrom: image.volumeId, size: "20G", discard: true } },
    networks: { net0: { bridge: "vmbr0" } },
    // The machine configuration reaches Talos unchanged. The name and the address are beside it.
    cloudInit: {
      userData: machineConfig,
      ipConfig: { net0: { ipv4: `${subnet}.${host}/24`, gateway4: `${subnet}.1` } },
    },
    waitFor: { ipv4: true },
  });

const control = talosNode("talos-control", 30, config.requireSecret("controlPlane"));
const workers = [1, 2].map((n) => talosNode(`talos-worker-${n}`, 30 + n, config.requireSecret("worker")));

export const addresses = [control, ...workers].map((vm) => vm.ipv4Address);
