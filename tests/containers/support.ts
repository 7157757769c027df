import { findGuest } from "../../simulator/guests/store";
import { volumesOf } from "../../simulator/storage";
import { declare } from "../support/stack";

export const osTemplate = "local:vztmpl/debian-tiny.tar.gz";
export const publicKey =
  "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops@example.com";

/** Container 100 on pve1, made from the template archive. */
export const container = (inputs = {}, options = {}) =>
  declare("Container", { node: "pve1", vmId: 100, osTemplate, rootfs: { storage: "data" }, ...inputs }, options);

export const guestOf = ({ cluster }, vmid = 100) => findGuest(cluster, vmid);

export const handMade = ({ api }, vmid, params = {}) =>
  api.post("/nodes/pve1/lxc", { vmid, ostemplate: osTemplate, rootfs: "data:2", ...params });

/** What identifies the contents of a mount. */
export function dataAt(simulator, key, vmid = 100) {
  const { node, config } = guestOf(simulator, vmid);
  return volumesOf(simulator.cluster).get(node, config[key].split(",")[0]).data.id;
}

export const diskVolumes = ({ cluster }) =>
  volumesOf(cluster)
    .all()
    .filter(({ content }) => content === "images")
    .map(({ volid }) => volid)
    .sort();

export const taskTypes = ({ cluster }) => cluster.tasks.all().map(({ identity }) => identity.type);
