import { formatPath } from "../../provider/fields";
import { Run, describeFinding } from "../../provider/lifecycle";
import { Findings } from "../../provider/lifecycle/findings";
import { container } from "../../provider/resources/container";
import { checkNothingInUse } from "../../provider/resources/guest/checks/in-use";
import {
  collides,
  describeErasure,
  reviewReplacement,
  sourceInItself,
} from "../../provider/resources/guest/replacement";
import { stateIn } from "../../provider/resources/guest/state";
import { attachedAsDeclared, followVolumes } from "../../provider/resources/guest/volume-names";
import { checkBorrowedVolumes, giveUp, givenUp, takenAlong } from "../../provider/resources/guest/volume-users";
import { virtualMachine, vmModel } from "../../provider/resources/vm";
import { contextOf, replay, urnOf } from "../driver/support";
import { RUNNING, guestOf, ledgerOf, pending, planOf, volume } from "./situation";
import { fakePve } from "./support";

const [ZERO, ONE, TWO] = [0, 1, 2].map((n) => volume(n));
const rowsOf = (config) => Object.entries(config).map(([key, value]) => ({ key, value }));
const guest = (vmid, node = "pve1") => ({ vmid, node, type: "qemu" });
const attaching = (slot, name, more = {}) => ({ disks: { [slot]: { volume: name, ...more } } });
const matching = (lines) => lines.map((line) => expect.stringMatching(line));

describe("a destroy", () => {
  const two = { scsi0: ZERO, scsi1: ONE };
  const LENT =
    /^VM 100 was left as it is: destroying it would erase data:vm-100-disk-0, which guest 200 \(scsi5\) uses. If that guest is to go too.*To hand/;
  const self = { clone: { vmId: 100 } };

  test.each([
    ["goes ahead where nobody has its disks", two, { theirs: { scsi5: volume(0, 200) } }, undefined],
    ["is refused where another guest has one", two, {}, LENT],
    ["is refused where that guest has an unused one", { unused0: ZERO }, {}, LENT],
    ["goes ahead where that guest is being deleted too", two, { other: "delete 200" }, undefined],
    [
      "does not look for a guest with one disk",
      { scsi0: ZERO, efidisk0: `${ONE},size=4M`, tpmstate0: TWO },
      {},
      undefined,
    ],
    ["looks for a stopped guest with one disk", { scsi0: ZERO, "@started": "0" }, {}, LENT],
    ["does not look for a template with one disk", { scsi0: ZERO, "@started": "0", template: "1" }, {}, undefined],
    [
      "is refused where the program declares its disks",
      two,
      { theirs: {}, other: "new", declared: { disks: { scsi0: { volume: ZERO }, scsi1: { volume: ONE } } } },
      /disk-0, which the resource "other" uses, and data:vm-100-disk-1, which/,
    ],
    [
      "is refused while a new disk is still to be copied from one of its own",
      { scsi0: ZERO },
      { other: "new", declared: { disks: { scsi3: { importFrom: ZERO } } } },
      /disk-0, which the resource "other" uses/,
    ],
    [
      "goes ahead where a new disk is copied from another guest's",
      { scsi0: ZERO },
      { other: "new", declared: { disks: { scsi3: { importFrom: volume(0, 9000) } } } },
      undefined,
    ],
    [
      "names all who use a disk",
      two,
      { other: "new", declared: attaching("scsi0", ZERO) },
      /which the resource "other" and guest 200 \(scsi5\) use\./,
    ],
    [
      "is refused for the source of its successor",
      {},
      { own: "new", declared: self },
      /source of its own successor.*To renumber/,
    ],
    [
      "goes ahead where another field only names its disk",
      { scsi0: ZERO },
      { other: "new", declared: { description: ZERO } },
      undefined,
    ],
    [
      "is refused for a disk whose name only starts like a cloud-init drive's",
      { scsi0: "data:vm-100-cloudinit-data" },
      { other: "new", declared: attaching("scsi0", "data:vm-100-cloudinit-data") },
      /cloudinit-data, which/,
    ],
    ["goes ahead for another successor", {}, { own: "new", declared: { clone: { vmId: 9000 } } }, undefined],
    [
      "goes ahead for a guest that was never finished",
      {},
      { own: "new", declared: self, state: { temporaryName: "pulumi-1" } },
      undefined,
    ],
  ])("%s", async (_, live, { theirs = { scsi5: ZERO }, other = "", own = "", declared = {}, state = {} }, refusal) => {
    const routes = { "/nodes/pve1/qemu/200/pending": rowsOf(theirs), "/nodes/pve1/qemu/100/pending": rowsOf(live) };
    const doomed = guestOf({ live, state, routes, client: { guests: async () => [guest(100), guest(200)] } });
    Object.assign(doomed.context, { urn: urnOf("web") });
    replay(replay(doomed.context.run, "other", virtualMachine, other, declared), "web", virtualMachine, own, declared);
    expect(await checkNothingInUse(doomed).catch(({ message }) => message)).toEqual(
      refusal && expect.stringMatching(refusal),
    );
  });
});

describe("attaching a volume of guest 200", () => {
  const THEIRS = volume(1, 200);
  const WARNS =
    /^warn disks.scsi1.volume is data:vm-200-disk-1, which belongs to guest 200.*Destroying that guest is refused/;

  test.each([
    ["is refused while that guest runs with it", {}, [/^refuse .*that guest is using it. To hand a disk.*dependsOn/]],
    ["warns if that guest is stopped", { status: "stopped" }, [WARNS]],
    ["warns if only a third guest has it", { theirs: {} }, [WARNS]],
    ["warns if that guest stays in the program", { calls: "check, diff 200" }, [WARNS]],
    ["warns if it is declared as shared", { inputs: attaching("scsi1", THEIRS, { shared: true }) }, [WARNS]],
    ["is refused if that guest erases it in this run", { erased: true }, [/^refuse .*guest 200 erases in this run/]],
    ["is refused if that guest migrates with it", { leaves: true }, [/^refuse .*guest 200 takes to another node/]],
    ["is left to the preview", { preview: false }, []],
    ["says nothing if there is no such guest", { inputs: attaching("scsi1", volume(1, 999)) }, []],
    ["says nothing of a guest's own volume", { inputs: attaching("scsi1", ONE) }, []],
    [
      "says nothing of a new guest's own volume",
      { inputs: { vmId: 200, ...attaching("scsi1", THEIRS) }, live: { "@vmid": undefined } },
      [],
    ],
    ["says nothing of another field that names it", { inputs: { description: THEIRS } }, []],
  ])("%s", async (_, given, lines) => {
    const {
      status = "running",
      theirs = { scsi1: THEIRS },
      calls = "",
      inputs = attaching("scsi1", THEIRS),
      preview = true,
      erased,
    } = given;
    const routes = {
      "/nodes/pve1/qemu/200/status/current": { status },
      "/nodes/pve1/qemu/200/pending": rowsOf(theirs),
      "/nodes/pve1/qemu/300/pending": rowsOf({ scsi1: THEIRS }),
    };
    const context = contextOf({
      preview,
      pve: fakePve(routes, { guests: async () => [guest(100), guest(200), guest(300)].reverse() }),
    });
    replay(context.run, "owner", virtualMachine, calls);
    if (given["leaves"]) takenAlong(context).add(THEIRS);
    if (erased) givenUp(context).set(THEIRS, "as it is replaced");
    const said = [];
    const say = (verb) => (path, message) => said.push(`${verb} ${formatPath(path)} ${message}`);
    await checkBorrowedVolumes(
      context,
      vmModel as never,
      {
        plan: planOf({ inputs }, ledgerOf(given)),
        inputs,
        before: {},
        refuse: say("refuse"),
        warn: say("warn"),
      } as never,
    );
    expect(said).toEqual(matching(lines));
  });
});

test.each([
  ["is refused for a new disk", {}, true, [/^importFrom is data:vm-200-disk-1, which guest 200 erases in this run/]],
  ["is no matter once the disk exists", { scsi1: ONE }, true, []],
  ["is allowed if nothing erases it", {}, false, []],
])("copying a volume that the run erases %s", async (_, before, erased, lines) => {
  const inputs = { disks: { scsi1: { importFrom: volume(1, 200) } } };
  const context = contextOf();
  if (erased) givenUp(context).set(volume(1, 200), "as it is replaced");
  const said = [];
  const review = { plan: { target: {}, changes: [] }, inputs, before, refuse: (_, message) => said.push(message) };
  await checkBorrowedVolumes(context, vmModel as never, review as never);
  expect(said).toEqual(matching(lines));
});

test("an update that erases a volume announces it, and learns who else uses it", async () => {
  const pve = fakePve(
    { "/nodes/pve1/qemu/200/pending": rowsOf({ scsi5: ONE }) },
    { guests: async () => [guest(100), guest(200)] },
  );
  const run = replay(new Run(), "a", virtualMachine, "check", attaching("scsi1", ONE));
  const context = contextOf({ pve, run: replay(run, "b", virtualMachine, "new", attaching("scsi0", ONE)) });
  expect([await giveUp(context, RUNNING, [], "why"), pve.reads]).toEqual([[], []]);
  const uses = await giveUp(context, RUNNING, [ONE], "why");
  expect(uses.map(({ user }) => user)).toEqual(["guest 200 (scsi5)", 'the resource "b"']);
  expect([...givenUp(context)]).toEqual([[ONE, "why"]]);
});

describe("a replacement", () => {
  const addressed = (ipv4) => ({ cloudInit: { ipConfig: { net0: { ipv4 } } } });
  const template = { live: { template: "1" } };
  const rebuilt = { ...addressed("192.0.2.1/24"), onSourceChange: "rebuild" };

  test.each([
    ["another id", { vmId: 200, ...addressed("dhcp"), description: "192.0.2.1/24" }, {}, false],
    ["the same id", { vmId: 100 }, {}, true],
    ["a static address", addressed("192.0.2.1/24"), {}, true],
    ["a static IPv6 address", { cloudInit: { ipConfig: { net0: { ipv6: "2001:db8::1/64" } } } }, {}, true],
    ["a declared MAC", { networks: { net0: { macAddress: "BC:24:11:00:00:01" } } }, {}, true],
    ["an attached volume", attaching("scsi1", ONE), {}, true],
    ["a PCI device", { pciDevices: { hostpci0: {} } }, {}, true],
    ["a USB device", { usbDevices: { usb0: {} } }, {}, true],
    ["another unknown input", {}, { unknown: [["description"]] }, false],
    ["another unknown input of a container", {}, { model: container, unknown: [["description"]] }, false],
    ["an unknown id", {}, { unknown: [["vmId"]] }, true],
    ["unknown addresses", {}, { unknown: [["cloudInit"]] }, true],
    ["a guest that was never finished", {}, { state: { owed: ["baseline"] } }, true],
    ["a container's device", { devices: { dev0: {} } }, { model: container }, true],
    ["a container's unknown cards", {}, { model: container, unknown: [["networks"]] }, true],
    ["a container's unknown mount points", {}, { model: container, unknown: [["mountPoints"]] }, true],
    ["the address of a template that is rebuilt", rebuilt, template, false],
    [
      "the address of a template that is baked",
      { ...addressed("192.0.2.1/24"), waitFor: { agent: true } },
      template,
      false,
    ],
    ["the id of a template that is rebuilt", { ...rebuilt, vmId: 100 }, template, true],
    ["the address of a template that becomes a VM", { ...rebuilt, template: false }, template, true],
    ["the address of a plain template", addressed("192.0.2.1/24"), template, true],
    ["the address of a VM that is rebuilt", rebuilt, {}, true],
  ])("with %s", (_, inputs, given, goesFirst) => {
    expect(
      collides(given["model"] ?? vmModel, new Findings().inspect(inputs, given["unknown"] ?? []), ledgerOf(given)),
    ).toBe(goesFirst);
  });

  test.each([
    [{ clone: { vmId: 100 } }, "clone"],
    [{ clone: { vmId: 9000 } }, undefined],
    [{ clone: { name: "web" } }, "clone"],
    [{ clone: { name: "web", node: "pve1" } }, "clone"],
    [{ clone: { name: "web", node: "pve2" } }, undefined],
    [{ clone: { name: "ubuntu" } }, undefined],
    [{ disks: { scsi0: { importFrom: ZERO } } }, "disks.scsi0.importFrom"],
    [{ disks: { scsi0: { importFrom: volume(0, 9000) } }, description: ZERO }, undefined],
  ])("%j is made from the old guest by %s", (inputs, path) => {
    const found = sourceInItself(vmModel as never, inputs, RUNNING);
    expect(found && formatPath(found)).toBe(path);
  });

  test("a guest without a name is not the source of one that clones nothing", () =>
    expect(sourceInItself(vmModel as never, {}, { "@vmid": "100" })).toBeUndefined());

  test.each([
    [
      { ide2: "data:vm-100-cloudinit,media=cdrom", ide0: "data:100/vm-100-cloudinit.qcow2", scsi1: volume(0, 999) },
      undefined,
    ],
    [
      { scsi0: `${ZERO},size=8G`, unused0: TWO, ...pending({ sata0: `${ONE},size=1G` }), parent: "a" },
      `${ZERO} (8G), ${ONE} (1G), ${TWO} and its snapshots`,
    ],
  ])("erases of %j: %s", (config, erasure) =>
    expect(describeErasure(vmModel as never, { ...RUNNING, ...config })).toBe(erasure),
  );

  const disk = { scsi0: `${ZERO},size=8G`, smbios1: "uuid=a" };
  const NAMED =
    /^This replaces VM 100. It is destroyed once its successor is ready \(before that under deleteBeforeReplace\), which ERASES data:vm-100-disk-0 \(8G\).$/;
  const self = { inputs: { clone: { vmId: 100 } } };
  const copying = { disks: { scsi0: { importFrom: ZERO } } };

  test.each([
    ["names the disks that it erases", {}, [], [NAMED]],
    ["says nothing where there are none", { stored: { smbios1: "uuid=a" } }, [], []],
    ["says nothing of a guest that is gone", { actual: { smbios1: "uuid=b", name: "theirs" } }, [], []],
    [
      "says nothing of a guest that was never finished",
      { state: { owed: ["baseline"], temporaryName: "web" } },
      [],
      [],
    ],
    ["goes by state where it cannot read", { actual: { smbios1: "uuid=b" } }, [], [NAMED]],
    ["may clone the old guest while that exists", self, [], [NAMED]],
    [
      "may not delete its source first",
      { ...self, goesFirst: true, givesUp: true },
      [/^clone needs VM 100, which this replacement would delete first.*add a second/],
      [/before its successor is made/],
    ],
    [
      "may not erase what the program declares",
      { inputs: attaching("scsi0", ZERO) },
      [/^Replacing VM 100 would erase data:vm-100-disk-0, which the resource "a" uses/],
      [NAMED],
    ],
    ["may copy a disk of the old guest while that exists", { others: copying }, [], [NAMED]],
    [
      "may not delete first what another resource is still to copy",
      { others: copying, goesFirst: true, givesUp: true },
      [/^Replacing VM 100 would erase data:vm-100-disk-0, which the resource "b" uses/],
      [/before its successor is made/],
    ],
    [
      "is refused only once where it copies its own disk",
      { inputs: copying, goesFirst: true, givesUp: true },
      [/^disks.scsi0.importFrom needs VM 100/],
      [/before its successor is made/],
    ],
    ["says how to keep the data under another id", { inputs: { vmId: 200 } }, [], [/\(8G\)\. To renumber/]],
    ["does not under the same id", { inputs: { vmId: 100 }, goesFirst: true, givesUp: true }, [], [/\(8G\)\.$/]],
    ["does not where the successor is a clone", { inputs: { vmId: 200, ...self.inputs } }, [], [NAMED]],
    [
      "gives up the disks of a template that leaves its id",
      { stored: { ...disk, template: "1" }, inputs: { vmId: 200 }, goesFirst: true, givesUp: true },
      [],
      [/\(8G\)\.$/],
    ],
    [
      "does not those of a template that is made again",
      { stored: { ...disk, template: "1" }, inputs: { vmId: 100 }, goesFirst: true },
      [],
      [/\(8G\)\.$/],
    ],
    [
      "may not erase what state has not seen",
      {
        stored: { ...disk, unused1: volume(5) },
        actual: { ...disk, scsi0: `${ZERO},size=9G`, unused0: ONE, unused1: volume(5) },
      },
      [/^Replacing VM 100 would erase data:vm-100-disk-0, data:vm-100-disk-1, which has changed.*--refresh/],
      [/9G/],
    ],
    [
      "warns of protection",
      { stored: { ...disk, protection: "1" } },
      [],
      [NAMED, /^This replaces VM 100, which is protected/],
    ],
    [
      "does not where the program has lifted it",
      { stored: { ...disk, protection: "1" }, oldInputs: { protection: false } },
      [],
      [NAMED],
    ],
  ])("%s", async (_, given, refusals, warnings) => {
    const {
      stored = disk,
      actual = stored,
      inputs = {},
      oldInputs = {},
      goesFirst = false,
      givesUp = false,
      others = {},
      state,
    } = given as Record<string, never>;
    const routes = {
      "/nodes/pve1/qemu/100/pending": rowsOf({ name: "web", ...actual }),
      "/nodes/pve1/qemu": [{ vmid: 100, status: "stopped" }],
    };
    const context = contextOf({
      run: replay(replay(new Run(), "b", virtualMachine, "new", others), "a", virtualMachine, "new", inputs),
      pve: fakePve(routes, { guests: async () => [guest(100)] }),
    });
    const findings = new Findings();
    const old = { ledger: ledgerOf({ live: stored, state }), inputs: oldInputs, goesFirst };
    await reviewReplacement(context, vmModel as never, findings.inspect(inputs, []), old as never);
    expect([findings.refusals, findings.warnings].map((found) => found.map(describeFinding))).toEqual([
      matching(refusals),
      matching(warnings),
    ]);
    expect([...givenUp(context)]).toEqual(givesUp ? [[ZERO, "as it is replaced"]] : []);
  });
});

describe("after a read", () => {
  async function followed(before, after, { state = {}, programs = [], isFirstLook = true, bytes = 5 * 2 ** 30 }) {
    const ledger = ledgerOf({ live: before, state });
    const content = ({ vmid }) => (vmid === 100 ? [ONE, TWO].map((volid) => ({ volid, size: bytes })) : []);
    const pve = fakePve({ "/nodes/pve1/storage/data/content": content, "/nodes/pve2/storage/data/content": content });
    await followVolumes(pve, vmModel as never, ledger, { ...RUNNING, ...after }, { programs, isFirstLook });
    return ledger;
  }
  const MOVED = { "@node": "pve2" };
  const doomed = (name = ONE, size = "5G") => ({ volume: name, namedAs: ONE, size });
  const drive = (name, size = "5G") => `${name},size=${size}`;

  test.each([
    ["stays while it is unused", { unused0: ONE }, { unused0: ONE }, {}, [doomed()]],
    ["stays once it has become unused", { scsi1: drive(ONE) }, { unused0: ONE }, {}, [doomed()]],
    ["stays while its removal is pending", {}, pending({ sata0: drive(ONE) }), { bytes: 1 }, [doomed()]],
    ["is dropped once it is gone", { unused0: ONE }, { unused0: TWO }, {}, []],
    ["is dropped if an unused one of another size has its name", {}, { unused0: ONE }, { bytes: 2 ** 30 }, []],
    ["is dropped if an attached one of another size has its name", {}, { scsi1: drive(ONE, "9G") }, {}, []],
    ["is not measured again within one update", {}, { unused0: ONE }, { bytes: 1, isFirstLook: false }, [doomed()]],
    [
      "is not measured where state has no size",
      {},
      { unused0: ONE },
      { bytes: 1, state: { toErase: [{ volume: ONE }] } },
      [{ volume: ONE, namedAs: ONE }],
    ],
    [
      "follows its slot through a migration",
      { unused1: TWO, unused0: ONE },
      { ...MOVED, unused0: TWO, unused1: ONE },
      {},
      [doomed(TWO)],
    ],
    ["is dropped if a migration leaves its name open", { scsi1: drive(ONE) }, { ...MOVED, unused0: ONE }, {}, []],
    ["is dropped if it had no slot before a migration", {}, { ...MOVED, unused0: ONE, undefined: ONE }, {}, []],
  ])("a volume to erase %s", async (_, before, after, options, toErase) => {
    expect(stateIn(await followed(before, after, { state: { toErase: [doomed()] }, ...options })).toErase).toEqual(
      toErase,
    );
  });

  test.each([
    [{ unused0: TWO }, drive(TWO)],
    [{}, drive(ONE)],
  ])("a detached drive follows its volume to %j", async (after, expected) => {
    const ledger = await followed(
      { unused0: ONE },
      { ...MOVED, ...after },
      { state: { detached: { scsi1: drive(ONE) } } },
    );
    expect(stateIn(ledger).detached).toEqual({ scsi1: expected });
  });

  const declared = { ...attaching("scsi3", ONE), description: ONE };
  const attached = { attached: { scsi3: ONE } };

  test.each([
    ["once it is in its slot", {}, { scsi3: ONE }, {}, true],
    ["not before", { scsi3: TWO }, { scsi3: TWO, scsi1: ONE }, {}, false],
    ["after a migration has renamed it", { scsi3: ONE }, { ...MOVED, scsi3: TWO, unused0: ONE }, {}, true],
    ["at every read after that", { scsi3: TWO }, { scsi3: TWO, unused0: ONE }, attached, true],
    ["after migrations there and back", { scsi3: ONE }, { scsi3: TWO, scsi2: ONE }, attached, true],
    ["not if somebody has detached it for another", { scsi3: ONE }, { scsi3: TWO, unused0: ONE }, attached, false],
    ["not if the slot is empty", { scsi3: ONE }, {}, attached, false],
    ["not if the slot has another owner's", { scsi3: ONE }, { scsi3: volume(1, 999) }, attached, false],
    ["not if another was declared before", { scsi3: TWO }, { scsi3: TWO }, { attached: { scsi3: TWO } }, false],
  ])("a declared volume counts as attached %s", async (_, before, after, state, counts) => {
    const ledger = await followed(before, after, { state, programs: [declared] });
    expect(attachedAsDeclared(vmModel as never, declared, ledger).map(formatPath)).toEqual(
      counts ? ["disks.scsi3.volume"] : [],
    );
  });

  test("only a guest's own declared volumes are remembered", async () => {
    const config = { scsi3: ONE, scsi4: volume(1, 999), description: ONE };
    const programs = [declared, attaching("scsi4", config.scsi4)];
    expect(stateIn(await followed(config, { ...config, scsi4: TWO }, { programs })).attached).toEqual({ scsi3: ONE });
  });
});
