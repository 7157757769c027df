/** The program of a history, and the edits that its author makes. */
import { osTemplate } from "../containers/support";
import { type Declaration, type Program, declare, ref, secret, unknownUntilUp } from "../support/program";
import type { Edit, NewGuest } from "./history";
import { IMAGE_EDITS, type Image, bakedBase, editImage, following } from "./images";

export const CANARIES = { address: "203.0.113.77", text: "canary-text" };
export const KEPT_VOLUME = "data:999999999/vm-999999999-kept.raw";

interface Disk {
  storage?: string;
  size?: string;
  volume?: string;
}

interface GuestSource extends NewGuest {
  name: string;
  number: number;
  vmId?: number;
  node?: string;
  cores: number;
  generation: number;
  /** The disks beside the first, by slot. */
  disks: Record<string, Disk>;
  onDiskRemoval?: string;
  reboot?: string;
  started?: boolean;
  cloneOf?: number;
  attachments?: boolean;
  rule?: boolean;
  /** It is a clone of the baked template, and is rebuilt with it. */
  follows?: boolean;
  unknown?: Edit["unknown"];
  options: Partial<Declaration>;
}

export interface Source {
  guests: GuestSource[];
  hasVolume?: boolean;
  image?: Image;
  firewall?: string;
  /** Makes names and ids unique. */
  count: number;
}

/** What the author reads in the stack's outputs. */
export type Outputs = (name: string) => Record<string, never> | undefined;

const isContainer = ({ kind }: NewGuest) => kind === "container";
const blank = () => ({ storage: "data", size: "1G" });
/** A SATA disk cannot be hot-plugged, so its changes go pending. */
const freeSlot = (guest: GuestSource) =>
  (isContainer(guest) ? ["mp0", "mp1", "mp2"] : ["scsi1", "sata1", "scsi2"]).find((slot) => !guest.disks[slot]) ??
  (isContainer(guest) ? "mp3" : "scsi3");

export function addGuest(source: Source, wanted: NewGuest) {
  const number = ++source.count;
  const vmId = wanted.declaresId && 200 + number;
  const guest = { ...wanted, name: `guest${number}`, number, vmId, cores: 1, generation: 0, disks: {}, options: {} };
  if (wanted.dataDisk) guest.disks[freeSlot(guest)] = blank();
  if ("follows" in wanted) source.image ??= { script: "first", command: 0 };
  source.guests.push(guest);
  return guest as GuestSource;
}

/** An edit that does not fit the program changes nothing. */
export function applyEdit(source: Source, edit: Edit, outputsOf: Outputs) {
  const imageEdit = IMAGE_EDITS.find((name) => name === String(edit.do));
  if (imageEdit) return source.image && editImage(source.image, imageEdit, ++source.count);
  const guest = source.guests[edit.guest % source.guests.length];
  if (!guest || edit.do === "addGuest") return void addGuest(source, edit.newGuest);
  const outputs = outputsOf(guest.name);
  const slot = Object.keys(guest.disks).at(-1);
  const leave = () => (source.guests = source.guests.filter((other) => other !== guest));
  const dropDisk = () => delete guest.disks[slot];
  const eraseDisk = () => dropDisk() && (guest.onDiskRemoval = "destroy");
  const rename = (options = {}) => {
    Object.assign(guest.options, options);
    guest.name = `guest${++source.count}`;
  };
  const handOn = () => {
    const volume = (outputs?.[isContainer(guest) ? "mountPoints" : "disks"]?.[slot] as Disk)?.volume;
    if (!volume) return;
    const alike = source.guests.find((other) => other !== guest && isContainer(other) === isContainer(guest));
    const heir = alike ?? addGuest(source, { ...edit.newGuest, kind: guest.kind });
    heir.disks[freeSlot(heir)] = { volume };
    dropDisk();
  };
  const edits: Record<Exclude<Edit["do"], "addGuest">, () => unknown> = {
    dropGuest: leave,
    restart: () => (guest.cores = (guest.cores % 3) + 1),
    addDisk: () => (guest.disks[freeSlot(guest)] = blank()),
    dropDisk,
    eraseDisk,
    eraseDiskAndRestart: () => eraseDisk() && edits.restart(),
    moveDisk: () => guest.disks[slot]?.storage && (guest.disks[slot].storage = "data2"),
    keepRemovedDisks: () => delete guest.onDiskRemoval,
    toggleReboot: () => (guest.reboot = guest.reboot ? undefined : "never"),
    togglePower: () => (guest.started = guest.started === false),
    migrate: () => (guest.node = outputs?.node === "pve2" ? "pve1" : "pve2"),
    rebuild: () => guest.generation++,
    renumber: () => (guest.vmId = 200 + ++source.count),
    cloneItself: () => outputs && edits.renumber() && Object.assign(guest, { cloneOf: outputs.vmId }),
    toggleDeleteFirst: () => (guest.options.deleteBeforeReplace = guest.options.deleteBeforeReplace ? undefined : true),
    rename: () => rename(),
    renameWithAlias: () => rename({ aliases: [guest.name] }),
    // Pulumi shows an import nothing of the program, so it cannot know what is to be secret.
    renameAndImport: () => outputs && !guest.secret && rename({ import: String(outputs.vmId) }),
    handOnDisk: handOn,
    handOnDiskAndLeave: () => (handOn(), leave()),
    attachVolume() {
      if (source.hasVolume || isContainer(guest)) return;
      source.hasVolume = true;
      guest.disks[freeSlot(guest)] = { volume: KEPT_VOLUME };
    },
    dropVolume: () => delete source.hasVolume,
    toggleAttachments: () => (guest.attachments = !guest.attachments),
    toggleRule: () => (guest.rule = !guest.rule),
    renameFirewall: () => (source.firewall = `firewall${++source.count}`),
  };
  guest.unknown = edit.unknown;
  edits[edit.do]();
}

/** What the author takes out after a run: `import` once it has worked, as Pulumi advises. */
export function tidy(source: Source, outputsOf: Outputs) {
  for (const guest of source.guests) {
    delete guest.unknown;
    if (outputsOf(guest.name)) delete guest.options.import;
  }
}

function inputsOf(guest: GuestSource) {
  const { number, card, vmId, node, cores, generation, onDiskRemoval, reboot, started, cloneOf } = guest;
  const hide = (value) => (guest.secret ? secret(value) : value);
  const ipv4 = card === "static" ? `${guest.secret ? CANARIES.address : `192.0.2.${number}`}/24` : undefined;
  const macAddress = card === "declared" ? `BC:24:11:00:00:${String(number).padStart(2, "0")}` : undefined;
  const common = {
    ...{ vmId, node, onDiskRemoval, reboot, started },
    cpu: { cores },
    description: hide(`${guest.secret ? CANARIES.text : "generation"} ${generation}`),
    ...(cloneOf && { clone: { vmId: cloneOf } }),
  };
  if (isContainer(guest)) {
    const mounts = Object.entries(guest.disks).map(([slot, disk]) => [slot, { ...disk, path: `/srv/${slot}` }]);
    return {
      ...common,
      ...(!cloneOf && { osTemplate, rootfs: blank() }),
      mountPoints: Object.fromEntries(mounts),
      networks: card === "none" ? undefined : hide({ net0: { bridge: "vmbr0", macAddress, ipv4 } }),
    };
  }
  const fromScratch = guest.kind === "vm" && !cloneOf;
  const userData = guest.userData && `#cloud-config\nruncmd: [${guest.secret ? CANARIES.text : "date"}]\n`;
  // A snapshot needs qcow2 on a directory.
  const disks = Object.entries({ ...(fromScratch && { scsi0: blank() }), ...guest.disks }).map(([slot, disk]) => [
    slot,
    disk.volume ? disk : { ...disk, format: "qcow2" },
  ]);
  return {
    ...(!fromScratch && { clone: { name: "ubuntu" } }),
    ...common,
    disks: Object.fromEntries(disks),
    networks: card === "none" ? undefined : { net0: { bridge: "vmbr0", macAddress } },
    smbios: macAddress && { uuid: `00000000-0000-4000-8000-${String(number).padStart(12, "0")}` },
    cloudInit: (ipv4 || userData) && hide({ userData, ipConfig: ipv4 && { net0: { ipv4 } } }),
  };
}

export function programOf(source: Source): Program {
  const program: Program = {};
  if (source.firewall) program[source.firewall] = declare("firewall:Options", { cluster: true, enabled: true });
  if (source.hasVolume) program.kept = declare("storage:Volume", { node: "pve1", ...blank() });
  if (source.image) Object.assign(program, bakedBase(source.image));
  for (const guest of source.guests) {
    const inputs = JSON.parse(JSON.stringify(inputsOf(guest)));
    if (guest.follows && !guest.cloneOf) Object.assign(inputs, following(source.image));
    const unknown = guest.unknown === "disks" && isContainer(guest) ? "mountPoints" : guest.unknown;
    if (unknown) inputs[unknown] = unknownUntilUp(inputs[unknown]);
    const usesKept = source.hasVolume && Object.values(guest.disks).some(({ volume }) => volume === KEPT_VOLUME);
    const options = { replaceOnChanges: ["description"], dependsOn: usesKept ? ["kept"] : [], ...guest.options };
    program[guest.name] = declare(isContainer(guest) ? "Container" : "VirtualMachine", inputs, options);

    const vmId = ref(guest.name, "vmId");
    if (guest.follows && !guest.cloneOf && guest.started !== false)
      program[`command${guest.number}`] = declare("guest:Command", { vmId, run: `command ${source.image.command}` });
    if (guest.attachments) {
      program[`options${guest.number}`] = declare("firewall:Options", { vmId, enabled: true });
      if (!isContainer(guest)) program[`snapshot${guest.number}`] = declare("Snapshot", { vmId, name: "nightly" });
    }
    if (guest.rule) {
      const rules = [{ direction: "in", action: "ACCEPT", macro: "SSH", source: ref(guest.name, "ipv4Address") }];
      program.rules ??= declare("firewall:RuleSet", { node: "pve1", rules });
    }
  }
  return program;
}
