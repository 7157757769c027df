import {
  type ValueType,
  decimal,
  devices,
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
  text,
  within,
} from "../../fields";
import { cpuIdentityFields } from "../shared/cpu-fields";
import { hotplug } from "../guest";

const live = { effect: "live" } as const;

export const ranges = (separator: string) =>
  list(matching(/^\d+(-\d+)?$/, 'a number or a range, such as "4" or "0-3"'), { separator, unordered: true });

export const cpu = group("The processor.", {
  cores: field("cores", int(1), "Cores in each socket.", { absent: 1 }),
  sockets: field("sockets", int(1), "Sockets.", { absent: 1 }),
  vcpus: field("vcpus", int(1), "How many of the cores are plugged in; all if omitted.", { effect: hotplug("cpu") }),
  limit: field("cpulimit", decimal(0, 128), "The most CPU time that it gets, in cores; 0 is no limit.", {
    ...live,
    absent: 0,
  }),
  units: field("cpuunits", int(1, 10_000), "Its weight against other guests when CPU time is short.", live),
  affinity: field("affinity", ranges(","), "The node's cores that it may run on.", { rootOnly: true }),
  numa: field("numa", flag, "Show the guest a NUMA topology.", { absent: false }),
  // Absent means the node's own, which is x86_64 on every PVE that Proxmox ships.
  architecture: field("arch", oneOf("x86_64", "aarch64"), "The instruction set.", { absent: "x86_64", rootOnly: true }),
  // PVE refuses the option without a type, though it has a default for the option as a whole.
  ...within("cpu", propertyString({ defaultKey: "cputype", fill: { cputype: "kvm64" } }), {
    type: field(
      "cputype",
      text,
      "The model, such as `host` or `x86-64-v3`. A VM made from nothing gets `x86-64-v2-AES`.",
      { absent: "kvm64" },
    ),
    flags: field(
      "flags",
      list(matching(/^[+-][\w.-]+$/, 'a flag with its sign, such as "+aes"'), { unordered: true }),
      "Features to add or take away.",
    ),
    ...cpuIdentityFields,
    guestPhysicalBits: field("guest-phys-bits", int(32, 64), "The address width that the firmware may use.", {
      since: "9.0",
    }),
    level: field("level", int(0, 2 ** 32 - 1), "The highest basic CPUID leaf.", { since: "9.1" }),
    reportedModel: field("reported-model", text, "The model that a custom CPU type reports."),
  }),
});

const PAGE_SIZES: Readonly<Record<string, string>> = { "2": "2M", "1024": "1G" };
const pageSize: ValueType<string> = {
  shape: oneOf("any", "2M", "1G").shape,
  encode: (value) => Object.keys(PAGE_SIZES).find((raw) => PAGE_SIZES[raw] === value) ?? value,
  decode: (raw) => PAGE_SIZES[raw] ?? raw,
};

export const memory = group("The memory.", {
  ...within("memory", propertyString({ defaultKey: "current" }), {
    size: field("current", sizeIn("M", 16), "How much it has. A VM made from nothing gets 2G.", {
      absent: "512M",
      effect: hotplug("memory"),
    }),
  }),
  balloon: field("balloon", sizeIn("M"), "The least that ballooning leaves it; `0M` removes the balloon device.", live),
  shares: field("shares", int(0, 50_000), "Its weight when spare memory is handed out.", { ...live, absent: 1000 }),
  hugepages: field("hugepages", pageSize, "Back it with huge pages of this size.", { rootOnly: true }),
  keepHugepages: field("keephugepages", flag, "Keep the huge pages reserved while it is stopped.", {
    absent: false,
    rootOnly: true,
  }),
  allowKsm: field("allow-ksm", flag, "Let the node merge its pages with equal ones.", { absent: true, since: "9.1" }),
});

export const numaNodes = devices("NumaNode", "The NUMA nodes that the guest sees.", {
  slots: numbered({ numa: 8 }),
  format: propertyString(),
  fields: {
    cpus: field("cpus", ranges(";"), "The guest's CPUs in it.", { needed: true }),
    memory: field("memory", sizeIn("M"), "Its share of the memory."),
    hostNodes: field("hostnodes", ranges(";"), "The node's NUMA nodes that back it."),
    policy: field("policy", oneOf("preferred", "bind", "interleave"), "How strictly it keeps to them."),
  },
});
