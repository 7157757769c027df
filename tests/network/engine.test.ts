import { networkOf } from "../../simulator/network";
import { scenarios as networks } from "./scenarios";
import { scenarios as nodes } from "../node/scenarios";
import { scenarios as sdn } from "../sdn/scenarios";
import { engineStack } from "../support/engine";
import { declare, ref, toTypeScript } from "../support/program";
import { useSimulator } from "../support/simulator";
import { expectWholeBatch } from "../support/batches";

const sim = useSimulator({ nodes: 3 });

const [linux, , ovs] = networks;
const [zones, , fabrics, tunnels, addresses] = sdn;
const [settings, , certificates, , disks] = nodes;
const last = ({ stages }) => stages.at(-1).program;

test("every network, SDN and node resource lives under the real engine", async () => {
  for (const scenario of [linux, settings, certificates]) await scenario.setUp(sim());
  const onSecondNode = Object.entries<ReturnType<typeof declare>>(last(ovs)).map(([name, { type, inputs }]) => [
    name,
    declare(type, { ...inputs, node: "pve2" }),
  ]);
  // The zone on a fabric gives way to its namesake on peers.
  const program = Object.assign(
    Object.fromEntries(onSecondNode),
    ...[linux, fabrics, tunnels, addresses, zones, settings, certificates, disks].map(last),
  );
  program.vnetRules = declare("firewall:RuleSet", {
    vnet: ref("backend", "name"),
    rules: [{ direction: "forward", action: "ACCEPT", source: ref("next", "ip") }],
  });
  program.zigbee = declare("cluster:UsbMapping", {
    description: "Łódź – 中文 😀",
    devices: [{ node: "pve1", deviceId: "10c4:ea60" }],
  });
  const stack = await engineStack({ connection: sim(), program: toTypeScript(program) });

  const { output } = await stack.up();
  expectWholeBatch(stack, "network");
  for (const { stages } of [linux, fabrics, settings]) {
    await stages.at(-1).check(sim(), {
      outputs: (name) => stack.resources().find(({ urn }) => urn.endsWith(`::${name}`)).outputs,
    } as never);
  }
  expect([...networkOf(sim().cluster, "pve2").active]).toEqual(
    expect.arrayContaining(["web", "vmbr3", "bond1", "mgmt"]),
  );
  expect(await sim().api.get("/cluster/sdn/vnets/backend/firewall/rules")).toMatchObject([{ source: "203.0.113.2" }]);
  expect(output + stack.stateText()).not.toMatch(/PRIVATE KEY|netbox-token|dns-key/);
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  for (const { afterDestroy } of [linux, zones, settings, certificates, disks]) await afterDestroy(sim());
});
