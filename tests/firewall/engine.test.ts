import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { expectWholeBatch } from "../support/batches";

const sim = useSimulator();

test("examples/firewall filters a cluster and a guest, mends a rule deleted by hand, and leaves nothing", async () => {
  const { api } = sim();
  const guestRules = "/nodes/pve1/qemu/100/firewall/rules";
  await api.post("/nodes/pve1/qemu", { vmid: 100 });
  await api.post(guestRules, { type: "in", action: "ACCEPT", macro: "NTP", enable: 1 });
  const config = { adminNetwork: "198.51.100.0/24", vmId: "100" };
  const stack = await engineStack({ connection: sim(), example: "firewall", config });

  const { output } = await stack.up();
  expectWholeBatch(stack, "firewall");
  expect(output).not.toMatch(/admits the API|does not exist/);
  expect(await api.get("/cluster/firewall/options")).toMatchObject({ enable: 1 });
  const expected = [{ action: "web" }, { macro: "SSH", source: "+admins", enable: 1 }, { macro: "NTP" }];
  expect(await api.get(guestRules)).toMatchObject(expected);

  await api.delete(`${guestRules}/0`);
  const mended = await stack.up({ args: ["--refresh", "--diff"] });
  expect(new Set(mended.steps.map(({ name }) => name))).toEqual(new Set(["guest"]));
  expect(await api.get(guestRules)).toMatchObject(expected);
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  expect(await api.get(guestRules)).toMatchObject([{ macro: "NTP" }]);
  for (const list of ["groups", "refs", "rules"]) expect(await api.get(`/cluster/firewall/${list}`)).toEqual([]);
  expect(await api.get("/cluster/firewall/options")).not.toHaveProperty("enable");
});
