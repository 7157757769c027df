import assert from "node:assert/strict";
import { type Bench, type Check, expectFields } from "../bench";
import { type Site, type Storage, holding } from "../site";
import { type Guest, container, expectVolumeOn, on, ring, snapshotVm } from "./storages";

/** There while it runs, and back while it is stopped: PVE copies disks in another way for each. */
async function migrateVm(bench: Bench, storage: Storage) {
  const { node } = bench.site;
  const other = bench.otherNode(storage);
  const vmId = bench.nextId();
  const disks = { scsi0: { storage: storage.name, size: "64M" }, scsi1: { storage: storage.name, size: "32M" } };
  const up = (inputs) => bench.stack.up({ vm: bench.vm(vmId, { disks, ...inputs }) });
  const expectOn = async (target: string, source: string, status: string) => {
    expectFields(await bench.status(vmId), { node: target, status });
    expectFields(await bench.config(vmId), { scsi0: /size=64M/, scsi1: /size=32M/, unused0: undefined });
    assert.equal((await bench.volumes(vmId, storage, target)).length, 2);
    if (!storage.shared) assert.deepEqual(await bench.volumes(vmId, storage, source), []);
  };
  bench.step("create");
  await up({ started: true });

  bench.step("migrate live");
  assert.match((await up({ started: true, node: other })).warnings.join("\n"), /migrat/);
  await expectOn(other, node, "running");

  bench.step("migrate back, stopped");
  await up({ node: other });
  await up({ node });
  await expectOn(node, other, "stopped");
}

async function migrateContainer(bench: Bench, storage: Storage) {
  const other = bench.otherNode(storage);
  const vmId = bench.nextId();
  for (const node of [bench.site.node, other]) {
    bench.step(node === other ? "migrate with a restart" : "create");
    await bench.stack.up({ ct: bench.container(vmId, storage, { node, started: true }) });
    expectFields(await bench.status(vmId), { node, status: "running" });
  }
  if (!storage.shared) assert.deepEqual(await bench.volumes(vmId, storage), []);
}

/** Between some types of storage, and some formats, PVE cannot do this in one step. */
const migrateToStorage = (guestOf: Guest) => async (bench: Bench, from: Storage, to: Storage) => {
  const node = bench.otherNode(to);
  const vmId = bench.nextId();
  bench.step("create");
  await bench.stack.up({ guest: guestOf(bench, vmId, from) });

  bench.step("change the node and the storage in one update");
  await bench.stack.up({ guest: guestOf(bench, vmId, to, { node }) });
  expectFields(await bench.status(vmId), { node });
  await expectVolumeOn(bench, vmId, to);
  assert.deepEqual(await bench.volumes(vmId, from), []);
};

const placementChecks: Check[] = [
  {
    name: "Migration: clone to another node and storage",
    async run(bench) {
      const from = bench.storageFor("images");
      const to = holding(bench.site, "images").at(-1);
      const node = bench.otherNode(from, to);
      const template = await bench.makeTemplate(from);
      const vmId = bench.nextId();
      bench.step("clone");
      await bench.stack.up({ vm: bench.vm(vmId, { node, clone: { vmId: template, storage: to.name } }) });
      expectFields(await bench.status(vmId), { node });
      expectFields(await bench.config(vmId), { scsi0: on(to), vga: "serial0" });
    },
  },
  {
    name: "Migration: follow a move by hand, and drain a node",
    async run(bench) {
      const { stack, site } = bench;
      const other = bench.otherNode();
      const vmId = bench.nextId();
      bench.step("create");
      await stack.up({ vm: bench.vm(vmId) });
      await stack.up({ vm: bench.vm(vmId, { node: undefined, allowedNodes: [site.node, other] }) });

      bench.step("follow");
      await bench.send("POST", `${(await bench.locate(vmId)).path}/migrate`, { target: other });
      await bench.mend({});
      expectFields(stack.outputs("vm"), { node: other });

      bench.step("drain with avoidNodes");
      stack.config = { ...stack.config, avoidNodes: [other] };
      assert.match((await stack.up()).warnings.join("\n"), /migrat/);
      expectFields(await bench.status(vmId), { node: site.node });
    },
  },
];

export const migrationChecks = (site: Site): Check[] => [
  ...holding(site, "images").map((storage) => ({
    name: `Migration: a VM on ${storage.name}, live and stopped`,
    run: (bench) => migrateVm(bench, storage),
  })),
  ...holding(site, "rootdir").map((storage) => ({
    name: `Migration: a running container on ${storage.name}`,
    run: (bench) => migrateContainer(bench, storage),
  })),
  ...ring(site, "images", (from, to) => `Migration: a stopped VM from ${from} to ${to}`, migrateToStorage(snapshotVm)),
  ...ring(
    site,
    "rootdir",
    (from, to) => `Migration: a stopped container from ${from} to ${to}`,
    migrateToStorage(container),
  ),
  ...placementChecks,
];
