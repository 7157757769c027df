import { failure } from "../core";
import { type Config, isSet } from "../guests/guest";
import { ask, bridgeLookup, mappingLookup } from "../guests/hooks";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import { maxCpus, memoryMib, numberedEntries, parseNic, pciFields, usbFields, virtiofsFields } from "./devices";
import { memorySteps, staticMemory } from "./dimms";
import { busOf, drivesOf } from "./drives";
import { machineType } from "./machine";
import { parseFields } from "./property-strings";
import type { Edit } from "./vm";

export interface MappedDevice {
  key: string;
  type: "pci" | "usb" | "dir";
  id: string;
}

export function mappedDevices(config: Config): MappedDevice[] {
  const find = (
    prefix: string,
    type: MappedDevice["type"],
    idOf: (value: string) => string | undefined,
  ): MappedDevice[] =>
    numberedEntries(config, prefix).flatMap(([key, value]) => {
      const id = idOf(value);
      return id ? [{ key, type, id }] : [];
    });
  return [
    ...find("hostpci", "pci", (value) => parseFields(pciFields, value).mapping),
    ...find("usb", "usb", (value) => parseFields(usbFields, value).mapping),
    ...find("virtiofs", "dir", (value) => parseFields(virtiofsFields, value).dirid),
  ];
}

export function checkNicFits({ cluster, node }: Edit, key: string, value: string): void {
  const { bridge: name, mtu = 0, model } = parseNic(value);
  if (!name) return;
  const bridge = ask(bridgeLookup, cluster, { node, name });
  if (!bridge) throw failure(`bridge '${name}' does not exist`);
  const limit = bridge.mtu ?? 1500;
  if (model === "virtio" && mtu > limit) {
    throw failure(
      `netdev ${key}: MTU '${mtu}' is bigger than the bridge MTU '${limit}' - adjust the MTU for the network device in the VM configuration, while ensuring that the bridge is configured as desired.`,
    );
  }
}

function checkCompute({ cluster, node, guest: { config }, task }: Edit): void {
  const { cpus } = cluster.node(node);
  if (maxCpus(config) > cpus) throw failure(`MAX ${cpus} vcpus allowed per VM on this node`);
  if (config.hotplug?.includes("memory")) {
    if (!isSet(config.numa)) throw failure("NUMA needs to be enabled for memory hotplug");
    const memory = memoryMib(config.memory);
    if (memory < staticMemory(config)) throw failure(`minimum memory must be ${staticMemory(config)}MB`);
    const step = memorySteps(config).find(({ total }) => total >= memory);
    if (step?.total !== memory)
      throw failure(`memory size (${memory}) must be aligned to ${step?.module} for hotplugging`);
  }
  if (Number(config.vcpus ?? 0) > maxCpus(config)) {
    task?.log("kvm: Invalid CPU topology: maxcpus must be equal to or greater than smp");
    throw failure("start failed: QEMU exited with code 1");
  }
}

function checkDrives({ cluster, node, guest: { config }, task }: Edit): void {
  for (const [key, drive] of drivesOf(config)) {
    const storageId = splitVolumeId(drive.file)?.storageId;
    if (storageId) {
      storagesOf(cluster).enabled(storageId, node);
      volumesOf(cluster).get(node, drive.file);
    }
    if (drive.iothread && busOf(key) === "scsi" && config.scsihw !== "virtio-scsi-single") {
      task?.warn("iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring");
    }
  }
  if (config.bios === "ovmf" && !config.efidisk0) task?.warn("no efidisk configured! Using temporary efivars disk.");
}

/** Throws whatever would keep QEMU from running the VM on `edit.node`. */
export function checkDevices(edit: Edit): void {
  const {
    cluster,
    node,
    guest: { config },
  } = edit;
  checkCompute(edit);
  for (const [key, value] of numberedEntries(config, "net")) checkNicFits(edit, key, value);
  for (const { type, id } of mappedDevices(config)) {
    if (ask(mappingLookup, cluster, { type, id })?.nodes.includes(node)) continue;
    throw failure(
      type === "dir"
        ? `Directory ID ${id} does not exist.`
        : `${type.toUpperCase()} device mapping not found for '${id}'`,
    );
  }
  const needsQ35 = numberedEntries(config, "hostpci").some(([, value]) => parseFields(pciFields, value).pcie);
  if (needsQ35 && !machineType(config.machine).includes("q35")) throw failure("q35 machine model is not enabled");
}

export function checkStartable(edit: Edit): void {
  checkDrives(edit);
  checkDevices(edit);
}
