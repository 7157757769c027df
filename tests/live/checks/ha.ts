import { type Program, declare, ref } from "../../support/program";
import type { Json } from "../../support/raw-api";
import { type Bench, type Check, expectFields, needs } from "../bench";
import { holding } from "../site";

const sharedFor = ({ site }: Bench, content: string) => holding(site, content).find(({ shared }) => shared);

/** Keeps the guest on two nodes: with a group on PVE 8, and a rule after it. */
function underHa({ site }: Bench, other: string): Program {
  const vmId = ref("guest", "vmId");
  const placement = { name: site.name, nodes: [site.node, other] };
  if (site.version.startsWith("8.")) {
    return {
      group: declare("ha:Group", { ...placement, restricted: true }),
      ha: declare("ha:Guest", { vmId, group: ref("group", "name") }),
    };
  }
  return {
    ha: declare("ha:Guest", { vmId }),
    rule: declare("ha:Rule", { ...placement, resources: [ref("ha", "sid")], strict: true }),
  };
}

async function lifeUnderHa(bench: Bench, vmId: number, other: string, guest: (inputs: object) => Program[string]) {
  const up = (inputs) => bench.stack.up({ guest: guest(inputs), ...underHa(bench, other) });
  const expectState = async (node: string, status: string, state: string) => {
    expectFields(await bench.status(vmId), { node, status });
    expectFields(await bench.pve.get<Json>(`/cluster/ha/resources/${vmId}`), { state });
  };
  bench.step("put a running guest under HA");
  await up({ started: true });
  await expectState(bench.site.node, "running", "started");

  bench.step("import");
  await bench.stack.expectImportable();

  bench.step("migrate and resize in one update");
  const changed = { node: other, memory: { size: "192M" } };
  await up({ ...changed, started: true });
  await expectState(other, "running", "started");
  expectFields(await bench.config(vmId), { memory: 192 });

  bench.step("stop");
  await up(changed);
  await expectState(other, "stopped", "stopped");
}

export const haChecks: Check[] = [
  {
    name: "HA: a VM",
    async run(bench) {
      // A VM without disks can move on a cluster without shared storage.
      const storage = sharedFor(bench, "images");
      const other = storage ? bench.otherNode(storage) : bench.otherNode();
      const vmId = bench.nextId();
      const disks = storage && { scsi0: { storage: storage.name, size: "64M" } };
      await lifeUnderHa(bench, vmId, other, (inputs) => bench.vm(vmId, { disks, ...inputs }));
    },
  },
  {
    name: "HA: a container",
    async run(bench) {
      bench.otherNode();
      const storage = needs(sharedFor(bench, "rootdir"), "no shared storage for containers was given");
      const vmId = bench.nextId();
      await lifeUnderHa(bench, vmId, bench.otherNode(storage), (inputs) => bench.container(vmId, storage, inputs));
    },
  },
];
