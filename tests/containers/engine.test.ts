import { existsSync, readdirSync } from "node:fs";
import { setTimeout as realSleep } from "node:timers/promises";
import { inRoot } from "../../tools/paths";
import { guestOf, osTemplate, taskTypes } from "./support";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { expectCompiles } from "../support/type-check";

describe("a template that takes 40 s to unpack", () => {
  const sim = useSimulator();
  const UNPACKING_MS = 40_000;

  /** The clock would skip the 40 s before the provider, in a process of its own, had a chance to be too early. */
  function unpackUntil(isOver: () => boolean) {
    const { clock, cluster } = sim();
    const sleep = clock.sleep.bind(clock);
    cluster.profile.durations = { vzcreate: UNPACKING_MS };
    clock.sleep = async (ms, signal) => {
      while (ms === UNPACKING_MS && !isOver()) await realSleep(20, undefined, { signal });
      return sleep(ms, signal);
    };
  }

  test("a container with only a description and a node shows progress, and starts once it is unpacked", async () => {
    await sim().api.put("/storage/data2", { content: "images" });
    const stack = await engineStack({
      connection: sim(),
      program: `new proxmox.Container("web", {
        description: "Managed by Pulumi",
        node: proxmox.getNodesOutput().names[0],
        osTemplate: "${osTemplate}",
      });`,
    });
    const looks = () => sim().requests.filter(({ path }) => /\/tasks\b/.test(path)).length;
    unpackUntil(() => looks() >= 8);

    const { output, warnings } = await stack.up();
    expect(output).toContain(`creating the container from ${osTemplate}`);
    expect([warnings, taskTypes(sim())]).toEqual([[], ["vzcreate", "vzstart"]]);
    const [create, start] = sim().cluster.tasks.all();
    expect(start.starttime).toBeGreaterThanOrEqual(create.starttime + 40);
    expect(guestOf(sim())).toMatchObject({
      process: expect.anything(),
      config: { description: "Managed by Pulumi\n", rootfs: expect.stringMatching(/^data:/) },
    });
    await stack.expectEmptyPreview({ refresh: true });
  });
});

const guestsDir = inRoot("../shared/real-configs");

(existsSync(guestsDir) ? describe : describe.skip)("published configs (skipped without ../shared)", () => {
  const sim = useSimulator({ guestsDir });

  test("every container imports as TypeScript that compiles and previews empty", async () => {
    const ids = readdirSync(guestsDir).flatMap((file) => /^(\d+)\.lxc\.conf$/.exec(file)?.[1] ?? []);
    const stack = await engineStack({ connection: sim() });
    const { code, steps } = await stack.import(
      ids.map((id) => ({ type: "proxmox:index:Container", name: `ct${id}`, id })),
    );
    expect(steps.map(({ op }) => op)).toEqual(ids.map(() => "import"));
    expect(code).toContain("idMaps");

    await expectCompiles(stack, code);
    stack.setProgram(code);
    await stack.expectEmptyPreview({ refresh: true });
    expect(
      sim()
        .providerRequests()
        .filter(({ method }) => method !== "GET"),
    ).toEqual([]);
  });
});
