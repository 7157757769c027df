import { guestOs } from "../../simulator/qemu";
import { serveSsh } from "../../simulator/ssh";
import { declare } from "../support/stack";

export const command = (inputs = {}, options = {}) => declare("guest:Command", { vmId: 100, ...inputs }, options);
export const file = (inputs = {}, options = {}) =>
  declare("guest:File", { vmId: 100, path: "/etc/app.conf", ...inputs }, options);

export const osOf = ({ cluster }, vmid = 100) => guestOs(cluster, Number(vmid));
export const scriptsIn = (simulator, vmid = 100) => osOf(simulator, vmid).scripts.map(({ script }) => script);

/** Guest 100, made by hand and running. A container needs the SSH settings that this gives. */
export async function runningGuest({ api, cluster }, type: string, config = {}) {
  const params =
    type === "qemu"
      ? { agent: 1, scsi0: "data:2" }
      : { ostemplate: "local:vztmpl/debian-tiny.tar.gz", rootfs: "data:2" };
  await api.post(`/nodes/pve1/${type}`, { vmid: 100, ...params, ...config });
  await api.post(`/nodes/pve1/${type}/100/status/start`);
  return type === "lxc" ? await serveSsh(cluster) : undefined;
}
