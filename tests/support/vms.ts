import { findGuest } from "../../simulator/guests/store";
import { volumesOf } from "../../simulator/storage";
import type { TestSimulator } from "./simulator";
import { declare } from "./stack";

export const SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA first";
export const OTHER_SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB second";

/** Template 9000, "ubuntu", made by hand. */
export async function makeTemplate({ api }: TestSimulator, config = {}, { vmid = 9000, node = "pve1" } = {}) {
  const usual = {
    name: "ubuntu",
    memory: 4096,
    cores: 2,
    ostype: "l26",
    agent: 1,
    scsihw: "virtio-scsi-single",
    scsi0: "data:10,cache=writeback,discard=on,format=qcow2",
    net0: "virtio,bridge=vmbr0,firewall=1",
  };
  await api.post(`/nodes/${node}/qemu`, JSON.parse(JSON.stringify({ vmid, ...usual, ...config })));
  await api.post(`/nodes/${node}/qemu/${vmid}/template`);
}

export const vm = (inputs = {}, options = {}) => declare("VirtualMachine", inputs, options);
/** VM 100, cloned from "ubuntu". */
export const clone = (inputs = {}, options = {}) => vm({ vmId: 100, clone: { name: "ubuntu" }, ...inputs }, options);

export const guestOf = ({ cluster }: TestSimulator, vmid = 100) => findGuest(cluster, Number(vmid));
/** The config that the guest has now, without what is pending. */
export const configOf = (simulator: TestSimulator, vmid = 100): Record<string, string> => ({
  ...guestOf(simulator, vmid).config,
});

export const byHand = (simulator: TestSimulator, params, vmid = 100) =>
  simulator.api.put(`/nodes/${guestOf(simulator, vmid).node}/qemu/${vmid}/config`, params);

export const volumeIn = (simulator: TestSimulator, slot: string, vmid = 100) =>
  configOf(simulator, vmid)[slot].split(",")[0];

/** What is on the disk in a slot. It stays the same through every copy and move. */
export const dataIn = (simulator: TestSimulator, slot: string, vmid = 100) =>
  volumesOf(simulator.cluster).get(guestOf(simulator, vmid).node, volumeIn(simulator, slot, vmid)).data.id;

export const guestVolumes = ({ cluster }: TestSimulator) =>
  volumesOf(cluster)
    .all()
    .filter(({ volid }) => /(vm|base)-\d+-/.test(volid));
