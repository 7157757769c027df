import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
const sshKey = config.require("sshKey");
const storage = config.get("storage") ?? "local-lvm";
const node = config.get("node") ?? proxmox.getNodesOutput().names[0];

const debian = new proxmox.storage.Download("debian", { node, storage: "local", appliance: "debian-13-standard" });
const pool = new proxmox.Pool("homelab");

const service = (name: string, args: proxmox.ContainerArgs) =>
  new proxmox.Container(name, {
    node,
    pool: pool.name,
    osTemplate: debian.volumeId,
    sshKeys: sshKey,
    rootfs: { storage, size: "4G" },
    networks: { net0: { bridge: "vmbr0", ipv4: "dhcp" } },
    onBoot: true,
    waitFor: { ipv4: true },
    ...args,
  });

const dns = service("dns", { memory: { size: "256M" }, startup: { order: 1 } });

const proxy = service("proxy", { tags: ["web"] });

// Raising the size grows the volume while the container runs. Removing the mount point keeps its data.
const media = service("media", {
  cpu: { cores: 4 },
  memory: { size: "2G" },
  mountPoints: { mp0: { storage, size: config.get("mediaSize") ?? "100G", path: "/srv/media", backup: true } },
});

export const addresses = { dns: dns.ipv4Address, proxy: proxy.ipv4Address, media: media.ipv4Address };
