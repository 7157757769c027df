import { declare, ref, useStack } from "../support/stack";

const context = useStack();
const vnet = ref("web", "name");
const network = { lab: declare("sdn:SimpleZone"), web: declare("sdn:Vnet", { zone: ref("lab", "name") }) };
const program = {
  ...network,
  rules: declare("firewall:RuleSet", { vnet, rules: [{ direction: "forward", action: "DROP" }] }),
  options: declare("firewall:Options", { vnet, enabled: true }),
};

test("a vnet and its firewall are made in one run, and leave state together when the vnet is deleted by hand", async () => {
  const { stack, sim } = context();
  await stack.up(program);
  expect(await sim.api.get("/cluster/sdn/vnets/web/firewall/rules")).toMatchObject([{ type: "forward", enable: 1 }]);

  await sim.api.delete("/cluster/sdn/vnets/web");
  await sim.api.put("/cluster/sdn");
  await stack.refresh();
  expect(Object.keys(stack.state)).toEqual(["lab"]);
});

test("the preview says where a vnet's firewall filters nothing", async () => {
  const { stack, sim } = context();
  expect((await stack.preview(program)).warnings).toEqual([expect.stringContaining("filters nothing on pve1")]);
  await sim.api.put("/nodes/pve1/firewall/options", { nftables: 1 });
  expect((await stack.preview(program)).warnings).toEqual([]);
});

test("what a vnet's firewall lacks is refused in the preview", async () => {
  const { message } = await context()
    .stack.preview({
      rules: declare("firewall:RuleSet", {
        vnet: "web",
        rules: [{ direction: "in", action: "DROP", interface: "eno1" }],
      }),
      options: declare("firewall:Options", { vnet: "web", policyIn: "DROP" }),
      both: declare("firewall:Options", { vnet: "web", cluster: true }),
    })
    .catch((error) => error);
  expect(message).toMatch('direction must be "forward" for a vnet');
  expect(message).toMatch("interface cannot be set for a vnet");
  expect(message).toMatch("policyIn is no option of a vnet's firewall");
  expect(message).toMatch("exactly one of vmId, node, vnet and cluster: true");
});
