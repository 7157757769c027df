import { exampleGuests, expectCloneScenario } from "../support/clone-scenario";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { configOf, guestVolumes } from "../support/vms";

const simulator = useSimulator(exampleGuests);

test("examples/clone makes three clones, previews empty and destroys them", async () => {
  await expectCloneScenario(await engineStack({ example: "clone", connection: simulator() }), simulator());
});

test("examples/import adopts a VM without a write, and then changes only what it declares", async () => {
  const before = configOf(simulator());
  const stack = await engineStack({ example: "import", connection: simulator() });
  await stack.up();
  expect(stack.plainOutputs()).toEqual({ name: "wiki", memory: "4G" });
  expect(
    simulator()
      .providerRequests()
      .filter(({ method }) => method !== "GET"),
  ).toEqual([]);
  await stack.up({ args: ["--config", "description=Ours"] });
  expect(configOf(simulator())).toEqual({ ...before, description: "Ours" });
});

test("examples/changes announces its restarts, its replacement and its erasure, and then makes them", async () => {
  const stack = await engineStack({ example: "changes", connection: simulator() });
  await stack.up();
  const args = ["cores=4", "vmId=501", "scratch=false"].flatMap((setting) => ["--config", setting]);
  const { warnings, steps } = await stack.preview({ args });
  expect(warnings.sort()).toEqual([
    ...Array(2).fill("The VM will restart for cpu.cores."),
    expect.stringMatching(/^This replaces VM 500.*ERASES data:500.vm-500-disk-0/),
    expect.stringMatching(/^disks.scsi1 is ERASED with all its data/),
  ]);
  expect(steps.filter(({ op }) => op === "replace")).toMatchObject([{ name: "runner", paths: ["vmId"] }]);
  await stack.up({ args });
  expect(guestVolumes(simulator()).filter(({ volid }) => /vm-500-|disk-1/.test(volid))).toEqual([]);
  await stack.expectEmptyPreview({ refresh: true });
});
