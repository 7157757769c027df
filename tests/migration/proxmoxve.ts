/** State as @muhlba91/pulumi-proxmoxve stores it, with the fields of its SDK and the defaults of the provider that it bridges. */
import { secret } from "../support/program";
import type { TestSimulator } from "../support/simulator";
import { SSH_KEY, configOf, guestOf } from "../support/vms";

export const VM_V7 = "proxmoxve:VM/virtualMachine:VirtualMachine";
export const VM_V8 = "proxmoxve:index/vmLegacy:VmLegacy";
export const CONTAINER_V7 = "proxmoxve:CT/container:Container";
export const CONTAINER_V8 = "proxmoxve:index/containerLegacy:ContainerLegacy";

export const PASSWORD = "correct-horse";
export const NOTES = "licence 4F7A-99C1";

const macIn = (text: string) => /([0-9A-F]{2}:){5}[0-9A-F]{2}/.exec(text)[0];

/** Makes a running VM as that provider would have, and gives what it would have stored. */
export async function formerVm(sim: TestSimulator, vmId = 100, name = "web") {
  await sim.api.post("/nodes/pve1/qemu", {
    ...{ vmid: vmId, name, description: NOTES, cores: 2, cpu: "qemu64", memory: 2048, balloon: 0, agent: 1 },
    ...{ onboot: 1, keyboard: "en-us", ostype: "other", scsihw: "virtio-scsi-pci", tags: "prod" },
    scsi0: "data:8,aio=io_uring,backup=1,cache=none,discard=ignore,iothread=0,replicate=1,ssd=0",
    net0: "virtio,bridge=vmbr0,firewall=0",
    ...{ ide2: "data:cloudinit", ciuser: "ops", cipassword: PASSWORD, sshkeys: encodeURIComponent(SSH_KEY) },
    ipconfig0: `gw=192.0.2.1,ip=192.0.2.${vmId}/24`,
  });
  await sim.api.post(`/nodes/pve1/qemu/${vmId}/status/start`);
  const macAddress = macIn(configOf(sim, vmId).net0);
  const initialization = (password: string) => ({
    datastoreId: "data",
    ipConfigs: [{ ipv4: { address: `192.0.2.${vmId}/24`, gateway: "192.0.2.1" } }],
    userAccount: { username: "ops", keys: [SSH_KEY], password: secret(password) },
  });
  const inputs = {
    __defaults: ["acpi", "bios", "started"],
    ...{ nodeName: "pve1", name, description: secret(NOTES), acpi: true, bios: "seabios", started: true },
    clone: { __defaults: ["full", "retries"], vmId: 9000, full: true, retries: 1 },
    cpu: { cores: 2, sockets: 1, type: "qemu64" },
    memory: { dedicated: 2048, floating: 0, shared: 0 },
    disks: [{ interface: "scsi0", datastoreId: "data", size: 8, cache: "none", discard: "ignore" }],
    networkDevices: [{ bridge: "vmbr0", model: "virtio", firewall: false }],
    initialization: initialization(PASSWORD),
  };
  const { __defaults, ...declared } = inputs;
  const outputs = {
    ...declared,
    ...{ __meta: '{"schema_version":"0"}', id: String(vmId), vmId, smbios: null, poolId: null, tags: ["prod"] },
    networkDevices: [{ bridge: "vmbr0", model: "virtio", firewall: false, macAddress, vlanId: 0 }],
    macAddresses: ["00:00:00:00:00:00", macAddress],
    initialization: initialization("**********"),
  };
  return { id: String(vmId), inputs, outputs };
}

/** Our program for that VM. */
export const vmInputs = (vmId = 100) => ({
  node: "pve1",
  clone: { vmId: 9000 },
  started: true,
  cpu: { cores: 2 },
  memory: { size: "2G" },
  disks: { scsi0: { storage: "data", size: "8G", cache: "none", discard: false } },
  networks: { net0: { bridge: "vmbr0" } },
  cloudInit: {
    user: "ops",
    password: PASSWORD,
    sshKeys: SSH_KEY,
    ipConfig: { net0: { ipv4: `192.0.2.${vmId}/24`, gateway4: "192.0.2.1" } },
  },
});

const osTemplate = "local:vztmpl/debian-tiny.tar.gz";

export async function formerContainer(sim: TestSimulator, vmId = 200, hostname = "proxy") {
  const net0 = "name=eth0,bridge=vmbr0,ip=dhcp";
  const params = { vmid: vmId, hostname, ostemplate: osTemplate, rootfs: "data:4", net0, memory: 512, unprivileged: 1 };
  await sim.api.post("/nodes/pve1/lxc", params);
  await sim.api.post(`/nodes/pve1/lxc/${vmId}/status/start`);
  const inputs = {
    ...{ nodeName: "pve1", unprivileged: true, started: true, disk: { datastoreId: "data", size: 4 } },
    operatingSystem: { templateFileId: osTemplate, type: "debian" },
    initialization: {
      hostname,
      ipConfigs: [{ ipv4: { address: "dhcp" } }],
      userAccount: { password: secret(PASSWORD) },
    },
    networkInterfaces: [{ name: "eth0", bridge: "vmbr0" }],
  };
  const networkInterfaces = [{ name: "eth0", bridge: "vmbr0", macAddress: macIn(guestOf(sim, vmId).config.net0) }];
  return { id: String(vmId), inputs, outputs: { ...inputs, id: String(vmId), vmId, networkInterfaces } };
}

export const containerInputs = {
  osTemplate,
  password: PASSWORD,
  unprivileged: true,
  rootfs: { storage: "data", size: "4G" },
  networks: { net0: { name: "eth0", bridge: "vmbr0", ipv4: "dhcp" } },
};
