import { randomUUID } from "node:crypto";
import { type Cluster, failure, printPropertyString } from "../core";
import type { Config } from "../guests/guest";
import { machineFields, smbiosFields, vgaFields } from "./devices";
import { parseFields } from "./property-strings";
import { type Edit, isWindows } from "./vm";

const QEMU = { 8: { version: "9.2.0", machine: "9.2+pve1" }, 9: { version: "10.0.13", machine: "10.0+pve1" } };

export const qemuVersion = (cluster: Cluster): string => QEMU[cluster.pve].version;
export const machineType = (machine: string | undefined): string =>
  parseFields(machineFields, machine ?? "").type ?? "pc";

/** The machine type with the version that it would run with. */
export function versionedMachine(cluster: Cluster, machine: string | undefined): string {
  const type = machineType(machine);
  const family = { pc: "pc-i440fx", q35: "pc-q35", virt: "virt" }[type];
  return family ? `${family}-${QEMU[cluster.pve].machine}` : type;
}

/** For Windows, `machine` with its version fixed. Undefined if there is nothing to pin. */
export function pinMachine({ cluster, task }: Edit, { machine, ostype = "" }: Config): string | undefined {
  const type = versionedMachine(cluster, machine);
  if (!isWindows({ ostype }) || type === machineType(machine)) return undefined;
  task?.log(`pinning machine type to '${type}' for Windows guest OS`);
  return printPropertyString(machineFields, { ...parseFields(machineFields, machine ?? ""), type });
}

/** Refuses values whose fields are valid one by one but not together. */
export function checkCombination(key: string, value: string): void {
  if (
    key === "machine" &&
    parseFields(machineFields, value).viommu === "intel" &&
    !machineType(value).includes("q35")
  ) {
    throw failure("to use Intel vIOMMU please set the machine type to q35");
  }
  const vga = key === "vga" ? parseFields(vgaFields, value) : undefined;
  if (vga?.clipboard && !/^(std|cirrus|vmware|virtio|qxl)/.test(vga.type ?? "std")) {
    throw failure(`vga type ${vga.type} is not compatible with VNC clipboard`);
  }
}

export const withNewUuid = (smbios1 = ""): string =>
  printPropertyString(smbiosFields, { ...parseFields(smbiosFields, smbios1), uuid: randomUUID() });
