import { existsSync } from "node:fs";
import { join } from "node:path";
import { serveSsh } from "../../simulator/ssh";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";
import { container, guestOf, handMade } from "./support";

const guestsDir = join(__dirname, "../../../shared/real-configs");

describe("a hand-made container", () => {
  const sim = useSimulator();

  test.each([0, 1])("with unprivileged=%d imports without a replacement", async (unprivileged) => {
    await handMade(sim(), 100, { unprivileged });
    const stack = new Stack(sim());
    const imported = await stack.import("Container", "web", "100");
    await stack.expectSettled({ web: imported });
    await stack.expectSettled({ web: declare("Container", { ...imported.inputs, unprivileged: unprivileged === 1 }) });
    expect(stack.outputs("web").unprivileged).toBe(unprivileged === 1);
  });

  test("is found by the get functions", async () => {
    await handMade(sim(), 100, { hostname: "dns", tags: "lab", mp0: "data:1,mp=/srv" });
    await handMade(sim(), 101);
    const stack = new Stack(sim());
    expect(await stack.invoke("getContainer", { name: "dns" })).toMatchObject({
      vmId: 100,
      mountPoints: { mp0: { storage: "data", size: "1G", path: "/srv" } },
    });
    expect((await stack.invoke("getContainers", { tags: ["lab"] })).containers).toMatchObject([{ name: "dns" }]);
  });
});

describe("idMaps", () => {
  const sim = useSimulator();
  const range = (type, containerId, hostId, count) => ({ type, containerId, hostId, count });
  const idMaps = [range("uid", 0, 100000, 1000), range("uid", 1000, 1000, 1), range("gid", 0, 100000, 65536)];

  test("without SSH, the preview names the alternative", async () => {
    await expect(new Stack(sim()).preview({ web: container({ idMaps }) })).rejects.toThrow(/no SSH login.*by hand/);
  });

  test("a map that LXC would refuse is refused", async () => {
    const preview = (ranges) => expect(new Stack(sim()).preview({ web: container({ idMaps: ranges }) })).rejects;
    await preview(idMaps.slice(0, 2)).toThrow("maps no gid 0");
    await preview([...idMaps, range("uid", 999, 5, 1)]).toThrow("maps the uid containerId 999 twice");
  });

  test("they are written and taken away with a restart, and other lines stay", async () => {
    const stack = new Stack(sim(), { ssh: (await serveSsh(sim().cluster)).settings });
    await stack.apply({ web: container({ description: "50% [done]\nünï" }) });
    const guest = guestOf(sim());
    guest.rawLines.push(["lxc.mount.auto", "sys:rw"]);
    guest.snapshots.set("old", { ...guest.config });
    guest.snapshotRawLines.set("old", [["lxc.idmap", "u 0 1 1"]]);
    const [{ pid }, config] = [guest.process, { ...guest.config }];

    const run = await stack.up({ web: container({ description: "50% [done]\nünï", idMaps }) });
    expect(JSON.stringify(run.warnings)).toContain("/etc/subuid on pve1 has root:1000:1");
    expect(guest.rawLines.map(([, value]) => value)).toEqual([
      "sys:rw",
      "u 0 100000 1000",
      "u 1000 1000 1",
      "g 0 100000 65536",
    ]);
    expect(guest.config).toEqual(config);
    expect(guest.process.pid).not.toBe(pid);

    await stack.up({ web: container() });
    expect(guest.rawLines).toEqual([["lxc.mount.auto", "sys:rw"]]);
    expect(guest.snapshotRawLines.get("old")).toEqual([["lxc.idmap", "u 0 1 1"]]);
  });
});

const withShared = existsSync(guestsDir) ? describe : describe.skip;

withShared("published configs (skipped without ../shared)", () => {
  const sim = useSimulator({ guestsDir });

  test.each([222, 223, 225, 226, 227])(
    "%d imports clean, and an update changes only what it declares",
    async (vmid) => {
      const stack = new Stack(sim());
      const { config, rawLines, snapshots } = structuredClone(guestOf(sim(), vmid));
      const imported = await stack.import("Container", "guest", String(vmid));
      await stack.expectSettled({ guest: imported });
      expect(stack.writes()).toEqual([]);
      const { mountPoints = {}, idMaps = [] } = imported.inputs;
      expect(Object.keys(mountPoints)).toEqual(Object.keys(config).filter((key) => /^mp\d/.test(key)));
      expect(idMaps).toHaveLength(rawLines.filter(([key]) => key === "lxc.idmap").length);

      await stack.up({ guest: declare("Container", { ...imported.inputs, cpu: { cores: 7 } }) });
      const after = guestOf(sim(), vmid);
      expect(JSON.stringify([after.rawLines, [...after.snapshots]])).toBe(JSON.stringify([rawLines, [...snapshots]]));
      expect(after.config).toEqual({ ...config, cores: "7" });
    },
  );
});
