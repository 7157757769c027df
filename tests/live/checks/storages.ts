import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { url } from "../../../provider/pve";
import { declare, ref } from "../../support/program";
import type { Json } from "../../support/raw-api";
import { type Bench, type Check, expectFields, needs } from "../bench";
import { type Site, type Storage, holding } from "../site";

export const on = ({ name }: Storage) => new RegExp(`^${name.replaceAll(".", "\\.")}:`);

/** PVE is asked what a storage can do, so that a wrong belief of the provider's fails a check and does not skip it. */
const can = async (bench: Bench, vmId: number, feature: string) =>
  (await bench.read(vmId, "feature", { feature })).hasFeature;

async function disks(bench: Bench, storage: Storage) {
  const { stack, site } = bench;
  const [vmId, ownerVmId] = [bench.nextId(), bench.nextId()];
  const volume = declare("storage:Volume", {
    node: site.node,
    storage: storage.name,
    name: site.name,
    size: "64M",
    ownerVmId,
  });
  const program = (size: string) => ({
    volume,
    vm: bench.vm(vmId, {
      disks: { scsi0: { storage: storage.name, size }, scsi1: { volume: ref("volume", "volumeId") } },
    }),
  });
  bench.step("create");
  await stack.up(program("64M"));
  expectFields(await bench.config(vmId), { scsi0: on(storage), scsi1: new RegExp(`vm-${ownerVmId}-`) });

  bench.step("grow");
  await stack.up(program("128M"));
  expectFields(await bench.config(vmId), { scsi0: /size=128M/ });

  bench.step("import");
  await stack.expectImportable();

  bench.step("keep a Volume when its VM goes");
  await stack.up({ volume });
  assert.deepEqual(await bench.volumes(vmId, storage), []);
  assert.deepEqual(await bench.volumes(ownerVmId, storage), [stack.outputs("volume").volumeId]);
}

async function snapshots(bench: Bench, storage: Storage) {
  const vmId = bench.nextId();
  const format = ["dir", "nfs", "cifs"].includes(storage.type) ? "qcow2" : undefined;
  const vm = bench.vm(vmId, { disks: { scsi0: { storage: storage.name, size: "64M", format } } });
  const names = async () => (await bench.read(vmId, "snapshot")).map(({ name }) => name).sort();
  bench.step("create");
  await bench.stack.up({ vm });
  needs(await can(bench, vmId, "snapshot"), "PVE takes no snapshots there");

  bench.step("take a snapshot");
  await bench.stack.up({ vm, before: declare("Snapshot", { vmId: ref("vm", "vmId"), description: "Before" }) });
  assert.deepEqual(await names(), ["before", "current"]);

  bench.step("delete it");
  await bench.stack.up({ vm });
  assert.deepEqual(await names(), ["current"]);
}

async function linkedClones(bench: Bench, storage: Storage) {
  const [template, vmId] = [bench.nextId(), bench.nextId()];
  const base = bench.vm(template, { template: true, disks: { scsi0: { storage: storage.name, size: "64M" } } });
  bench.step("make a template");
  await bench.stack.up({ base });
  needs(await can(bench, template, "clone"), "PVE makes no linked clones there");

  bench.step("clone");
  await bench.stack.up({ base, copy: bench.vm(vmId, { clone: { vmId: ref("base", "vmId"), linked: true } }) });
  expectFields(await bench.config(vmId), { scsi0: on(storage), template: undefined });
}

async function mountPoints(bench: Bench, storage: Storage) {
  const vmId = bench.nextId();
  const up = (mountPoints) => bench.stack.up({ ct: bench.container(vmId, storage, { mountPoints }) });
  const mp0 = { path: "/srv/data", storage: storage.name, size: "64M" };
  bench.step("create");
  await up({ mp0 });
  expectFields(await bench.config(vmId), { rootfs: on(storage), mp0: /size=64M/ });

  bench.step("grow");
  await up({ mp0: { ...mp0, size: "128M" } });
  const config = await bench.config(vmId);
  expectFields(config, { mp0: /size=128M/ });

  bench.step("keep a removed mount point's volume");
  await up({});
  expectFields(await bench.config(vmId), { mp0: undefined, unused0: config.mp0.split(",")[0] });
}

async function files(bench: Bench, storage: Storage) {
  const { stack, site, pve } = bench;
  const vmId = bench.nextId();
  const images = async () =>
    pve.get<Json[]>(url`/nodes/${site.node}/storage/${storage.name}/content`, { content: "iso" });
  const folder = mkdtempSync(join(tmpdir(), "pulumi-proxmox-"));
  const path = join(folder, "empty.iso");
  const image = declare("storage:File", { node: site.node, storage: storage.name, name: `${site.name}.iso`, path });
  try {
    for (const size of [4096, 8192]) {
      bench.step(`upload ${size} bytes`);
      writeFileSync(path, Buffer.alloc(size));
      await stack.up({ image });
      const { volumeId } = stack.outputs("image");
      expectFields((await images()).find(({ volid }) => volid === volumeId) ?? {}, { size });
    }
  } finally {
    rmSync(folder, { recursive: true });
  }

  bench.step("put inline user data on an image");
  const cloudInit = { userData: "#cloud-config\ntimezone: UTC\n", imageStorage: storage.name };
  await stack.up({
    vm: bench.vm(vmId, { cloudInit, disks: { scsi0: { storage: bench.storageFor("images").name, size: "64M" } } }),
  });
  const lines = Object.values(await bench.config(vmId)).map(String);
  const seed = (await images()).find(({ volid }) => lines.some((line) => line.startsWith(`${volid},`)));
  assert(seed, "No drive of the VM holds an image of that storage.");

  bench.step("delete the image with its VM");
  await stack.up({});
  assert(!(await images()).some(({ volid }) => volid === seed.volid), `${seed.volid} is still there.`);
}

async function move(bench: Bench, from: Storage, to: Storage) {
  const vmId = bench.nextId();
  for (const storage of [from, to]) {
    bench.step(storage === from ? "create" : "move");
    await bench.stack.up({ vm: bench.vm(vmId, { disks: { scsi0: { storage: storage.name, size: "64M" } } }) });
    expectFields(await bench.config(vmId), { scsi0: on(storage), unused0: undefined });
  }
  assert.deepEqual(await bench.volumes(vmId, from), []);
}

const BY_CONTENT = {
  images: { "disks and volumes": disks, snapshots, "linked clones": linkedClones },
  rootdir: { "container mount points": mountPoints },
  iso: { "uploads and inline user data": files },
};

export function storageChecks(site: Site): Check[] {
  const each = site.storages.flatMap((storage) =>
    Object.entries(BY_CONTENT)
      .filter(([content]) => storage.content.includes(content))
      .flatMap(([, checks]) => Object.entries(checks))
      .map(([name, check]) => ({ name: `Storage ${storage.name}: ${name}`, run: (bench) => check(bench, storage) })),
  );
  // In a ring, so that each storage is a source and a target once.
  const forDisks = holding(site, "images");
  const moves = forDisks.map((from, index) => {
    const to = forDisks[(index + 1) % forDisks.length];
    return {
      name: `Storage ${from.name}: move a disk to ${to === from ? "another storage" : to.name}`,
      run: async (bench) => move(bench, from, needs(to !== from && to, "needs a second storage for images")),
    };
  });
  return [...each, ...moves];
}
