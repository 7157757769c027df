import { flag, int, matching, objects, output, setting, text } from "../fields";
import { defineFunction } from "../lifecycle";
import { url } from "../pve";
import { nodeName } from "../resources/common";

interface Device {
  id: string;
  class: string;
  vendor: string;
  device: string;
  iommugroup: number;
  vendor_name?: string;
  device_name?: string;
  subsystem_vendor?: string;
  subsystem_device?: string;
  mdev?: number;
}

const always = { always: true };
const bare = (hex: string): string => hex.toLowerCase().replaceAll("0x", "");

export const getPciDevices = defineFunction("index:getPciDevices", {
  description:
    "A node's PCI devices, in the order of their addresses, with what passthrough and a `cluster.PciMapping` need.",
  example: `export const gpu = proxmox.getPciDevicesOutput({ node: "pve1", classCode: "03" }).devices[0].address;`,
  args: {
    node: setting(nodeName, "The node.", { required: true }),
    deviceId: setting(
      matching(
        /^(0x)?[0-9a-f]{4}(:(0x)?[0-9a-f]{4})?$/i,
        'a vendor\'s id, or that and a device\'s: "10de" or "10de:2204"',
      ),
      "Only devices of this vendor (`10de`) or model (`10de:2204`).",
    ),
    classCode: setting(
      matching(/^(0x)?([0-9a-f]{2}){1,3}$/i, 'two, four or six hex digits, such as "03"'),
      "Only devices whose class starts so: `02` is network, `03` display. Without it, memory controllers, bridges and processors are left out.",
    ),
  },
  result: {
    devices: output(
      "devices",
      objects("PciDevice", {
        address: output("id", text, "Where it sits: `0000:01:00.0`.", always),
        deviceId: output("device", text, "The ids of its vendor and model: `8086:1521`.", always),
        subsystemId: output("subsystem_device", text, "The ids of the card's maker and model."),
        classCode: output("class", text, "Its class, as six hex digits.", always),
        vendorName: output("vendor_name", text, "Its vendor."),
        deviceName: output("device_name", text, "Its model."),
        iommuGroup: output("iommugroup", int(), "Its IOMMU group, unless the IOMMU is off."),
        mediated: output("mdev", flag, "Whether it can be split into mediated devices.", always),
      }),
      "The devices that fit.",
      always,
    ),
  },
  async run({ pve }, { node, deviceId = "", classCode }) {
    const unfiltered = classCode === undefined ? {} : { "pci-class-blacklist": "" };
    const devices = (await pve.get<Device[]>(url`/nodes/${node}/hardware/pci`, unfiltered)).map((row) => ({
      address: row.id,
      deviceId: bare(`${row.vendor}:${row.device}`),
      subsystemId: row.subsystem_vendor && bare(`${row.subsystem_vendor}:${row.subsystem_device}`),
      classCode: bare(row.class),
      vendorName: row.vendor_name,
      deviceName: row.device_name,
      iommuGroup: row.iommugroup < 0 ? undefined : row.iommugroup,
      mediated: Boolean(row.mdev),
    }));
    return {
      devices: devices
        .filter(
          (device) => device.deviceId.startsWith(bare(deviceId)) && device.classCode.startsWith(bare(classCode ?? "")),
        )
        .sort((a, b) => a.address.localeCompare(b.address)),
    };
  },
});
