import fc from "fast-check";
import { volumesOf } from "../../simulator/storage";
import { startTestSimulator } from "../support/simulator";
import { Stack } from "../support/stack";
import { byHand, clone, configOf, guestOf, guestVolumes, makeTemplate } from "../support/vms";

const SLOTS = ["scsi0", "scsi1", "scsi2", "sata0"];
const slot = fc.constantFrom(...SLOTS);
const disk = fc.record(
  {
    storage: fc.constantFrom("data", "data2"),
    size: fc.constantFrom("10G", "12G", "20G"),
    cache: fc.constantFrom("none", "writeback"),
    backup: fc.boolean(),
  },
  { requiredKeys: ["storage", "size"] },
);
const program = fc.record({
  disks: fc.dictionary(slot, disk, { noNullPrototype: true }),
  removed: fc.option(slot, { freq: 2, nil: undefined }),
  onDiskRemoval: fc.constantFrom("detach", "detach", "destroy"),
  reboot: fc.constantFrom("ifNeeded", "ifNeeded", "never"),
});
const fault = fc.record({
  kind: fc.constantFrom("500", "failed-task", "lost-before", "lost-after", "596", "lock-timeout"),
  at: fc.integer({ min: 1, max: 4 }),
});
const up = fc.record({ up: program, fault: fc.option(fault, { freq: 2, nil: undefined }), refresh: fc.boolean() });
const hand = fc.record({ hand: fc.constantFrom("detach", "add", "grow", "move", "reslot", "power"), slot, to: slot });
const story = fc.array(fc.oneof({ weight: 2, arbitrary: up }, { weight: 1, arbitrary: hand }), {
  minLength: 3,
  maxLength: 9,
  size: "max",
});

/** By the id of its data, each volume that exists. */
const dataOn = (sim) => new Map(guestVolumes(sim).map(({ data, volid, owner }) => [`${data.id} ${owner}`, volid]));

/** A volume that somebody has put in a slot counts from then on, though it may wait for a restart. */
function dataBySlot(sim) {
  const config = { ...configOf(sim), ...guestOf(sim).pending };
  const entries = SLOTS.map((key) => [key, config[key]?.split(",")[0]]).filter(([, volume]) => volume);
  return Object.fromEntries(entries.map(([key, id]) => [key, volumesOf(sim.cluster).get("pve1", id).data.id]));
}

function orphans(sim) {
  const named = JSON.stringify([100, 9000].map((vmid) => [guestOf(sim, vmid)?.config, guestOf(sim, vmid)?.pending]));
  return guestVolumes(sim)
    .map(({ volid }) => volid)
    .filter((volid) => !named.includes(volid));
}

/** None of these erases anything. PVE may refuse any of them. */
async function meddle(sim, { hand, slot, to }) {
  const path = "/nodes/pve1/qemu/100";
  const volume = configOf(sim)[slot]?.split(",")[0];
  const actions = {
    detach: () => byHand(sim, { delete: slot }),
    add: () => byHand(sim, { [slot]: "data:10" }),
    grow: () => sim.api.put(`${path}/resize`, { disk: slot, size: "+1G" }),
    move: () => sim.api.post(`${path}/move_disk`, { disk: slot, storage: "data2", delete: 1 }),
    reslot: () => byHand(sim, { delete: slot }).then(() => volume && byHand(sim, { [to]: volume })),
    power: () => sim.api.post(`${path}/status/${guestOf(sim).process ? "stop" : "start"}`),
  };
  await actions[hand]().catch(() => {});
}

const declaring = ({ disks, removed, ...settings }) => ({
  web: clone({ disks, remove: removed && !disks[removed] ? [`disks.${removed}`] : [], ...settings }),
});

async function live(sim, steps, seen) {
  const stack = new Stack(sim);
  await makeTemplate(sim, { scsi1: "data:10" });
  await stack.apply({ web: clone() });
  /** The data that some preview has said will be erased. */
  const givenUp = new Set();
  const orphanedByHand = [];

  for (const step of steps) {
    if (step.hand) {
      const before = orphans(sim);
      await meddle(sim, step);
      for (const volume of orphans(sim)) if (!before.includes(volume)) orphanedByHand.push(volume);
      continue;
    }
    if (step.refresh) await stack.refresh();
    const preview = await stack.preview(declaring(step.up)).catch(() => undefined);
    if (!preview) continue;
    const [before, slots] = [dataOn(sim), dataBySlot(sim)];
    const erasures = preview.warnings.filter((warning) => warning.includes("ERASED"));
    if (erasures.length > 0) expect(step.up.onDiskRemoval).toBe("destroy");
    for (const [data, volume] of before) if (erasures.some((text) => text.includes(`(${volume})`))) givenUp.add(data);

    if (step.fault) sim.faults.inject({ ...step.fault, match: /^(POST|PUT|DELETE) / });
    const failure = await stack.apply(declaring(step.up)).then(
      () => undefined,
      (error) => error,
    );
    sim.faults.clear();
    expect(failure?.message ?? "").not.toMatch(/TypeError|ReferenceError/);

    const lost = [...before.keys()].filter((data) => !dataOn(sim).has(data));
    expect(lost.filter((data) => !givenUp.has(data)).map((data) => before.get(data))).toEqual([]);
    // A slot that is declared and held a disk holds the same data afterwards.
    const staying = Object.keys(step.up.disks).filter((key) => slots[key]);
    expect(dataBySlot(sim)).toMatchObject(Object.fromEntries(staying.map((key) => [key, slots[key]])));
    seen[failure ? "failed" : "applied"]++;
    seen.erased += lost.length;
  }

  // Whatever exists is still the VM's, and so goes with it.
  await stack.destroy();
  expect(orphans(sim).filter((volume) => !orphanedByHand.includes(volume))).toEqual([]);
}

test("over random programs, changes by hand and failures, no volume is lost or swapped unasked", async () => {
  const seen = { applied: 0, failed: 0, erased: 0 };
  const property = fc.asyncProperty(story, async (steps) => {
    const sim = await startTestSimulator();
    try {
      await live(sim, steps, seen);
      expect(sim.cluster.bugs).toEqual([]);
    } finally {
      await sim.stop();
    }
  });
  await fc.assert(property, {
    endOnFailure: true,
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 30),
  });
  expect(Math.min(seen.applied, seen.failed, seen.erased)).toBeGreaterThan(0);
}, 3_000_000);
