import { sdnOf } from "../../simulator/sdn";
import { useStack } from "../support/stack";
import { runCli } from "../support/terminal";

const context = useStack();

beforeEach(() => {
  const { staged, running } = sdnOf(context().sim.cluster);
  for (const { fabrics, zones } of [staged, running]) {
    fabrics.set("novel", { id: "novel", protocol: "babel", ip_prefix: "203.0.113.0/24" });
    fabrics.set("mesh", { id: "mesh", protocol: "ospf", area: "0", ip_prefix: "198.51.100.0/24", bfd: 1, cost: 5 });
    zones.set("tunnel", { zone: "tunnel", type: "geneve" });
  }
});

test("discover lists only what imports, and says why it leaves out the rest", async () => {
  const { endpoint, apiToken, fingerprint } = context().sim;
  const env = { PROXMOX_VE_ENDPOINT: endpoint, PROXMOX_VE_API_TOKEN: apiToken, PROXMOX_VE_FINGERPRINTS: fingerprint };
  const { stdout, stderr } = await runCli(["discover", "--kind", "sdn", "--json", "--dry-run"], { env });
  expect(JSON.parse(stdout).resources.map(({ id }) => id)).toEqual(["mesh"]);
  expect(stderr).toMatch('sdn:Fabric novel is left out: Its protocol is "babel"');
  expect(stderr).toMatch("The zone tunnel is left out: its type geneve has no resource");
});

test("an import leaves out what the check would refuse, and an update keeps it", async () => {
  const { stack, sim } = context();
  const mesh = await stack.import("sdn:Fabric", "mesh", "mesh");
  expect(mesh.inputs).toEqual({ name: "mesh", protocol: "ospf", area: "0", ipv4Prefix: "198.51.100.0/24" });
  await stack.up({ mesh: { ...mesh, inputs: { ...mesh.inputs, area: "1" } } });
  expect(sdnOf(sim.cluster).running.fabrics.get("mesh")).toMatchObject({ area: "1", bfd: 1, cost: 5 });
  await expect(stack.import("sdn:Fabric", "novel", "novel")).rejects.toThrow("Upgrade pulumi-proxmox");
});
