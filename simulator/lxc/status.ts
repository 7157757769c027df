import { anyUser, type Cluster, formats, formatted, oneOf, required, route } from "../core";
import type { Guest } from "../guests/guest";
import { haStatus } from "../guests/hooks";
import { statusRow, visibleGuestsOn } from "../guests/resources";
import { disksOf, findSnapshot } from "../guests/snapshots";
import { loadGuest } from "../guests/store";
import { type Feature, splitVolumeId, volumesOf } from "../storage";
import { addressOf, audit } from "./config";

function row(cluster: Cluster, guest: Guest): object {
  const { memhost, ...common } = statusRow(cluster, guest);
  const maxswap = Number(guest.config.swap ?? 0) * 1024 ** 2;
  return { ...common, type: "lxc", swap: 0, maxswap, diskread: 0, diskwrite: 0 };
}

export const statusRoutes = [
  route("GET /nodes/{node}/lxc", { allow: anyUser }, ({ cluster, caller, node }) =>
    visibleGuestsOn(cluster, caller, "lxc", node).map((guest) => row(cluster, guest)),
  ),

  route("GET /nodes/{node}/lxc/{vmid}", { allow: anyUser }, (call) => {
    loadGuest(call.cluster, addressOf(call));
    return ["config", "pending", "status", "firewall", "snapshot", "resize", "interfaces"].map((subdir) => ({
      subdir,
    }));
  }),

  route("GET /nodes/{node}/lxc/{vmid}/status/current", { allow: audit }, (call) => {
    const guest = loadGuest(call.cluster, addressOf(call));
    return { ...row(call.cluster, guest), ha: haStatus(call.cluster, guest) };
  }),

  route(
    "GET /nodes/{node}/lxc/{vmid}/feature",
    {
      params: { feature: required(oneOf("snapshot clone copy")), snapname: formatted(formats.configId) },
      allow: audit,
      daemon: true,
    },
    (call) => {
      const { feature, snapname } = call.params;
      const guest = loadGuest(call.cluster, addressOf(call));
      const volumes = volumesOf(call.cluster);
      const has = disksOf(guest, snapname ? findSnapshot(guest, snapname) : guest.config).every(
        ({ volid }) =>
          splitVolumeId(volid) &&
          volumes.supports(volid, feature as Feature, snapname) &&
          !(feature === "clone" && volumes.parse(volid).storage.layout === "dir"),
      );
      return { hasFeature: Number(has) };
    },
  ),
];
