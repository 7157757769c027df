import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { url } from "../../../provider/pve";
import { type Program, declare, ref } from "../../support/program";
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

/** A stopped guest with one small volume on a storage. */
export type Guest = (bench: Bench, vmId: number, storage: Storage, inputs?: object) => Program[string];

const vmWith =
  (disk: (storage: Storage) => object): Guest =>
  (bench, vmId, storage, inputs) =>
    bench.vm(vmId, { disks: { scsi0: { storage: storage.name, size: "64M", ...disk(storage) } }, ...inputs });

const plainVm = vmWith(() => ({}));
/** In the format in which its storage keeps snapshots. */
export const snapshotVm = vmWith(({ type }) => ({ format: ["dir", "nfs", "cifs"].includes(type) ? "qcow2" : "raw" }));
export const container: Guest = (bench, vmId, storage, inputs) => bench.container(vmId, storage, inputs);

/** The guest's one volume is on this storage, and nothing is left beside it. */
export async function expectVolumeOn(bench: Bench, vmId: number, storage: Storage) {
  const { scsi0, rootfs, unused0 } = await bench.config(vmId);
  expectFields({ volume: scsi0 ?? rootfs, unused0 }, { volume: on(storage), unused0: undefined });
}

const snapshots = (guestOf: Guest) => async (bench: Bench, storage: Storage) => {
  const vmId = bench.nextId();
  const guest = guestOf(bench, vmId, storage);
  const names = async () => (await bench.read(vmId, "snapshot")).map(({ name }) => name).sort();
  bench.step("create");
  await bench.stack.up({ guest });
  needs(await can(bench, vmId, "snapshot"), "PVE takes no snapshots there");

  bench.step("take a snapshot");
  await bench.stack.up({ guest, before: declare("Snapshot", { vmId: ref("guest", "vmId"), description: "Before" }) });
  assert.deepEqual(await names(), ["before", "current"]);

  bench.step("delete it");
  await bench.stack.up({ guest });
  assert.deepEqual(await names(), ["current"]);
};

async function linkedClones(bench: Bench, storage: Storage) {
  const [template, vmId] = [bench.nextId(), bench.nextId()];
  const base = plainVm(bench, template, storage, { template: true });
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

async function moveDisk(bench: Bench, from: Storage, to: Storage) {
  const vmId = bench.nextId();
  const up = (storage: Storage, started: boolean) => bench.stack.up({ vm: plainVm(bench, vmId, storage, { started }) });
  bench.step("create");
  await up(from, false);

  bench.step("move, stopped");
  await up(to, false);
  await expectVolumeOn(bench, vmId, to);
  assert.deepEqual(await bench.volumes(vmId, from), []);

  bench.step("move back, without a restart");
  await up(to, true);
  const { pid } = await bench.status(vmId);
  await up(from, true);
  await expectVolumeOn(bench, vmId, from);
  expectFields(await bench.status(vmId), { pid });
  assert.deepEqual(await bench.volumes(vmId, to), []);
}

async function moveRoot(bench: Bench, from: Storage, to: Storage) {
  const vmId = bench.nextId();
  for (const storage of [from, to]) {
    bench.step(storage === from ? "create" : "move");
    await bench.stack.up({ ct: bench.container(vmId, storage) });
    await expectVolumeOn(bench, vmId, storage);
  }
  assert.deepEqual(await bench.volumes(vmId, from), []);
}

/** A check from each storage for this content to the next, in a ring, so that each is a source and a target once. */
export function ring(
  site: Site,
  content: string,
  name: (from: string, to: string) => string,
  check: (bench: Bench, from: Storage, to: Storage) => Promise<unknown>,
): Check[] {
  return holding(site, content).map((from, index, all) => {
    const to = all[(index + 1) % all.length];
    return {
      name: name(from.name, to === from ? "another storage" : to.name),
      run: async (bench) => check(bench, from, needs(to !== from && to, `needs a second storage for ${content}`)),
    };
  });
}

const BY_CONTENT = {
  images: { "disks and volumes": disks, snapshots: snapshots(snapshotVm), "linked clones": linkedClones },
  rootdir: { "container mount points": mountPoints, "container snapshots": snapshots(container) },
  iso: { "uploads and inline user data": files },
};

export function storageChecks(site: Site): Check[] {
  const each = site.storages.flatMap((storage) =>
    Object.entries(BY_CONTENT)
      .filter(([content]) => storage.content.includes(content))
      .flatMap(([, checks]) => Object.entries(checks))
      .map(([name, check]) => ({ name: `Storage ${storage.name}: ${name}`, run: (bench) => check(bench, storage) })),
  );
  return [
    ...each,
    ...ring(site, "images", (from, to) => `Storage ${from}: move a disk to ${to}`, moveDisk),
    ...ring(site, "rootdir", (from, to) => `Storage ${from}: move a container to ${to}`, moveRoot),
  ];
}
