import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

// For a cluster of three nodes on PVE 9.
const config = new pulumi.Config();
const nodes = config.getObject<string[]>("nodes") ?? ["pve1", "pve2", "pve3"];
const nodeAddresses = config.getObject<string[]>("nodeAddresses") ?? ["192.0.2.10", "192.0.2.11", "192.0.2.12"];

// Every node reaches this storage, so HA can start a guest on any of them.
const shared = new proxmox.storage.Nfs("shared", {
  server: config.get("nfsServer") ?? "nas.example.com",
  export: "/srv/pve",
  content: ["images", "backup"],
});

// SDN changes apply themselves.
const zone = new proxmox.sdn.VxlanZone("overlay", { peers: nodeAddresses, mtu: 1450 });
const network = new proxmox.sdn.Vnet("backend", { zone: zone.name, tag: 100 });

const pool = new proxmox.Pool("production");

const databases = [1, 2].map((n) => {
  const vm = new proxmox.VirtualMachine(`db-${n}`, {
    pool: pool.name,
    // Without a `node`, the VM is followed wherever HA moves it.
    allowedNodes: nodes,
    spreadGroup: "db",
    disks: { scsi0: { storage: shared.name, size: "20G" } },
    networks: { net0: { bridge: network.name } },
    stopOnDestroy: true,
  });
  return new proxmox.ha.Guest(`db-${n}`, { vmId: vm.vmId, maxRestart: 2 });
});

new proxmox.ha.Rule("db-apart", { resources: databases.map((guest) => guest.sid), affinity: "negative" });

// Only this option is managed. A destroy puts its earlier value back.
new proxmox.cluster.Options("datacenter", { ha: { shutdownPolicy: "migrate" } });

new proxmox.cluster.BackupJob("nightly", {
  schedule: "02:30",
  pool: pool.name,
  storage: shared.name,
  compression: "zstd",
  retention: { keepDaily: 7, keepWeekly: 4 },
});

const admins = new proxmox.notifications.Sendmail("admins", { mailTo: [config.get("mailTo") ?? "ops@example.com"] });

new proxmox.notifications.Matcher("trouble", {
  matchFields: ["exact:type=vzdump,fencing"],
  matchSeverity: ["warning", "error"],
  targets: [admins.name],
});

export const vmIds = databases.map((guest) => guest.vmId);
