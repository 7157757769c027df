import fc from "fast-check";
import { startTestSimulator } from "../support/simulator";
import { Stack } from "../support/stack";
import { byHand, clone, configOf, makeTemplate } from "../support/vms";

/** Some fields, with their place in PVE's config and the template's value. Each takes the numbers 2 to 4. */
const FIELDS = {
  "cpu.cores": { key: "cores", inherited: "2" },
  "cpu.units": { key: "cpuunits" },
  "networks.net0.vlan": { key: "net0", part: "tag", inherited: "3" },
  "networks.net0.queues": { key: "net0", part: "queues" },
  "startup.order": { key: "startup", part: "order", inherited: "4" },
  "disks.scsi0.iopsRead": { key: "scsi0", part: "iops_rd" },
};
const PATHS = Object.keys(FIELDS);

const some = (value) => fc.dictionary(fc.constantFrom(...PATHS), value, { noNullPrototype: true, maxKeys: 4 });
const number = fc.integer({ min: 2, max: 4 });
const program = some(fc.oneof({ weight: 4, arbitrary: number }, { weight: 1, arbitrary: fc.constant("remove") }));
const round = fc.record({
  hand: some(fc.option(number, { nil: undefined })),
  refreshes: fc.integer({ min: 0, max: 2 }),
  /** Its first write fails, or the read after it. */
  failed: fc.option(fc.record({ program, match: fc.constantFrom(/^PUT /, /pending$/) }), { freq: 2, nil: undefined }),
  program,
});

function declaring(values) {
  const inputs = { started: false, remove: [] };
  for (const [path, value] of Object.entries(values)) {
    const steps = path.split(".");
    if (value === "remove") inputs.remove.push(path);
    else steps.slice(0, -1).reduce((tree, step) => (tree[step] ??= {}), inputs)[steps.at(-1)] = value;
  }
  return { web: clone(inputs) };
}

const partsOf = (sim, key) =>
  configOf(sim)
    [key]?.replace(/^\d+$/, key === "startup" ? "order=$&" : "$&")
    .split(",") ?? [];

function valueIn(sim, path) {
  const { key, part } = FIELDS[path];
  if (!part) return configOf(sim)[key];
  return partsOf(sim, key)
    .find((text) => text.startsWith(`${part}=`))
    ?.split("=")[1];
}

function setByHand(sim, path, value) {
  const { key, part } = FIELDS[path];
  const others = part ? partsOf(sim, key).filter((text) => !text.startsWith(`${part}=`)) : [];
  const text = [...others, ...(value === undefined ? [] : [part ? `${part}=${value}` : value])].join(",");
  return byHand(sim, text ? { [key]: text } : { delete: key });
}

/** The rules of docs/inheritance.md: the values that a field may have after an update. */
function allowed(path, { program, failed }, last, before) {
  const { inherited } = FIELDS[path];
  if (path in program) return [program[path] === "remove" ? undefined : String(program[path])];
  if (path in last) return last[path] === "remove" && inherited === undefined ? [before, undefined] : [inherited];
  return failed && path in failed.program ? [before, inherited] : [before];
}

async function live(sim, rounds) {
  await makeTemplate(sim, { net0: "virtio,bridge=vmbr0,tag=3", startup: "order=4" });
  const stack = new Stack(sim);
  await stack.apply(declaring({}));
  const rest = () => Object.entries(configOf(sim)).filter(([key]) => !PATHS.some((path) => FIELDS[path].key === key));
  const untouched = rest();
  let last = {};
  for (const step of rounds) {
    for (const [path, value] of Object.entries(step.hand)) await setByHand(sim, path, value);
    for (let count = 0; count < step.refreshes; count++) await stack.refresh();
    const before = PATHS.map((path) => valueIn(sim, path));
    if (step.failed) {
      sim.faults.inject({ kind: "500", match: step.failed.match, at: step.failed.match.test("PUT ") ? 1 : 2 });
      await stack.apply(declaring(step.failed.program)).catch(() => {});
      sim.faults.clear();
    }
    await stack.refresh();
    await stack.up(declaring(step.program));
    for (const [index, path] of PATHS.entries()) {
      const values = allowed(path, step, last, before[index]);
      expect(values.map((value) => `${path}: ${value}`)).toContain(`${path}: ${valueIn(sim, path)}`);
    }
    expect(rest()).toEqual(untouched);
    last = step.program;
  }
}

test("declared is made so, no longer declared goes back, and never declared is left alone", async () => {
  const property = fc.asyncProperty(fc.array(round, { minLength: 2, maxLength: 5 }), async (rounds) => {
    const sim = await startTestSimulator();
    await live(sim, rounds).finally(() => sim.stop());
  });
  const [seed, numRuns] = [Number(process.env.SEED ?? 1), Number(process.env.RUNS ?? 15)];
  await fc.assert(property, { seed, numRuns, endOnFailure: true });
}, 3_000_000);
