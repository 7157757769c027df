import {
  type ValueType,
  caseless,
  device,
  devices,
  durationIn,
  field,
  flag,
  group,
  int,
  list,
  matching,
  numbered,
  oneOf,
  propertyString,
  sizeIn,
  slotMap,
  text,
  within,
  asciiOnly,
  storedAsBytes,
} from "../../fields";
import { hotplug } from "../guest";
import { configId } from "../common";

const pciString = propertyString({ defaultKey: "host" });
const usbString = propertyString({ defaultKey: "host" });

/** Whether a key holds a device of one particular node. A mapping names a device on each. */
export function isHostDevice(key: string, raw: string): boolean {
  if (/^hostpci\d/.test(key)) return pciString.parse(raw).host !== undefined;
  if (/^usb\d/.test(key)) return !/^spice$/i.test(usbString.parse(raw).host ?? "spice");
  return /^(serial|parallel)\d/.test(key) && raw !== "socket";
}

export const isMappedDevice = (key: string, raw: string): boolean =>
  /^(hostpci|usb)\d/.test(key) && /(^|,)mapping=/.test(raw);

const pciAddress: ValueType<string> = {
  ...matching(/^([0-9a-f]{4,}:)?[0-9a-f]{2}:[0-9a-f]{2}(\.[0-9a-f])?$/i, 'a PCI address, such as "0000:01:00.0"'),
  encode: (address) => address.toLowerCase(),
  canonical: (raw) => raw.toLowerCase().replace(/^0000:/, ""),
};
const pciId = caseless(matching(/^0x[0-9a-f]{4}$/i, '"0x" and four hex digits'));

export const deviceFields = {
  vga: group(
    "The display.",
    within("vga", propertyString({ defaultKey: "type" }), {
      type: field(
        "type",
        text,
        "The card, such as `std`, `qxl` or `virtio`; `serial0` for a serial console; or `none`.",
        { absent: "std" },
      ),
      memory: field("memory", sizeIn("M", 4, 512), "The card's memory."),
      clipboard: field("clipboard", oneOf("vnc"), "Share the clipboard over VNC."),
    }),
  ),
  spice: group(
    "Extras of a SPICE console.",
    within("spice_enhancements", propertyString(), {
      folderSharing: field("foldersharing", flag, "Let the client share a folder.", { absent: false }),
      videoStreaming: field(
        "videostreaming",
        oneOf("off", "all", "filter"),
        "Which moving pictures are compressed as video.",
        { absent: "off" },
      ),
    }),
    { rootOnly: true },
  ),
  pciDevices: devices(
    "PciDevice",
    "PCI devices of the node, passed through. One named by `host` needs root@pam; a `mapping` does not.",
    {
      slots: numbered({ hostpci: 16 }),
      format: pciString,
      rootOnly: (raw) => isHostDevice("hostpci0", raw) || /(^|,)romfile=/.test(raw),
      fields: {
        host: field("host", list(pciAddress), "Its addresses on the node; one without a function passes them all.", {
          keep: true,
          clears: ["mapping"],
        }),
        mapping: field("mapping", configId, "The cluster's PCI mapping to take it from.", {
          keep: true,
          clears: ["host"],
        }),
        mediatedType: field("mdev", asciiOnly(text), "The type of mediated device to create on it."),
        pcie: field("pcie", flag, "Attach it as PCI Express. Needs the q35 machine.", { absent: false }),
        primaryGpu: field("x-vga", flag, "Make it the guest's main display.", { absent: false }),
        legacyIgd: field("legacy-igd", flag, "Pass Intel's integrated graphics in legacy mode.", { absent: false }),
        romBar: field("rombar", flag, "Show the guest its ROM.", { absent: true }),
        romFile: field("romfile", storedAsBytes(text), "A ROM to use instead, in /usr/share/kvm on the node."),
        driver: field("driver", oneOf("vfio", "keep"), "Whether the node binds it to vfio-pci or keeps its driver.", {
          absent: "vfio",
          since: "9.1",
        }),
        vendorId: field("vendor-id", pciId, "The vendor id that the guest sees."),
        deviceId: field("device-id", pciId, "The device id that the guest sees."),
        subVendorId: field("sub-vendor-id", pciId, "The subsystem vendor id that the guest sees."),
        subDeviceId: field("sub-device-id", pciId, "The subsystem device id that the guest sees."),
      },
    },
  ),
  usbDevices: devices(
    "UsbDevice",
    "USB devices, passed through. One of the node named by `host` needs root@pam; a `mapping` does not.",
    {
      slots: numbered({ usb: 14 }),
      format: usbString,
      effect: hotplug("usb"),
      rootOnly: (raw) => isHostDevice("usb0", raw),
      fields: {
        host: field(
          "host",
          caseless(
            matching(
              /^((0x)?[0-9a-f]{4}:(0x)?[0-9a-f]{4}|\d+-\d+(\.\d+)*|spice)$/i,
              'ids such as "046d:c52b", a port such as "1-2.3", or "spice"',
            ),
          ),
          "The device by vendor and product, the node's port, or `spice` for one of the console's client.",
          { keep: true, clears: ["mapping"] },
        ),
        mapping: field("mapping", configId, "The cluster's USB mapping to take it from.", {
          keep: true,
          clears: ["host"],
        }),
        usb3: field("usb3", flag, "Plug it into a USB 3 controller.", { absent: false }),
      },
    },
  ),
  serialPorts: slotMap(
    "SerialPort",
    numbered({ serial: 4 }),
    field(
      "serial",
      matching(/^(socket|\/dev\/.+)$/, '"socket" or a device under /dev'),
      "Serial ports: `socket` for a console, or a device of the node.",
      {
        rootOnly: (raw) => raw !== "socket",
      },
    ),
  ),
  parallelPorts: slotMap(
    "ParallelPort",
    numbered({ parallel: 3 }),
    field(
      "parallel",
      matching(/^\/dev\/(parport|usb\/lp)\d+$/, 'a device such as "/dev/parport0"'),
      "Parallel ports of the node.",
      { rootOnly: true },
    ),
  ),
  virtiofs: devices("SharedDirectory", "Directories of the node, shared over virtiofs.", {
    slots: numbered({ virtiofs: 10 }),
    format: propertyString({ defaultKey: "dirid" }),
    fields: {
      mapping: field("dirid", configId, "The cluster's directory mapping, which is also the mount tag.", {
        needed: true,
        always: true,
      }),
      cache: field("cache", oneOf("auto", "always", "metadata", "never"), "What the guest may cache.", {
        absent: "auto",
      }),
      directIo: field("direct-io", flag, "Honour the guest's O_DIRECT.", { absent: false }),
      exposeAcl: field("expose-acl", flag, "Pass POSIX ACLs through.", { absent: false }),
      exposeXattr: field("expose-xattr", flag, "Pass extended attributes through.", { absent: false }),
    },
  }),
  audio: device(
    "audio0",
    "A sound card.",
    {
      device: field(
        "device",
        oneOf("ich9-intel-hda", "intel-hda", "AC97"),
        "The model. A new card gets `ich9-intel-hda`.",
        { needed: true, always: true },
      ),
      driver: field("driver", oneOf("spice", "none"), "Where the sound goes.", { absent: "spice" }),
    },
    { format: propertyString(), startingValues: { device: "ich9-intel-hda" } },
  ),
  rng: device(
    "rng0",
    "A source of randomness from the node.",
    {
      source: field(
        "source",
        matching(/^\/dev\/(u?random|hwrng)$/, "/dev/urandom, /dev/random or /dev/hwrng"),
        "Where it comes from. A new one gets `/dev/urandom`.",
        { needed: true, always: true },
      ),
      maxBytes: field("max_bytes", int(0), "The most bytes in each period; 0 is no limit.", { absent: 1024 }),
      period: field("period", durationIn("ms"), "The length of that period.", { absent: "1s" }),
    },
    { format: propertyString({ defaultKey: "source" }), startingValues: { source: "/dev/urandom" } },
  ),
  watchdog: device(
    "watchdog",
    "A timer that acts when the guest stops resetting it.",
    {
      model: field("model", oneOf("i6300esb", "ib700"), "The model.", { absent: "i6300esb" }),
      action: field("action", oneOf("reset", "shutdown", "poweroff", "pause", "debug", "none"), "What it does."),
    },
    {
      format: propertyString({ defaultKey: "model", fill: { model: "i6300esb" } }),
      startingValues: { model: "i6300esb" },
    },
  ),
  sharedMemory: device(
    "ivshmem",
    "Memory shared with the node or with other VMs.",
    {
      size: field("size", sizeIn("M", 1), "How much.", { needed: true, always: true }),
      name: field(
        "name",
        matching(/^[a-z0-9-]+$/i, "letters, digits and hyphens"),
        "Its name on the node; the VMID if omitted.",
      ),
    },
    { format: propertyString(), rootOnly: true },
  ),
};
