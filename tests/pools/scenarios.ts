import { type Scenario, onBothVersions } from "../support/scenario";
import { declare, ref } from "../support/stack";

const poolOf = async ({ api }, poolid) => (await api.get("/pools", { poolid }))[0];

export const scenarios: Scenario[] = onBothVersions({
  name: "pools, nested and with a storage as a member",
  stages: [
    {
      program: { lab: declare("Pool", { comment: "Lab, floor 2: café" }) },
      check: async (simulator) => expect((await poolOf(simulator, "lab")).comment).toBe("Lab, floor 2: café"),
    },
    {
      program: {
        lab: declare("Pool"),
        team: declare("Pool", { name: "lab/team", comment: "Team" }, { dependsOn: ["lab"] }),
        images: declare("PoolMember", { pool: ref("team", "name"), storage: "data" }),
      },
      async check(simulator) {
        expect((await poolOf(simulator, "lab")).comment ?? "").toBe("");
        expect(await poolOf(simulator, "lab/team")).toMatchObject({
          comment: "Team",
          members: [{ storage: "data" }],
        });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/pools", { poolid: "lab/team", comment: "by hand" });
    return { team: ["comment"] };
  },
  afterDestroy: async ({ api }) => expect(await api.get("/pools")).toEqual([]),
});
