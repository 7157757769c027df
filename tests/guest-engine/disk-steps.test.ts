import { announceReturn, describeVolume, formerDrive } from "../../provider/resources/guest/drives";
import { eraseDisks, eraseOrphans } from "../../provider/resources/guest/steps";
import { does, ledgerOf, pending, planOf, says, volume } from "./situation";

const [ONE, TWO, FOREIGN] = [volume(1), volume(2), volume(0, 999)];
const live = { scsi1: `${ONE},size=5G`, scsi2: FOREIGN, ide2: "local:iso/a.iso,media=cdrom" };
const erasing = { onDiskRemoval: "destroy" };
const removing = (slot, inputs = {}, more = {}) => ({ live, inputs: { remove: [slot], ...inputs }, ...more });
const owed = { toErase: [{ volume: TWO, namedAs: "data:as-announced", size: "2G" }] };
const KEPT =
  /^disks.scsi1 is detached; data:vm-100-disk-1 is kept, and listed in unusedDisks.*\(unknown: unusedDisks\)/;
const MAY = /^disks.scsi1 may be ERASED with all its data \(data:vm-100-disk-1\).*\(unknown: unusedDisks\)/;
const ERASED =
  /^\[erase data:vm-100-disk-1 5G\] disks.scsi1 is ERASED with all its data \(data:vm-100-disk-1\).* Its size is 5G. \(unknown: unusedDisks\)/;

describe("eraseDisks", () => {
  says(eraseDisks, [
    ["nothing where no disk leaves", { live, inputs: { ...erasing, disks: { scsi1: { cache: "unsafe" } } } }, []],
    ["nothing of a CD-ROM", removing("cdroms.ide2", erasing), []],
    [
      "nothing of a disk that only changes slots",
      removing("disks.scsi1", { ...erasing, disks: { scsi3: { volume: ONE } } }),
      [],
    ],
    [
      "nothing of a device of the node whose option goes",
      {
        live: { scsi1: "/dev/sdb,cache=unsafe" },
        inputs: { ...erasing, remove: ["disks.scsi1.cache"] },
        model: { volumes: () => [] },
      },
      [],
    ],
    [
      "nothing of other options",
      { live: { ...live, net0: "virtio", cores: "2" }, inputs: { ...erasing, remove: ["networks", "cpu.cores"] } },
      [],
    ],
    [
      "that a disk is kept whose slot gets another, though its first edit unsets an option",
      {
        live: { scsi1: `${ONE},cache=unsafe` },
        inputs: { ...erasing, remove: ["disks.scsi1.cache"], disks: { scsi1: { volume: TWO } } },
      },
      [/is detached; data:vm-100-disk-1 is kept/],
    ],
    ["that a removed disk is kept", removing("disks.scsi1"), [KEPT]],
    [
      "that a disk is kept whose slot gets another",
      { live, inputs: { ...erasing, disks: { scsi1: { volume: TWO } } } },
      [/^disks.scsi1.volume is detached; data:vm-100-disk-1 is kept/],
    ],
    [
      "that another owner's volume stays",
      removing("disks.scsi2", erasing),
      [/^disks.scsi2 is detached; data:vm-999-disk-0 is not this VM's own/],
    ],
    ["that a disk is erased, by its volume and size", removing("disks.scsi1", erasing), [ERASED]],
    ["each disk's own fate", removing("disks", erasing), [/scsi2 is detached/, ERASED]],
    [
      "it once of a disk that an earlier run gave up too",
      removing("disks.scsi1", erasing, { state: { toErase: [{ volume: ONE }] } }),
      [ERASED],
    ],
    [
      "that an earlier run's disk is erased",
      { inputs: erasing, state: owed },
      [/^\[erase data:as-announced 2G\] onDiskRemoval ERASES data:as-announced, which an earlier run removed/],
    ],
    [
      "no size that it does not know",
      { inputs: erasing, state: { toErase: [{ volume: TWO }] } },
      [/detached. \(unknown/],
    ],
    ["nothing of it once that is called off", { state: owed }, []],
    [
      "nothing of it once it is attached again",
      { inputs: { ...erasing, disks: { scsi3: { volume: TWO } } }, state: owed },
      [],
    ],
    [
      "that protection forbids it",
      removing("disks.scsi1", { protection: true }, { live: { ...live, protection: "1" } }),
      [/^refused: disks.scsi1 cannot be detached while the VM is protected/, KEPT],
    ],
    ["nothing of protection that comes with the same write", removing("disks.scsi1", { protection: true }), [KEPT]],
    [
      "that snapshots hold it",
      removing("disks.scsi1", erasing, {
        facts: {
          snapshots: [
            { name: "a", config: live },
            { name: "b", config: {} },
            { name: "c", config: live },
          ],
        },
      }),
      [/^refused: disks.scsi1 cannot erase data:vm-100-disk-1, which the snapshot "a", "c" holds. Delete the snapshot/],
    ],
    [
      "that somebody uses it",
      removing("disks.scsi1", erasing, {
        facts: {
          uses: [
            { volume: ONE, user: "guest 200" },
            { volume: TWO, user: "guest 300" },
          ],
        },
      }),
      [/^refused: disks.scsi1 would erase data:vm-100-disk-1, which guest 200 uses. Keep the disk.*To hand a disk/],
    ],
    [
      "that unknown disks may be erased",
      { live, inputs: erasing, unknown: ["disks", "cdroms"], state: owed },
      [/earlier run/, MAY],
    ],
    [
      "that an unknown list may erase them",
      { live: { ...live, net0: "virtio" }, inputs: erasing, unknown: ["remove"] },
      [MAY],
    ],
    ["nothing of an unknown option", { live, inputs: erasing, unknown: ["disks.scsi1.cache"] }, []],
    ["nothing of unknown disks that would be kept", { live, unknown: ["disks"] }, []],
    [
      "that an unknown onDiskRemoval may erase",
      removing("disks", {}, { unknown: ["onDiskRemoval"], state: owed }),
      [KEPT, /scsi2 is detached/, MAY, /^onDiskRemoval may be ERASED.*as-announced/],
    ],
  ]);

  const unused = { unused0: ONE, unused12: TWO, "x-unused1": TWO };
  does(eraseDisks, [
    [
      "erases that very volume",
      { live: unused, inputs: erasing, state: owed },
      ["POST config delete=unused12", "read"],
    ],
    [
      "nothing while its removal is pending",
      { live: { unused0: ONE, ...pending({ sata0: TWO }) }, inputs: erasing, state: owed },
      [],
    ],
    [
      "nothing to a key that only looks like an unused slot",
      { live: { "x-unused1": TWO, unused1x: TWO }, inputs: erasing, state: owed },
      [],
    ],
    ["nothing once that is called off", { live: unused, state: owed }, []],
    [
      "nothing to a volume that somebody uses",
      { live: unused, inputs: erasing, state: owed, facts: { uses: [{ volume: TWO }] } },
      [],
    ],
  ]);
});

test.each([
  ["5G", "data:a, 5G"],
  [undefined, "data:a"],
])("a volume of the size %s is named %s", (size, text) =>
  expect(describeVolume({ volume: "", namedAs: "data:a", size })).toBe(text),
);

describe("the drive that a slot had before", () => {
  const drive = `${ONE},size=5G`;
  const detached = { detached: { scsi1: drive } };

  test.each([
    ["is the one that somebody detached", { live: { unused0: ONE }, state: detached }, {}, true, drive],
    ["is none if that was erased", { live: { unused0: TWO }, state: detached }, {}, true, undefined],
    ["is the inherited one, if nothing is to be allocated", { live: { unused0: ONE } }, { scsi1: drive }, false, drive],
    ["is none if a new one is asked for", { live: { unused0: ONE } }, { scsi1: drive }, true, undefined],
    ["is the one whose removal is pending", { live: pending({ scsi1: drive }) }, {}, true, drive],
    ["is none if that was a CD-ROM", { live: pending({ scsi1: "none,media=cdrom" }) }, {}, true, undefined],
  ])("%s", (_, given, baseline, allocates, former) => {
    const ledger = { ...ledgerOf(given), baseline };
    const [change] = planOf({ inputs: { disks: { scsi1: {} } } }, ledger).changes;
    expect(formerDrive(change, ledger, allocates)).toBe(former);
  });

  test.each([
    [
      "a warning where it was declared",
      { disks: { scsi1: {} } },
      [["disks", "scsi1"], `gets its former volume ${ONE} back, with its data.`],
    ],
    ["a harm where it is newly declared", {}, [`reattach ${ONE}`, ["disks", "scsi1"], expect.any(String)]],
  ])("returns with %s", (_, oldInputs, said) => {
    const calls = [];
    const note = (...words) => calls.push(words);
    announceReturn({ oldInputs, warn: note, disrupt: note }, ["disks", "scsi1"], ONE);
    expect(calls).toEqual([said]);
  });
});

describe("erasing what a lost quorum left", () =>
  says(eraseOrphans, [
    ["nothing after an ordinary update", {}, []],
    [
      "that it erases",
      { state: { unrecordedTask: "UPID:pve1:1" } },
      [/^Erases the new volumes that an earlier update/],
    ],
  ]));
