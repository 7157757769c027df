/** What other people do to the cluster during a history. */
import type { Guest } from "../../simulator/guests/guest";
import { osTemplate } from "../containers/support";
import type { TestSimulator } from "../support/simulator";
import { guestOf } from "../support/vms";
import type { HandChange } from "./history";

export const pathOf = ({ node, type, vmid }: Guest) => `/nodes/${node}/${type}/${vmid}`;

/** It has what ours may have had, and its name too where a UUID or a creation time tells the two apart. */
async function makeStranger({ api }: TestSimulator, former: Guest) {
  const { vmid, node, type, config } = former;
  // A container without a card is known by its name and root volume alone.
  const hostname = config.hostname === "theirs" ? "others" : "theirs";
  const params =
    type === "qemu"
      ? { name: vmid % 2 ? config.name : "theirs", scsi0: "data:1,format=qcow2", scsi1: "data:1,format=qcow2" }
      : { hostname, ostemplate: osTemplate, rootfs: "data:1", mp0: "data:1,mp=/srv/mp0" };
  const net0 = /00:00:\d\d\b/.test(config.net0) ? config.net0 : undefined;
  await api.post(`/nodes/${node}/${type}`, { vmid, net0, ...params, start: true });
  await api.put(`${pathOf(former)}/firewall/options`, { enable: 1 });
  if (type === "qemu") await api.post(`${pathOf(former)}/snapshot`, { snapname: "nightly" });
}

async function change(simulator: TestSimulator, what: HandChange["do"], guest: Guest) {
  const { api } = simulator;
  const [path, isVm] = [pathOf(guest), guest.type === "qemu"];
  const edit = (params) => api.put(`${path}/config`, params);
  const stop = () => guest.process && api.post(`${path}/status/stop`);
  switch (what) {
    case "snapshot":
      return api.post(`${path}/snapshot`, { snapname: `manual${guest.snapshots.size}` });
    case "migrate": {
      const how = isVm ? { online: true, "with-local-disks": true } : { restart: true };
      return api.post(`${path}/migrate`, { target: guest.node === "pve1" ? "pve2" : "pve1", ...how });
    }
    case "stop":
      return stop();
    case "newMac":
      return edit({ net0: isVm ? "virtio,bridge=vmbr0" : "name=eth0,bridge=vmbr0" });
    case "rename":
      return edit({ [isVm ? "name" : "hostname"]: "renamed" });
    case "swapDisk": {
      const slot = isVm ? "scsi1" : "mp0";
      const volume = guest.config[slot]?.split(",")[0];
      if (!volume) return;
      if (!isVm) await stop();
      await edit({ delete: slot });
      const unused = Object.keys(guest.config).find((key) => key.startsWith("unused") && guest.config[key] === volume);
      if (unused) await edit({ delete: unused });
      const size = 500 + (simulator.requests.length % 100);
      return edit({ [slot]: isVm ? `data:${size},format=qcow2` : `data:${size},mp=/srv/mp0` });
    }
    case "delete":
    case "stranger": {
      const former = { ...guest, config: { ...guest.config } };
      await stop();
      await api.delete(path, { purge: true });
      // PVE's record of tasks counts in seconds, and a person takes longer than one.
      simulator.clock.advance(60_000);
      if (what === "stranger") await makeStranger(simulator, former);
    }
  }
}

/** PVE may refuse a change, as it would a person's. */
export async function changeByHand(simulator: TestSimulator, what: HandChange["do"], vmid: number) {
  const guest = guestOf(simulator, vmid);
  if (!guest) return;
  await change(simulator, what, guest).catch((error) => {
    if (!/^(POST|PUT|DELETE) \//.test(error.message)) throw error;
  });
  await simulator.cluster.tasks.idle();
}
