import {
  type Config,
  type Values,
  caseless,
  cidr,
  duration,
  durationIn,
  field,
  flag,
  group,
  int,
  list,
  matching,
  multilineText,
  objects,
  oneOf,
  output,
  propertyString,
  pveSizeInBytes,
  restricted,
  setting,
  text,
  within,
  neverZero,
} from "../../fields";
import { modelSettings } from "../../lifecycle";
import { tag } from "../../settings";
import { configId, nodeName, poolId, storageId, vmId, volumeId } from "../common";
import { provisionFields } from "./provision-fields";
import { tags } from "./tags";

/** What PVE keeps outside a guest's config, under keys of our own. */
export const VMID = "@vmid";
export const NODE = "@node";
export const POOL = "@pool";
export const STARTED = "@started";

export const GUEST_TOKENS = { qemu: "index:VirtualMachine", lxc: "index:Container" };

export const BARE_VMID = /^[1-9]\d{2,8}$/;

const LABEL = "[a-z0-9]([a-z0-9-]*[a-z0-9])?";
export const dnsName = matching(
  new RegExp(`^${LABEL}(\\.${LABEL})*$`, "i"),
  "a DNS name: letters, digits, hyphens and dots",
);
export const searchDomain = caseless(matching(/^[\w.-]+$/, 'a domain, such as "example.com"'));

function validName(pulumiName: string): string {
  const plain = pulumiName.normalize("NFKD").replace(/\p{M}/gu, "");
  const labels = plain.split(".").map((label) =>
    label
      .replace(/[^a-z0-9-]+/gi, "-")
      .slice(0, 63)
      .replace(/^-+|-+$/g, ""),
  );
  return labels.filter(Boolean).join(".") || "guest";
}

const live = { effect: "live" } as const;

export const nameField = (key: string) =>
  field(key, dnsName, "The guest's name. A new guest gets its Pulumi name, made valid.", {
    ...live,
    keep: true,
    always: true,
    autoName: validName,
  });

export const cloneFields = {
  vmId: setting(vmId, "The id of the template or guest to copy. Give this or `name`."),
  name: setting(text, "Its name, which must fit one guest."),
  node: setting(nodeName, "Its node, where several guests have that name."),
  snapshot: setting(configId, "Copy this snapshot of it."),
  linked: setting(flag, "Share the template's disks instead of copying them. The template then cannot be deleted.", {
    absent: false,
  }),
  storage: setting(storageId, "Where a full clone's disks go. Each stays on its source's storage if omitted."),
};
export const CLONE = "What to copy. Whatever this program does not declare is inherited from it.";

export const restoreFields = {
  archive: setting(volumeId, "The backup's volume id.", { required: true }),
  storage: setting(storageId, "Where its disks go. Each returns to its former storage if omitted."),
  unique: setting(flag, "Give it new MAC addresses, for a copy that runs beside the original.", { absent: false }),
};

export const waitFields = {
  ipv4: setting(flag, "Wait for an IPv4 address."),
  ipv6: setting(flag, "Wait for an IPv6 address that is not link-local."),
  cidr: setting(cidr(), "Wait for an address in this network, and prefer it in the outputs."),
  poweredOff: setting(
    flag,
    "In a template's bake, wait until the guest has switched itself off. It is then not sealed.",
  ),
  timeout: setting(duration, "How long to wait for all of it.", { absent: "5m" }),
};
export const WAIT_FOR = "What must hold after the guest has been started or restarted. Nothing is awaited without it.";

export const interfaceFields = {
  name: output("name", text, "Its name inside the guest.", { always: true }),
  network: output("network", text, "The slot of its card in `networks`."),
  macAddress: output("macAddress", text, "Its MAC address.", { always: true }),
  ipv4Addresses: output("ipv4Addresses", list(text), "Its IPv4 addresses.", { always: true }),
  ipv6Addresses: output("ipv6Addresses", list(text), "Its IPv6 addresses.", { always: true }),
};

/** PVE ends a container's notes with a line break, and a VM's with none, whatever it was given. */
const notes = { ...multilineText, decode: (raw: string): string => raw.trimEnd() };

const ADDRESSED = ["cloudInit.ipConfig", "cloudInit.networkData", "networks"];

/** What virtual machines and containers have in common. Each kind spreads these, and may widen the groups. */
export const guestFields = {
  node: field(
    NODE,
    nodeName,
    "The node to run on; another one migrates the guest. If omitted, one is chosen and the guest is followed wherever it moves.",
    {
      ...live,
      keep: true,
      always: true,
      generated: true,
      imported: true,
    },
  ),
  allowedNodes: setting(
    restricted(list(nodeName, { unordered: true }), (nodes) => nodes.length > 0, "a list of one or more nodes"),
    "The nodes that may be chosen. A guest found elsewhere is migrated to one of them.",
  ),
  spreadGroup: setting(
    tag,
    "Guests that share it are placed on different nodes where possible. They carry the tag `spread-<group>`.",
  ),
  migration: group("How a migration is done.", {
    storage: setting(storageId, "Where local disks go on the new node, unless they declare a storage."),
  }),

  vmId: field(VMID, vmId, "The guest's id, which is also the resource's. A free one is allocated if omitted.", {
    effect: "replace",
    keep: true,
    always: true,
    generated: true,
    imported: true,
  }),
  name: nameField("name"),
  description: field(
    "description",
    restricted(neverZero(notes), ({ length }) => length <= 8192, "at most 8,192 characters"),
    "Notes, in Markdown.",
    live,
  ),
  tags,
  pool: field(POOL, poolId, "The pool that the guest belongs to.", live),
  template: field("template", flag, "Make it a template. PVE cannot undo that, so `false` replaces a template.", {
    ...live,
    keep: true,
    absent: false,
    replaces: (from, to) => from !== undefined && flag.decode(from) && to !== "1",
  }),
  started: field(
    STARTED,
    flag,
    "Whether it runs. If omitted, a new guest is started and an existing one is left as it is.",
    {
      ...live,
      keep: true,
      always: true,
      imported: false,
    },
  ),
  onBoot: field("onboot", flag, "Start it when its node boots.", { ...live, absent: false }),
  startup: group(
    "Its turn when the node boots and shuts down.",
    within("startup", propertyString({ defaultKey: "order" }), {
      order: field("order", int(0), "Lower numbers start first and stop last."),
      upDelay: field("up", durationIn("s"), "The pause before the next guest starts."),
      downDelay: field("down", durationIn("s"), "How long it may take to shut down."),
    }),
    live,
  ),
  protection: field("protection", flag, "Refuse to delete the guest or its disks. Only a declared `false` lifts it.", {
    ...live,
    absent: false,
  }),

  clone: group(CLONE, cloneFields, { source: true }),
  restore: group("A backup to start from. Whatever this program does not declare comes from it.", restoreFields, {
    source: true,
  }),

  ...modelSettings,
  reboot: setting(
    oneOf("ifNeeded", "never"),
    "Whether a running guest is restarted for a change that needs it, or the change is left in `pendingChanges`.",
    { absent: "ifNeeded" },
  ),
  rebootGroup: setting(text, "Guests that share it go down one at a time, each meeting its `waitFor` before the next."),
  onDiskRemoval: setting(oneOf("detach", "destroy"), "Whether a removed disk is kept in `unusedDisks`, or erased.", {
    absent: "detach",
  }),
  stopOnDestroy: setting(flag, "Pull the plug before deleting the guest, instead of shutting it down.", {
    absent: false,
  }),
  shutdownTimeout: setting(duration, "How long a shutdown may take before the guest is forced off.", { absent: "3m" }),
  requireFirewall: setting(
    flag,
    "Start the guest only behind a firewall that is in force. A new guest's own is switched on before its first start.",
    { absent: false },
  ),
  waitFor: group(WAIT_FOR, waitFields),
  ...provisionFields,

  ipv4Address: output(
    "@ipv4",
    text,
    "The first IPv4 address that the running guest reports; else its static one, or its last known one.",
    { reveals: ADDRESSED },
  ),
  ipv6Address: output("@ipv6", text, "Like `ipv4Address`, for IPv6. Never a link-local address.", {
    reveals: ADDRESSED,
  }),
  interfaces: output(
    "@interfaces",
    objects("Interface", interfaceFields),
    "The network cards as the guest last reported them.",
    { absent: [], reveals: ADDRESSED },
  ),
  pendingChanges: output(
    "@pending",
    list(text, { repeated: true }),
    "The fields whose new value waits for a restart.",
    { absent: [], reveals: ["extraConfig"] },
  ),
  unusedDisks: output(
    "@unused",
    list(text, { repeated: true }),
    "The volumes that the guest owns but has not attached.",
    { absent: [] },
  ),
};

export type GuestFields = typeof guestFields;
export type GuestInputs = Values<GuestFields>;

export const isTemplate = (config: Config): boolean => flag.decode(config.template ?? "0");
export const isRunning = (config: Config): boolean => config[STARTED] === "1";
export const isProtected = (config: Config): boolean => flag.decode(config.protection ?? "0");
export const memoryOf = (config: Config): number => pveSizeInBytes(`${/\d+/.exec(config.memory ?? "")?.[0] ?? 512}M`);

/** Whether `waitFor` asks for anything. */
export const awaitsSomething = ({ waitFor }: GuestInputs): boolean =>
  Object.entries(waitFor ?? {}).some(([name, value]) => name !== "timeout" && value !== false);

/** Whether a template is booted before it becomes one. */
export const bakes = (inputs: GuestInputs): boolean => awaitsSomething(inputs) || Boolean(inputs.provision?.length);
