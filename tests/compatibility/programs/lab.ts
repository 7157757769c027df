// One resource or more of each mechanism that keeps something in state: baselines, secrets, lists and singletons.
import * as proxmox from "pulumi-proxmox";

const node = "pve1";
const pool = new proxmox.Pool("lab", { comment: "The lab" });

const clone = new proxmox.VirtualMachine("clone", {
  vmId: 200,
  clone: { name: "ubuntu-2404" },
  pool: pool.name,
  tags: ["web", "lab"],
  cpu: { cores: 2 },
  memory: { size: "2G" },
  disks: { scsi0: { size: "8G" } },
  networks: { net0: { vlan: 42 } },
  cloudInit: { password: "throwaway", ipConfig: { net0: { ipv4: "192.0.2.20/24", gateway4: "192.0.2.1" } } },
  remove: ["networks.net1"],
});

new proxmox.VirtualMachine("scratch", {
  vmId: 201,
  bios: "ovmf",
  efiDisk: { storage: "data" },
  disks: { scsi0: { storage: "data", size: "1G" } },
  networks: { net0: { bridge: "vmbr0" } },
  undeclared: "revert",
  started: false,
});

new proxmox.VirtualMachine("wiki", { name: "wiki", cpu: { cores: 2 } }, { import: "100" });

new proxmox.Container("proxy", {
  vmId: 202,
  osTemplate: "local:vztmpl/debian-tiny.tar.gz",
  rootfs: { storage: "data", size: "1G" },
  networks: { net0: { name: "eth0", bridge: "vmbr0", ipv4: "dhcp" } },
});

const group = new proxmox.access.Group("operators");
const user = new proxmox.access.User("ci@pve", { groups: [group.name] });
const role = new proxmox.access.Role("Operator", { privileges: ["VM.Audit", "VM.PowerMgmt"] });
const token = new proxmox.access.Token("deploy", { user: user.name });
new proxmox.access.Acl("deploy", { path: "/vms", role: role.name, token: token.fullId });

new proxmox.firewall.RuleSet("clone", {
  vmId: clone.vmId,
  rules: [
    { direction: "in", action: "ACCEPT", macro: "SSH", source: "192.0.2.0/24" },
    { direction: "in", action: "ACCEPT", protocol: "tcp", destinationPort: "80,443" },
  ],
});
new proxmox.firewall.IpSet("office", { cluster: true, entries: [{ cidr: "192.0.2.0/24" }] });

new proxmox.storage.Directory("media", { path: "/srv/media", content: ["iso", "vztmpl"] });
new proxmox.storage.Volume("database", { node, storage: "data", size: "1G" });

const bridge = new proxmox.network.Bridge("vmbr2", { node, ports: ["eno2"], vlanAware: true });
const zone = new proxmox.sdn.VlanZone("office", { bridge: bridge.name });
new proxmox.sdn.Vnet("web", { zone: zone.name, tag: 20 });

new proxmox.node.Time("pve1", { node, timeZone: "Europe/Vienna" });
new proxmox.ha.Guest("clone", { vmId: clone.vmId });
new proxmox.cluster.BackupJob("nightly", { schedule: "02:30", pool: pool.name, storage: "local" });
new proxmox.notifications.Gotify("phone", { server: "https://gotify.example.com", token: "throwaway" });
