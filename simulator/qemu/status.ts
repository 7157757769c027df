import { anyUser, type Cluster, flag, formats, formatted, needs, oneOf, required, route } from "../core";
import { type Guest, isSet } from "../guests/guest";
import { haStatus } from "../guests/hooks";
import { statusRow, visibleGuestsOn } from "../guests/resources";
import { disksOf, findSnapshot } from "../guests/snapshots";
import { splitVolumeId, volumesOf } from "../storage";
import { hasAgent, numberedEntries, vgaFields } from "./devices";
import { parseFields } from "./property-strings";
import { ACL, loadVm, VM } from "./vm";

const SUBDIRS =
  "config cloudinit pending status unlink vncproxy termproxy migrate resize move rrd rrddata monitor agent snapshot spiceproxy sendkey firewall mtunnel remote_migrate";
const NO_PRESSURE = Object.fromEntries(
  ["cpu", "io", "memory"].flatMap((what) => [[`pressure${what}some`, 0] as const, [`pressure${what}full`, 0] as const]),
);

function listRow(cluster: Cluster, guest: Guest): object {
  const { config, process } = guest;
  return {
    ...statusRow(cluster, guest),
    ...(isSet(config.balloon) && {
      balloon_min: Number(config.balloon) * 1024 ** 2,
      shares: Number(config.shares ?? 1000),
    }),
    ...(numberedEntries(config, "serial").length > 0 && { serial: 1 }),
    ...(process && cluster.pve >= 9 && NO_PRESSURE),
  };
}

function fullRow(cluster: Cluster, guest: Guest): object {
  const { config, process, vmid } = guest;
  const taps = process
    ? numberedEntries(config, "net").map(([key]) => [`tap${vmid}i${key.slice(3)}`, { netin: 0, netout: 0 }] as const)
    : [];
  return {
    ...listRow(cluster, guest),
    qmpstatus: !process ? "stopped" : process.prelaunch ? "prelaunch" : process.paused ? "paused" : "running",
    ...(taps.length > 0 && { nics: Object.fromEntries(taps) }),
  };
}

export const statusRoutes = [
  route(
    "GET /nodes/{node}/qemu",
    { params: { full: flag() }, allow: anyUser, daemon: true },
    ({ cluster, caller, node, params }) =>
      visibleGuestsOn(cluster, caller, "qemu", node).map((guest) => (params.full ? fullRow : listRow)(cluster, guest)),
  ),

  route(`GET ${VM}`, { allow: anyUser }, () => SUBDIRS.split(" ").map((subdir) => ({ subdir }))),

  route(`GET ${VM}/status/current`, { allow: needs(ACL, "VM.Audit"), daemon: true }, (call) => {
    const guest = loadVm(call);
    const vga = guest.config.vga ? parseFields(vgaFields, guest.config.vga) : undefined;
    return {
      ...fullRow(call.cluster, guest),
      ha: haStatus(call.cluster, guest),
      ...(hasAgent(guest.config) && { agent: 1 }),
      ...(vga && { clipboard: vga.clipboard ?? null }),
      ...(/^(qxl|virtio)/.test(vga?.type ?? "") && { spice: 1 }),
    };
  }),

  route(
    `GET ${VM}/feature`,
    {
      params: { feature: required(oneOf("snapshot clone copy")), snapname: formatted(formats.configId) },
      allow: needs(ACL, "VM.Audit"),
      daemon: true,
    },
    (call) => {
      const { cluster, node, params } = call;
      const guest = loadVm(call);
      const volids = disksOf(guest, params.snapname ? findSnapshot(guest, params.snapname) : guest.config).map(
        ({ volid }) => volid,
      );
      const feature = params.feature as "snapshot" | "clone" | "copy";
      const volumes = volumesOf(cluster);
      const storages = volids.filter(splitVolumeId).map((volid) => volumes.parse(volid).storage);
      const reaches = (name: string): boolean =>
        name === node || storages.every((storage) => storage.shared && storage.isEnabledOn(name));
      return {
        hasFeature: Number(
          volids.every((volid) => splitVolumeId(volid) && volumes.supports(volid, feature, params.snapname)),
        ),
        nodes: cluster.nodes.map(({ name }) => name).filter(reaches),
      };
    },
  ),
];
