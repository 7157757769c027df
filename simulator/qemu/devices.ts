import {
  type Cluster,
  decimal,
  each,
  flag,
  formats,
  formatted,
  int,
  oneOf,
  printPropertyString,
  required,
  text,
} from "../core";
import { randomMac } from "../guests/datacenter";
import type { Config } from "../guests/guest";
import { parseFields } from "./property-strings";

const NIC_MODELS =
  "e1000 e1000-82540em e1000-82544gc e1000-82545em e1000e i82551 i82557b i82559er ne2k_isa ne2k_pci pcnet rtl8139 virtio vmxnet3";
const RANGES = /\d+(-\d+)?(;\d+(-\d+)?)*/;
export const UUID = /[a-f0-9]{8}(-[a-f0-9]{4}){3}-[a-f0-9]{12}/i;
const PCI_ADDRESS = "([a-f0-9]{4,}:)?[a-f0-9]{2}:[a-f0-9]{2}(\\.[a-f0-9])?";

export const nicFields = {
  ...each(NIC_MODELS, text({ alias: "macaddr", keyAlias: "model" })),
  model: required(oneOf(NIC_MODELS, { defaultKey: true })),
  macaddr: formatted(formats.macAddress),
  bridge: formatted(formats.matching(/^[\w.-]+$/, "invalid bridge ID '%s'")),
  firewall: flag(),
  link_down: flag(),
  mtu: int(1, 65520),
  queues: int(0, 64),
  rate: decimal(0),
  tag: int(1, 4094),
  trunks: text({ pattern: RANGES }),
};

export const agentFields = {
  enabled: required(flag({ defaultKey: true })),
  type: oneOf("virtio isa"),
  fstrim_cloned_disks: flag(),
  "freeze-fs-on-backup": flag(),
  ...each("freeze-fs guest-fsfreeze", flag({ only: 9 })),
};

export const machineFields = {
  type: text({
    defaultKey: true,
    maxLength: 40,
    pattern: /pc|q35|pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?(\.pxe)?|virt(-\d+(\.\d+)+)?(\+pve\d+)?/,
  }),
  viommu: oneOf("intel virtio"),
  "aw-bits": decimal(32, 64, { only: 9 }),
  ...each("enable-s3 enable-s4", flag()),
};

export const memoryFields = { current: required(int(16, undefined, { defaultKey: true })) };

export const vgaFields = {
  type: oneOf("cirrus qxl qxl2 qxl3 qxl4 none serial0 serial1 serial2 serial3 std virtio virtio-gl vmware", {
    defaultKey: true,
  }),
  memory: int(4, 512),
  clipboard: oneOf("vnc"),
};

export const smbiosFields = {
  uuid: text({ pattern: UUID }),
  base64: flag(),
  ...each("manufacturer product version serial sku family", text({ pattern: /[A-Za-z0-9+/]+={0,2}/ })),
};

export const pciFields = {
  host: text({ defaultKey: true, pattern: new RegExp(`${PCI_ADDRESS}(;${PCI_ADDRESS})*`) }),
  mapping: formatted(formats.configId),
  mdev: text({ pattern: /[^/.:]+/ }),
  romfile: text({ pattern: /[^,;]+/ }),
  driver: oneOf("vfio keep", { only: 9 }),
  pcie: flag(),
  ...each("rombar x-vga legacy-igd", flag()),
  ...each("vendor-id device-id sub-vendor-id sub-device-id", text({ pattern: /0x[0-9a-fA-F]{4}/ })),
};

export const usbFields = {
  host: text({ defaultKey: true, pattern: /(0x)?[0-9a-f]{4}:(0x)?[0-9a-f]{4}|\d+-\d+(\.\d+)*|spice/i }),
  mapping: formatted(formats.configId),
  usb3: flag(),
};

export const virtiofsFields = {
  dirid: required(formatted(formats.configId, { defaultKey: true })),
  cache: oneOf("auto always metadata never"),
  ...each("direct-io expose-acl expose-xattr", flag()),
};

export const numaFields = {
  cpus: required(text({ pattern: RANGES })),
  hostnodes: text({ pattern: RANGES }),
  memory: decimal(),
  policy: oneOf("preferred bind interleave"),
};

export const ipConfigFields = {
  ip: formatted(formats.ipv4Config),
  gw: formatted(formats.ipv4, { requires: "ip" }),
  ip6: formatted(formats.ipv6Config),
  gw6: formatted(formats.ipv6, { requires: "ip6" }),
};

export const snippetFields = each("user network meta vendor", formatted(formats.volumeId));

export const parseNic = (value: string) => parseFields(nicFields, value);

/** The NIC as PVE stores it. It gets a new address if it has none, or if `renew` is set. */
export function withMac(cluster: Cluster, value: string, renew = false): string {
  const nic = parseNic(value);
  return printPropertyString(nicFields, { ...nic, macaddr: (!renew && nic.macaddr) || randomMac(cluster) });
}

/** The options `net0`, `net1`… of a config, in that order. */
export const numberedEntries = (config: Config, prefix: string): [key: string, value: string][] =>
  Object.entries(config)
    .filter(([key]) => key.startsWith(prefix) && /^\d+$/.test(key.slice(prefix.length)))
    .sort(([a], [b]) => a.length - b.length || a.localeCompare(b));

export const memoryMib = (value: string | undefined): number =>
  value ? parseFields(memoryFields, value).current : 512;
export const hasAgent = ({ agent }: Config): boolean => Boolean(agent && parseFields(agentFields, agent).enabled);
export const maxCpus = ({ sockets, smp, cores }: Config): number => Number(sockets ?? smp ?? 1) * Number(cores ?? 1);
