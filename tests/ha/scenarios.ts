import type { Scenario } from "../support/scenario";
import type { TestSimulator } from "../support/simulator";
import { declare, ref } from "../support/stack";

export async function addGuests({ api }: TestSimulator) {
  await api.post("/nodes/pve1/qemu", { vmid: 100 });
  await api.post("/nodes/pve1/qemu", { vmid: 101 });
  await api.post("/nodes/pve1/lxc", { vmid: 102, ostemplate: "local:vztmpl/debian-tiny.tar.gz", storage: "data" });
}

const guests = {
  db: declare("ha:Guest", { vmId: 100, maxRestart: 3, failback: false, comment: "Database, café" }),
  replica: declare("ha:Guest", { vmId: 101, autoRebalance: false }),
  proxy: declare("ha:Guest", { vmId: 102, state: "ignored", maxRelocate: 0 }),
};
const pair = [ref("db", "sid"), ref("replica", "sid")];

export const scenarios: Scenario[] = [
  {
    name: "HA guests and rules on PVE 9",
    simulator: { nodes: 3 },
    setUp: addGuests,
    stages: [
      {
        program: {
          ...guests,
          edge: declare("ha:Rule", {
            resources: [ref("proxy", "sid")],
            nodes: ["pve2:0", "pve1:2"],
            strict: true,
            enabled: false,
          }),
          pair: declare("ha:Rule", { resources: pair, nodes: ["pve1"], comment: "Both" }),
        },
        async check({ api }) {
          expect(await api.get("/cluster/ha/resources/vm:100")).toMatchObject({
            state: "stopped",
            max_restart: 3,
            failback: 0,
          });
          expect(await api.get("/cluster/ha/rules/edge")).toMatchObject({
            resources: "ct:102",
            nodes: "pve1:2,pve2",
            strict: 1,
            disable: 1,
          });
        },
      },
      {
        program: {
          ...guests,
          db: declare("ha:Guest", { vmId: 100, maxRestart: 2 }),
          edge: declare("ha:Rule", { resources: [ref("proxy", "sid")], nodes: ["pve1"], enabled: true }),
          pair: declare("ha:Rule", { resources: pair, affinity: "negative" }),
        },
        async check({ api }) {
          const { digest: _, ...db } = await api.get("/cluster/ha/resources/vm:100");
          expect(db).toEqual({ sid: "vm:100", type: "vm", state: "stopped", max_restart: 2 });
          const edge = await api.get("/cluster/ha/rules/edge");
          expect([edge.nodes, edge.strict, edge.disable]).toEqual(["pve1", 0, undefined]);
          expect(await api.get("/cluster/ha/rules/pair")).toMatchObject({
            type: "resource-affinity",
            resources: "vm:100,vm:101",
          });
        },
      },
    ],
    async drift({ api }) {
      await api.put("/cluster/ha/resources/vm:100", { max_restart: 9 });
      await api.put("/cluster/ha/rules/edge", { type: "node-affinity", disable: 1 });
      return { db: ["maxRestart"], edge: ["enabled"] };
    },
    async afterDestroy({ api }) {
      expect([await api.get("/cluster/ha/resources"), await api.get("/cluster/ha/rules")]).toEqual([[], []]);
      expect(await api.get("/cluster/resources", { type: "vm" })).toHaveLength(3);
    },
  },
  {
    name: "HA guests and groups on PVE 8",
    simulator: { nodes: 3, pve: 8 },
    setUp: addGuests,
    stages: [
      {
        program: {
          fast: declare("ha:Group", { nodes: ["pve1:2", "pve2"], restricted: true, noFailback: true, comment: "NVMe" }),
          db: declare("ha:Guest", { vmId: 100, group: ref("fast", "name") }),
        },
        check: async ({ api }) =>
          expect(await api.get("/cluster/ha/groups/fast")).toMatchObject({ restricted: 1, nofailback: 1 }),
      },
      {
        program: {
          any: declare("ha:Group", { nodes: ["pve3"] }),
          db: declare("ha:Guest", { vmId: 100, group: ref("any", "name") }),
        },
        async check({ api }) {
          expect(await api.get("/cluster/ha/groups")).toMatchObject([{ group: "any", nodes: "pve3" }]);
          expect((await api.get("/cluster/ha/resources/vm:100")).group).toBe("any");
        },
      },
    ],
    async drift({ api }) {
      await api.put("/cluster/ha/groups/any", { nodes: "pve1" });
      return { any: ["nodes"] };
    },
    afterDestroy: async ({ api }) => expect(await api.get("/cluster/ha/groups")).toEqual([]),
  },
];
