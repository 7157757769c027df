import { type Config, toConfig } from "../../../fields";
import { type Params, UnknownOutcomeError, isMissing, isVmIdTaken, url } from "../../../pve";
import { type Guest, POOL, findSource, guestPath, isProtected, listGuests } from "../../guest";
import { localVolumes, storagesOn } from "../../shared/storages";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { drive } from "../drive-format";
import type { VmFields } from "../fields";
import type { Scope } from "./disks";
import { JOURNAL, donorName } from "./journal";

type Vm = Guest<VmFields>;

/** How many ids are tried, as rivals take them. */
const IDS = 25;

/** A stopped VM that PVE has made from the new source. */
export class Donor {
  constructor(
    private readonly vm: Vm,
    readonly vmid: number,
    public node: string,
  ) {}

  get path(): string {
    return guestPath("qemu", this.node, this.vmid);
  }

  async read(): Promise<Config> {
    return toConfig(await this.vm.pve.get<object>(`${this.path}/config`));
  }

  set(params: Params): Promise<unknown> {
    return this.vm.pve.put(`${this.path}/config`, params, { repeatable: true });
  }

  /** After a lost reply its task ends before anyone looks. A task that hands a disk over carries no plain id. */
  async task(method: "POST" | "PUT" | "DELETE", action: string, params: Params, label: string): Promise<void> {
    const { pve } = this.vm;
    const isHandover = "target-vmid" in params;
    const options = { label, stopOnAbort: method === "POST" && !isHandover };
    await pve.task(method, this.path + action, params, options).catch(async (error: unknown) => {
      if (error instanceof UnknownOutcomeError)
        await pve.waitForIdle(this.node, isHandover ? { types: ["qmmove"] } : { vmid: this.vmid });
      throw error;
    });
  }
}

async function createDonor(vm: Vm, node: string, send: (vmid: number) => Promise<unknown>): Promise<Donor> {
  const { pve } = vm;
  for (let attempt = 1; ; attempt++) {
    const vmid = await pve.allocateVmId();
    try {
      await send(vmid);
      return new Donor(vm, vmid, node);
    } catch (error) {
      if (isVmIdTaken(error) && attempt < IDS) continue;
      if (error instanceof UnknownOutcomeError) await pve.waitForIdle(node, { types: ["qmclone", "qmcreate"] });
      throw error;
    }
  }
}

/** PVE clones to another node only on shared storage. Otherwise the clone is made beside its source, and migrated. */
async function cloneDonor(vm: Vm, common: Params): Promise<Donor> {
  const { pve, model, inputs, node } = vm;
  const clone = inputs.clone ?? {};
  const source = await findSource(pve, model, clone);
  if ("message" in source) throw new Error(`${source.path.join(".")} ${source.message}`);
  const volumes = model.volumes(source.config).filter((volume) => ownerOf(volume) !== undefined);
  const isDirect = source.node === node || (await localVolumes(pve, source.node, volumes)).length === 0;
  const there =
    clone.storage === undefined ? undefined : (await storagesOn(pve, source.node, [clone.storage])).get(clone.storage);
  const storage = source.node === node || !isDirect || there?.shared ? there?.storage : undefined;
  const params = {
    ...common,
    full: !clone.linked,
    snapname: clone.snapshot,
    format: clone.format,
    storage,
    target: isDirect && source.node !== node ? node : undefined,
  };
  const options = { label: `cloning ${source.name ?? source.vmid}`, stopOnAbort: true };
  const donor = await pve.throttled({ node: source.node, storages: storage ? [storage] : storagesOf(volumes) }, () =>
    createDonor(vm, source.node, (newid) =>
      pve.task("POST", `${guestPath("qemu", source.node, source.vmid)}/clone`, { ...params, newid }, options),
    ),
  );
  if (!isDirect) {
    const targetstorage = inputs.migration?.storage ?? clone.storage;
    await donor.task("POST", "/migrate", { target: node, targetstorage }, `moving the new disks to ${node}`);
  }
  donor.node = node;
  return donor;
}

/** Gives the donor, on the VM's node, with every new disk in its slot. */
export async function makeDonor(vm: Vm, { clones, imports }: Scope): Promise<Donor> {
  const { pve, inputs, live, node } = vm;
  // A login may be allowed to make guests only in that pool.
  const common = { name: donorName(live), pool: live[POOL] };
  const create = (vmid: number) =>
    pve.task("POST", url`/nodes/${node}/qemu`, { ...common, vmid }, { label: `preparing the rebuild of ${vm.label}` });
  const donor = await (clones ? cloneDonor(vm, common) : createDonor(vm, node, create));
  for (const slot of imports) {
    const { storage = drive.parse(live[slot] ?? "").storage ?? "", format, importFrom } = inputs.disks?.[slot] ?? {};
    const text = `${storage}:0,import-from=${importFrom}${format ? `,format=${format}` : ""}`;
    await pve.throttled({ node, storages: [storage] }, () =>
      donor.task("POST", "/config", { [slot]: text }, `importing ${importFrom}`),
    );
  }
  return donor;
}

export async function destroyDonor(vm: Vm, donor: Donor): Promise<void> {
  try {
    const config = await donor.read();
    // The id may have gone to another guest since it was listed.
    if (config.name?.startsWith(`pulumi-rebuild-${vm.vmid}-`)) {
      if (isProtected(config)) await donor.set({ protection: false });
      await donor.task("DELETE", "", { purge: true }, `tidying up after the rebuild of ${vm.label}`);
    }
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  vm.note({ [JOURNAL]: undefined });
}

/** Destroys every donor of the VM, with the disks that it has not handed over. */
export async function discardDonors(vm: Vm): Promise<void> {
  const name = donorName(vm.live);
  const donors = (await listGuests(vm.pve, "qemu")).filter((guest) => guest.name === name);
  for (const { vmid, node } of donors) await destroyDonor(vm, new Donor(vm, vmid, node));
  vm.note({ [JOURNAL]: undefined });
}
