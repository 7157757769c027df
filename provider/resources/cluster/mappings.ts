import {
  caseless,
  field,
  type Fields,
  flag,
  identifier,
  int,
  list,
  matching,
  propertyString,
  records,
  restricted,
  text,
  storedAsProse,
  latin1Only,
} from "../../fields";
import { resource, type Write } from "../../lifecycle";
import type { Pve } from "../../pve";
import { configId, nodeName } from "../common";
import { collectionApi } from "./collection";
import { withChanges } from "./edits";

const required = { required: true } as const;
const hexPair = caseless(matching(/^[0-9a-f]{4}:[0-9a-f]{4}$/i, 'a vendor and a device, such as "10de:2684"'));
const pciAddress = matching(/^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}(\.[0-9a-f])?$/, 'an address such as "0000:01:00.0"');

const named = {
  name: identifier("id", "The name by which guests ask for it.", configId),
  description: field("description", storedAsProse(text), "Free text, on one line."),
};
const node = field("node", nodeName, "The node that has it.", required);
const device = {
  node,
  deviceId: field("id", hexPair, "The vendor and the device, as `10de:2684`.", required),
  description: field("description", storedAsProse(text), "Free text, without commas."),
};

const entries = <F extends Fields>(name: string, fields: F, unordered: boolean) =>
  restricted(
    records(name, fields, { format: propertyString(), unordered }),
    (items) => items.length > 0,
    "one entry or more",
  );

function mappingApi(pve: Pve, type: string) {
  const mappings = collectionApi(pve, `/cluster/mapping/${type}`, "id");
  // Every update must hold the entries.
  const update = (key: { name: string }, write: Omit<Write<never>, "inputs" | "oldInputs">) =>
    mappings.update(key, withChanges(write, { map: JSON.parse(write.after.map ?? "[]") as string[] }));
  return { ...mappings, update };
}

export const pciMapping = resource("cluster:PciMapping", {
  description: "One name for PCI devices on several nodes. Any login with `Mapping.Use` can pass it through to a VM.",
  example: `new proxmox.cluster.PciMapping("gpu", {
  devices: [{ node: "pve1", paths: ["0000:01:00.0"], deviceId: "10de:2684", subsystemId: "10de:165b", iommuGroup: 14 }],
});`,
  importId: "gpu",
  fields: {
    ...named,
    devices: field(
      "map",
      entries(
        "PciDevice",
        {
          ...device,
          paths: field("path", list(pciAddress), "Its address, or those of the functions that go together.", required),
          subsystemId: field(
            "subsystem-id",
            hexPair,
            "The subsystem's vendor and device. A VM starts only if it matches.",
          ),
          iommuGroup: field("iommugroup", int(), "Its IOMMU group. A VM starts only if it matches."),
        },
        false,
      ),
      "The devices. A VM takes the first free one of its node.",
      required,
    ),
    mediated: field("mdev", flag, "The devices are split into mediated ones, such as vGPUs.", { absent: false }),
    liveMigrationCapable: field("live-migration-capable", flag, "The devices can move with a running VM.", {
      absent: false,
    }),
  },
  api: (pve) => mappingApi(pve, "pci"),
});

export const usbMapping = resource("cluster:UsbMapping", {
  description: "One name for a USB device on several nodes. Any login with `Mapping.Use` can pass it through to a VM.",
  example: `new proxmox.cluster.UsbMapping("zigbee", { devices: [{ node: "pve1", deviceId: "10c4:ea60" }] });`,
  importId: "zigbee",
  fields: {
    ...named,
    devices: field(
      "map",
      entries(
        "UsbDevice",
        {
          ...device,
          path: field(
            "path",
            matching(/^\d+-\d+(\.\d+)*$/, 'a bus and port, such as "1-2.3"'),
            "Its port, if the id alone does not settle it.",
          ),
        },
        true,
      ),
      "The device on each node.",
      required,
    ),
  },
  api: (pve) => mappingApi(pve, "usb"),
});

export const directoryMapping = resource("cluster:DirectoryMapping", {
  description: "One name for a folder on several nodes, which VMs mount through virtiofs. The folders must exist.",
  example: `new proxmox.cluster.DirectoryMapping("media", { directories: [{ node: "pve1", path: "/mnt/media" }] });`,
  importId: "media",
  since: "8.4",
  fields: {
    ...named,
    directories: field(
      "map",
      entries(
        "Directory",
        {
          node,
          path: field(
            "path",
            latin1Only(matching(/^\/[^;,=()]+$/, "an absolute path without ; , = ( or )")),
            "The folder.",
            required,
          ),
        },
        true,
      ),
      "The folder on each node.",
      required,
    ),
  },
  validate({ inputs: { directories = [] }, refuse }) {
    const nodes = directories.flatMap((directory) => directory?.node ?? []);
    const twice = nodes.find((name, index) => nodes.indexOf(name) < index);
    if (twice) refuse("directories", `names ${twice} twice. A mapping has one folder on each node.`);
  },
  api: (pve) => mappingApi(pve, "dir"),
});
