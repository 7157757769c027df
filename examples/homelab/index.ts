// Containers are provisioned over SSH to their node: export PROXMOX_VE_SSH_AGENT=true
import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
const sshKey = config.require("sshKey");
const storage = config.get("storage") ?? "local-lvm";
const node = config.get("node") ?? proxmox.getNodesOutput().names[0];

const debian = new proxmox.storage.Download("debian", { node, storage: "local", appliance: "debian-13-standard" });
const pool = new proxmox.Pool("homelab");

const install = (name: string) => ({
  run: `apt-get update\napt-get install -y --no-install-recommends ${name}`,
  environment: { DEBIAN_FRONTEND: "noninteractive" },
});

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

// Raising the size grows the volume while the container runs. Removing the mount point keeps its data.
const media = service("media", {
  cpu: { cores: 4 },
  memory: { size: "2G" },
  mountPoints: { mp0: { storage, size: config.get("mediaSize") ?? "100G", path: "/srv/media", backup: true } },
  provision: [
    install("minidlna"),
    { file: "/etc/minidlna.conf", text: "media_dir=/srv/media\nport=8200\n" },
    { run: "systemctl restart minidlna" },
  ],
});

// A changed step runs again with those after it, so a new address rewrites the file and restarts the service.
const proxy = service("proxy", {
  tags: ["web"],
  provision: [
    install("caddy"),
    {
      file: "/etc/caddy/Caddyfile",
      text: pulumi.interpolate`http://media.home.arpa {\n  reverse_proxy ${media.ipv4Address}:8200\n}\n`,
    },
    { run: "systemctl restart caddy" },
  ],
});

const dns = service("dns", {
  memory: { size: "256M" },
  startup: { order: 1 },
  provision: [
    install("dnsmasq"),
    { file: "/etc/dnsmasq.d/home.conf", text: pulumi.interpolate`address=/media.home.arpa/${proxy.ipv4Address}\n` },
    { run: "systemctl restart dnsmasq" },
  ],
});

export const addresses = { dns: dns.ipv4Address, proxy: proxy.ipv4Address, media: media.ipv4Address };
