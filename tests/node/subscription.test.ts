import { subscriptionShop } from "../../simulator/node";
import { declare, useStack } from "../support/stack";

const given = useStack();
const [GOOD, USED] = ["pve1c-0123456789", "pve1c-abcdefabcd"];
const program = (key?: string) => ({ plan: declare("node:Subscription", { node: "pve1", key }) });
const live = () => given().sim.api.get("/nodes/pve1/subscription");
const shop = () => subscriptionShop(given().sim.cluster);
beforeEach(() => void shop().refused.set(USED, "Invalid Server ID"));

test("a key that the shop refuses fails the run, and the next run asks again", async () => {
  const { stack } = given();
  await expect(stack.apply(program(USED))).rejects.toThrow(/it is invalid \(Invalid Server ID\).*reissued/);
  shop().refused.clear();
  await stack.up();
  expect(await live()).toMatchObject({ status: "active", key: USED });
});

test("a run that could not reach the shop is finished by the next", async () => {
  const { stack } = given();
  shop().reachable = false;
  await expect(stack.apply(program(GOOD))).rejects.toThrow("Error checking subscription");
  shop().reachable = true;
  await stack.up();
  expect(stack.outputs("plan").status).toBe("active");
});

test("a refused key does not cost the one that worked", async () => {
  const { stack } = given();
  await stack.apply(program(GOOD));
  await expect(stack.apply(program(USED))).rejects.toThrow("did not activate");
  expect(await live()).toMatchObject({ status: "active", key: GOOD });
});

test("a lapsed subscription is reported, and is no diff", async () => {
  const { sim, stack } = given();
  await stack.apply(program(GOOD));
  shop().refused.set(GOOD, "Expired");
  await sim.api.post("/nodes/pve1/subscription", { force: true });
  await stack.refresh();
  expect(stack.outputs("plan").status).toBe("invalid");
  await stack.expectSettled();
});

test("a node's own key is never overwritten, and stays secret through an import", async () => {
  const { sim, stack } = given();
  await sim.api.put("/nodes/pve1/subscription", { key: GOOD });
  await expect(stack.apply(program(USED))).rejects.toThrow("already exists");
  expect((await stack.import("node:Subscription", "plan", "pve1")).inputs).toEqual({ node: "pve1" });
  expect(stack.plainState()).not.toContain(GOOD);
  await stack.up(program(`${GOOD}\n`));
  expect(stack.writes()).toEqual([]);
});

test.each([
  ["pbsc-0123456789", /must be a key of Proxmox VE.*not this value/],
  [undefined, /key is required/],
])("the preview refuses the key %s without showing it", async (key, complaint) => {
  await expect(given().stack.preview(program(key))).rejects.toThrow(complaint);
});
