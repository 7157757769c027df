import { readFileSync } from "node:fs";
import { join } from "node:path";
import { acmeAccounts, ceph } from "../../simulator/cluster";
import { notificationEntities } from "../../simulator/notifications";
import { inRoot } from "../../tools/paths";
import { addGuestOnZfs, scenarios as clusterScenarios } from "./scenarios";
import { scenarios as haScenarios } from "../ha/scenarios";
import { scenarios as notificationScenarios } from "../notifications/scenarios";
import { useSchemaCheck } from "../support/api-schema";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { type Program, toTypeScript } from "../support/stack";
import { expectWholeBatch } from "../support/batches";

const SKIP_PREVIEW = { args: ["--skip-preview"] };

describe("on PVE 9", () => {
  const expectFitsSchema = useSchemaCheck();
  const sim = useSimulator({ nodes: 3 });
  const PATHS = [
    "/cluster/ha/resources",
    "/cluster/ha/rules",
    "/cluster/backup",
    "/cluster/sdn/zones",
    "/pools",
    "/cluster/options",
  ];
  const snapshot = async () => [
    ...(await Promise.all(PATHS.map((path) => sim().api.get(path)))),
    await sim().api.get("/cluster/resources", { type: "vm" }),
    (await sim().api.get("/storage")).map(({ storage }) => storage).sort(),
    [...notificationEntities(sim().cluster).keys()],
  ];

  test("examples/cluster comes up, is discovered and imported into a second stack, and is destroyed", async () => {
    const fresh = await snapshot();
    const stack = await engineStack({ example: "cluster", connection: sim() });
    await stack.up();
    expectWholeBatch(stack, "clusterExample");
    const guests = await sim().api.get("/cluster/resources", { type: "vm" });
    expect(new Set(guests.map(({ node }) => node)).size).toBe(2);
    expect(await sim().api.get("/cluster/ha/resources")).toMatchObject([{ state: "started" }, { state: "started" }]);
    expect(await sim().api.get("/cluster/backup")).toMatchObject([
      { id: "nightly", pool: "production", storage: "shared" },
    ]);
    await stack.expectEmptyPreview({ refresh: true });

    const writes = () =>
      sim()
        .providerRequests()
        .filter(({ method }) => method !== "GET");
    const writesBefore = writes().length;
    const second = await engineStack({ connection: sim(), program: "" });
    await second.run(inRoot("bin/pulumi-proxmox"), ["discover", "--all"]);
    const { resources } = JSON.parse(readFileSync(join(second.folder, "import.json"), "utf8"));
    const made = stack.resources().filter(({ type }) => type.startsWith("proxmox:"));
    expect(resources).toEqual(
      expect.arrayContaining(made.map(({ type, id }) => expect.objectContaining({ type, id }))),
    );
    second.setProgram((await second.import(resources)).code);
    await second.expectEmptyPreview();
    expect(writes()).toHaveLength(writesBefore);

    const again = await second.run(inRoot("bin/pulumi-proxmox"), ["discover", "--all", "--json"]);
    expect(JSON.parse(again.stdout)).toMatchObject({ resources: [], skipped: { managed: resources.length } });

    await stack.destroy();
    expect(await snapshot()).toEqual(fresh);
    expectFitsSchema(sim().requests, 9);
  });
});

describe("on PVE 8", () => {
  const sim = useSimulator({ nodes: 3, pve: 8 });

  test("the other HA, cluster and notification resources come up, keep their secrets and are destroyed", async () => {
    const scenarios = [...haScenarios, ...clusterScenarios, ...notificationScenarios];
    const fitting = scenarios.filter(({ simulator, root }) => root || simulator?.pve === 8);
    const program: Program = Object.assign({}, ...fitting.map(({ stages }) => stages[0].program));
    await addGuestOnZfs(sim());
    const { endpoint, fingerprint, username, password, cluster } = sim();
    const env = {
      PROXMOX_VE_ENDPOINT: endpoint,
      PROXMOX_VE_FINGERPRINTS: fingerprint,
      PROXMOX_VE_USERNAME: username,
      PROXMOX_VE_PASSWORD: password,
    };

    const stack = await engineStack({ env, program: toTypeScript(program) });
    const { steps, output } = await stack.up(SKIP_PREVIEW);
    expectWholeBatch(stack, "cluster");
    expect(steps.map(({ name }) => name).sort()).toEqual(Object.keys(program).sort());
    expect(notificationEntities(cluster).get("relay").options.password).toBe("smtp-hunter2");
    expect(stack.stateText() + output).not.toContain("hunter2");
    await stack.expectEmptyPreview({ refresh: true });

    await stack.destroy();
    expect([acmeAccounts(cluster).size, ceph(cluster).pools.size, notificationEntities(cluster).size]).toEqual([
      0, 1, 2,
    ]);
    expect(await sim().api.get("/cluster/ha/groups")).toEqual([]);
  });
});
