/**
 * Judges each command by the six safety rules. It knows what the provider cannot: which guest each entry of the state
 * was made for, and the data on every volume.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Guest } from "../../simulator/guests/guest";
import { allGuests } from "../../simulator/guests/store";
import { guestOs } from "../../simulator/qemu";
import { volumesOf } from "../../simulator/storage";
import { listFiles } from "../../tools/support/files";
import { type Program, mapReferences } from "../support/program";
import type { Flags, Run } from "../support/run";
import type { Stack } from "../support/stack";
import { type State, type Stored, nameOf } from "../support/state";
import { guestOf } from "../support/vms";
import { pathOf } from "./by-hand";
import { CANARIES, KEPT_VOLUME } from "./programs";

export class Violation extends Error {
  /** `kind` is the same for every history that breaks a rule in the same way. */
  constructor(
    readonly kind: string,
    detail = "",
  ) {
    super(`${kind}: ${detail}`);
  }
}

/** One `pulumi up`. */
export interface Command {
  program: Program;
  flags: Flags;
  preview: Run;
  /** The cluster at the preview, and just before the update. */
  atPreview: Scene;
  before: Scene;
  error?: string;
  /** The fault or interruption that struck, and the request that it struck. */
  struck?: { kind: string; request: string };
  /** The provider's writes, as "METHOD path". */
  writes: string[];
}

export type Scene = Awaited<ReturnType<Oracle["look"]>>;

const isGuest = ({ token }: Stored) => /:(VirtualMachine|Container)$/.test(token);
const plain = (inputs) => mapReferences(inputs, () => undefined);
const holds = ({ config, pending }: Guest, volid: string) => JSON.stringify([config, pending]).includes(volid);
/** A killed rebuild leaves one, which the next update of its VM clears away with the disks that it made. */
const isDonor = ({ config }: Guest) => config.name?.startsWith("pulumi-rebuild-");
const label = ({ vmid }: Guest) => `guest ${vmid}`;

export class Oracle {
  /** By the serial of an entry in state. */
  private readonly guests = new Map<number, Guest | undefined>();
  private readonly strangers = new Set<Guest>();
  /** The guests whose create has succeeded. Only they hold data. */
  private readonly ready = new Set<Guest>();
  /** They ran before an update that was cut short. */
  private readonly owedStart = new Set<Guest>();
  /** The data that was written, with the id that owned its volume. A clone's copy gets data of its own. */
  private readonly written = new Map<string, number>();

  constructor(
    private readonly stack: Stack,
    private readonly machineFolder: string,
  ) {}

  private get simulator() {
    return this.stack.simulator;
  }

  private exists = (guest?: Guest) => guest !== undefined && guestOf(this.simulator, guest.vmid) === guest;

  guestFor = (stored?: Stored) => this.guests.get(stored?.serial);

  private keysOf = (guest: Guest, state: State) =>
    Object.keys(state).filter((key) => this.guestFor(state[key]) === guest && !state[key].pendingReplacement);

  /** Guests that the provider made, and that never reached state. */
  orphans() {
    return allGuests(this.simulator.cluster).filter(
      (guest) => !this.strangers.has(guest) && !isDonor(guest) && this.keysOf(guest, this.stack.state).length === 0,
    );
  }

  /** Whatever guest has appeared since the last command is a stranger's. */
  noteHandChange(stopped?: Guest) {
    for (const guest of this.orphans()) this.strangers.add(guest);
    this.owedStart.delete(stopped);
  }

  /** Lets each guest write to its new disks, and takes a picture of everything that the rules speak of. */
  async look() {
    const { cluster, api } = this.simulator;
    const guests = allGuests(cluster);
    const volumes = volumesOf(cluster).all();
    const holders = guests.filter((guest) => this.ready.has(guest) || this.strangers.has(guest));
    for (const volume of volumes) {
      const { volid, owner, node, data } = volume;
      if (volume.content !== "images" || /cloudinit|base-/.test(volid) || this.written.get(data.id) === owner) continue;
      const isNew = (donor: Guest) =>
        isDonor(donor) && donor.config.name.includes(`-${owner}-`) && !data.id.startsWith("data ");
      if (guests.some(isNew)) continue;
      const isKept = volid === KEPT_VOLUME && this.stack.state.kept?.failed !== true;
      if (!isKept && !holders.some((guest) => guest.node === node && holds(guest, volid))) continue;
      volume.data = { id: `data ${this.written.size + 1}` };
      this.written.set(volume.data.id, owner);
    }
    const portraits = new Map<Guest, string>();
    for (const guest of guests.filter((guest) => this.strangers.has(guest))) {
      const { config, pending, node, process, snapshots } = guest;
      const firewall = await api.get(`${pathOf(guest)}/firewall/options`);
      portraits.set(guest, JSON.stringify([config, pending, node, process, [...snapshots.keys()], firewall]));
    }
    const has = (token: string) => Object.values(this.stack.state).some((stored) => stored.token.endsWith(token));
    return {
      state: { ...this.stack.state },
      portraits,
      guests: new Map(guests.map((guest) => [guest, { node: guest.node, running: guest.process !== undefined }])),
      data: volumes
        .filter(({ data }) => this.written.has(data.id))
        .map(({ volid, owner, node, data }) => ({ volid, node, id: data.id, owner: guestOf(this.simulator, owner) })),
      rules: has("RuleSet") ? await api.get("/nodes/pve1/firewall/rules") : [],
      firewallIsOn: has("Options") && Boolean((await api.get("/cluster/firewall/options")).enable),
    };
  }

  async judge(command: Command) {
    const imported = this.followState(command);
    // Before `look` lets a clone write over its copy.
    const left = volumesOf(this.simulator.cluster)
      .all()
      .map(({ data }) => data.id);
    const lost = command.before.data.filter(({ id }) => !left.includes(id));
    const after = await this.look();
    this.oursOnlyOnEvidence(command, after, imported);
    this.nothingInUseIsErased(command, after, lost);
    this.onlyWhatWasNamed(command, after, lost);
    this.failuresCostNothing(command, after);
    this.secretsStaySecret(command);
    this.commandsRunOnce();
  }

  /** Finds the guest of each new entry. Gives those that the program has imported. */
  private followState({ program, before }: Command) {
    const ids = Object.values(program).map((declaration) => Number(declaration.import));
    const imported = [...before.guests.keys()].filter(({ vmid }) => ids.includes(vmid));
    for (const stored of Object.values(this.stack.state).filter(isGuest)) {
      if (!this.guests.has(stored.serial)) {
        const isImport = stored.importId === stored.id;
        const made = guestOf(this.simulator, Number(stored.id));
        const guest = isImport ? imported.find(({ vmid }) => String(vmid) === stored.id) : made;
        if (isImport) this.strangers.delete(guest);
        else if (!made && !stored.failed) throw new Violation("rule 2: a successor was destroyed", stored.id);
        this.guests.set(stored.serial, isImport || !before.guests.has(guest) ? guest : undefined);
        if (!stored.failed) this.ready.add(guest);
      }
    }
    return imported;
  }

  /** What the preview said of a guest, under any of its names. */
  private saidOf(guest: Guest, { preview, before }: Command) {
    const names = [before.state, this.stack.state].flatMap((state) => this.keysOf(guest, state)).map(nameOf);
    return preview.warnings.filter((line) => names.some((name) => line.startsWith(`${name}: `))).join("\n");
  }

  /** The steps that the preview showed for deleting a guest. */
  private fatesOf(guest: Guest, { preview, before, program }: Command) {
    const aliasOf = (key: string) => Object.keys(program).find((name) => program[name].aliases?.includes(key));
    const shown = this.keysOf(guest, before.state).map((key) => {
      const name = aliasOf(key) ?? key;
      return { name, op: key === nameOf(key) ? preview.steps[name]?.op : "delete", stored: before.state[key] };
    });
    return shown.filter(({ op }) => op === "delete" || op === "replace");
  }

  private onlyWhatWasNamed(command: Command, after: Scene, lost: Scene["data"]) {
    const { preview, atPreview, before, flags, writes } = command;
    for (const { volid, id, owner } of lost) {
      const names = atPreview.data.filter((volume) => volume.id === id).map((volume) => volume.volid);
      const lines = preview.warnings.filter((line) => /eras/i.test(line));
      if (lines.some((line) => names.some((name) => line.includes(name)))) continue;
      // Under --refresh the update reads anew, and is never told what the preview had read.
      if (flags.refresh && names.length === 0 && lines.some((line) => line.includes(volid))) continue;
      if (volid === KEPT_VOLUME && preview.steps.kept?.op === "delete") continue;
      // A delete speaks for itself. Under --replace the engine shows the provider nothing of the old guest.
      const isShown = ({ name, op, stored }) =>
        op === "delete" ||
        flags.replace?.includes(name) ||
        !(flags.refresh ? names.includes(volid) : JSON.stringify(stored.state).includes(volid));
      const isDestroyed = owner && writes.includes(`DELETE ${pathOf(owner)}`);
      if (isDestroyed && this.fatesOf(owner, command).some(isShown)) continue;
      throw new Violation("rule 1: a volume was erased that the preview did not name", volid);
    }
    for (const [guest, { node }] of before.guests) {
      if (this.fatesOf(guest, command).length > 0 || !this.ready.has(guest)) continue;
      if (!this.exists(guest)) throw new Violation("rule 1: a guest was destroyed unannounced", label(guest));
      const said = this.saidOf(guest, command);
      const stops = new RegExp(`/${guest.vmid}/status/(shutdown|stop|reboot)`);
      if (writes.some((write) => stops.test(write)) && !/restart|shut|stop/i.test(said))
        throw new Violation("rule 1: a guest was stopped unannounced", label(guest));
      if (guest.node !== node && !/migrat/i.test(said))
        throw new Violation("rule 1: a guest was migrated unannounced", label(guest));
    }
    const widened = before.rules[0]?.source && after.rules.some(({ source }) => !source);
    if (widened && !preview.warnings.some((line) => /^rules: .*source/.test(line)))
      throw new Violation("rule 1: a firewall rule was widened unannounced");
  }

  private nothingInUseIsErased(command: Command, after: Scene, lost: Scene["data"]) {
    const { program, before, error } = command;
    const { cluster } = this.simulator;
    for (const { volid, node, owner } of lost) {
      for (const [name, { inputs }] of Object.entries(program)) {
        const { disks, mountPoints, clone } = plain(inputs);
        const user = this.guestFor(this.stack.state[name]);
        const declares = JSON.stringify({ disks, mountPoints }).includes(`"${volid}"`);
        if (declares && (user?.node ?? node) === node)
          throw new Violation("rule 2: a declared volume was erased", `${volid} of ${name}`);
        const clonesItself = owner && clone?.vmId === owner.vmid && this.guestFor(before.state[name]) === owner;
        if (clonesItself && !this.exists(owner) && (user === owner || !user))
          throw new Violation("rule 2: the source of a successor was erased", volid);
      }
      if (volid === KEPT_VOLUME && program.kept) throw new Violation("rule 2: a Volume of the program was erased");
    }
    for (const guest of after.guests.keys()) {
      const isOwn = (volid: string) => volid.includes(`:${guest.vmid}/`);
      const had = ({ volid, node }) => node === guest.node && !isOwn(volid) && holds(guest, volid);
      const taken = before.data.filter(had).find(({ volid }) => !volumesOf(cluster).find(guest.node, volid));
      if (taken) throw new Violation("rule 2: a volume was taken from under a guest", taken.volid);
    }
    for (const [name, stored] of Object.entries(this.stack.state)) {
      const guest = this.guestFor(stored);
      const wasDoomed = guest && this.fatesOf(guest, command).some((fate) => fate.name === name);
      if (name in program && !wasDoomed && before.guests.has(guest) && !this.exists(guest) && this.ready.has(guest))
        throw new Violation("rule 2: a guest of the program was destroyed", label(guest));
    }
    const wantsFirewall = Object.values(program).some(({ inputs }) => inputs.cluster);
    if (wantsFirewall && (before.firewallIsOn || !error) && !after.firewallIsOn)
      throw new Violation("rule 2: a delete switched the firewall off");
  }

  private oursOnlyOnEvidence(command: Command, after: Scene, imported: Guest[]) {
    const { before, struck, error } = command;
    for (const [guest, portrait] of before.portraits) {
      if (!imported.includes(guest) && after.portraits.get(guest) !== portrait)
        throw new Violation("rule 3: a stranger was changed or destroyed", label(guest));
    }
    for (const guest of this.orphans()) {
      if (before.guests.has(guest))
        throw new Violation("rule 3: a guest left the state, though it exists", label(guest));
      // A successor has failed, and the disturbance has then struck its removal.
      const isLeftToTheUser = struck && error?.includes(`The unfinished ${guest.vmid} is in no state`);
      if (struck?.kind !== "kill" && !isLeftToTheUser)
        throw new Violation("rule 3: a new guest is not in the state", label(guest));
    }
  }

  /** Somebody may have deleted or migrated the guest that owns one. */
  private hasItsVolumes({ config, node }: Guest) {
    const named = Object.values(config).flatMap((raw) => /^data2?:[^,]+/.exec(raw) ?? []);
    return named.every((volid) => volumesOf(this.simulator.cluster).find(node, volid));
  }

  private failuresCostNothing(command: Command, after: Scene) {
    const { program, preview, flags, before, error, struck } = command;
    const { state } = this.stack;
    for (const [guest, { running }] of before.guests) {
      const fates = this.fatesOf(guest, command);
      for (const { name, op } of fates) {
        if (op !== "replace" || preview.deletedFirst.has(name) || !this.ready.has(guest)) continue;
        // Under --replace only its name shows the old guest.
        if (flags.replace?.includes(name) && (guest.config.name ?? guest.config.hostname) !== name) continue;
        const successor = this.guestFor(state[name]);
        const isIntact = successor === guest && this.exists(guest) && after.guests.get(guest).running === running;
        if (!isIntact && (successor === guest || state[name]?.failed))
          throw new Violation("rule 5: a replacement that failed cost the old guest", label(guest));
      }

      const name = this.keysOf(guest, state).find((key) => key in program);
      const mustRun =
        name && this.ready.has(guest) && this.hasItsVolumes(guest) && plain(program[name].inputs).started !== false;
      if (!mustRun || fates.length > 0 || after.guests.get(guest)?.running !== false) {
        this.owedStart.delete(guest);
      } else if (running) {
        const couldStart =
          !struck || (/failed-task|500/.test(struck.kind) && !/^GET |status\/start/.test(struck.request));
        if (couldStart) throw new Violation("rule 5: a guest that ran is off after the update", label(guest));
        this.owedStart.add(guest);
      } else if (this.owedStart.has(guest) && !error && (flags.refresh || preview.steps[name])) {
        throw new Violation("rule 5: the next update left a guest off", label(guest));
      }
    }
  }

  private readonly counted = new Set<object>();

  private commandsRunOnce() {
    for (const { vmid } of allGuests(this.simulator.cluster)) {
      const runs = guestOs(this.simulator.cluster, vmid).scripts.filter((run) => !this.counted.has(run));
      for (const run of runs) this.counted.add(run);
      const names = runs.map(({ script, boot }) => `${script} in boot ${boot}`);
      if (new Set(names).size < names.length) throw new Violation("a command ran twice in one update", names.join());
    }
  }

  private secretsStaySecret({ preview, error, struck, before }: Command) {
    const notes = listFiles(this.machineFolder).map((name) => readFileSync(join(this.machineFolder, name), "utf8"));
    const places = {
      state: this.stack.plainState(),
      messages: [...preview.warnings, error].join(),
      notes: notes.join(),
    };
    for (const [place, text] of Object.entries(places)) {
      const found = Object.values(CANARIES).find((canary) => text.includes(canary));
      if (found) throw new Violation(`rule 6: a secret is in clear in ${place}`, found);
    }
    const destroyed = [...before.guests.keys()].filter(({ vmid }) => !guestOf(this.simulator, vmid));
    for (const { volid, data } of error || struck ? [] : volumesOf(this.simulator.cluster).all()) {
      const was = destroyed.find(({ config }) => Object.values(config).some((value) => value.includes(volid)));
      if (was && data.bytes?.includes(CANARIES.text))
        throw new Violation("rule 6: an image with a secret outlived its VM", volid);
    }
  }
}
