import { type Config, toConfig } from "../../../fields";
import {
  type Params,
  type Pve,
  TaskError,
  type TaskResult,
  UnknownOutcomeError,
  isBusy,
  isVmIdTaken,
  lackedQuorum,
  lookThenRetry,
  url,
} from "../../../pve";
import {
  type Guest,
  POOL,
  donorPrefix,
  eraseAfterDestroy,
  findSource,
  guestPath,
  isProtected,
  listGuests,
} from "../../guest";
import { localVolumes, storagesOn } from "../../shared/storages";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { drive } from "../drive-format";
import type { VmFields } from "../fields";
import type { Scope } from "./disks";
import { JOURNAL, donorName } from "./journal";

type TaskFilter = Parameters<Pve["waitForIdle"]>[1];
type Vm = Guest<VmFields>;

/** How many ids are tried, as rivals take them. */
const IDS = 25;

/** A task that hands a disk over carries no plain id. */
export const HANDOVERS: TaskFilter = { types: ["qmmove"] };

type Method = "POST" | "PUT" | "DELETE";

/** A stopped VM that PVE has made from the new source. After a lost reply, each write looks before it is sent again. */
export class Donor {
  constructor(
    private readonly vm: Vm,
    readonly vmid: number,
    public node: string,
  ) {}

  get path(): string {
    return guestPath("qemu", this.node, this.vmid);
  }

  /** Empty if it is not on its node. The id may have gone to another guest. */
  async read(): Promise<Config> {
    const config = toConfig((await this.vm.pve.getIfExists<object>(`${this.path}/config`)) ?? {});
    return config.name?.startsWith(donorPrefix(this.vm.vmid)) ? config : {};
  }

  /** `tasks` are those that may still be at work on it. */
  async write(send: () => Promise<unknown>, tasks: TaskFilter, isDone: (config: Config) => boolean): Promise<void> {
    const { pve, label } = this.vm;
    await lookThenRetry(send, async (error) => {
      if (!(error instanceof UnknownOutcomeError || (error instanceof TaskError && isBusy(error)))) throw error;
      // A handover that lacked quorum has renamed the volume all the same, so the rebuild has to start over.
      if (tasks === HANDOVERS && lackedQuorum(error)) throw error;
      pve.status(`checking the new disks of ${label}`);
      await pve.waitForIdle(this.node, tasks);
      return isDone(await this.read()) ? "done" : "retry";
    });
  }

  set(params: Params): Promise<void> {
    return this.write(
      () => this.vm.pve.put(`${this.path}/config`, params),
      { vmid: this.vmid },
      () => false,
    );
  }

  async task(
    method: Method,
    action: string,
    params: Params,
    label: string,
    isDone: (config: Config) => boolean,
  ): Promise<TaskResult> {
    const isHandover = "target-vmid" in params;
    const options = { label, stopOnAbort: method === "POST" && !isHandover };
    let result: TaskResult = { warnings: [] };
    const send = async (): Promise<unknown> =>
      (result = await this.vm.pve.task(method, this.path + action, params, options));
    await this.write(send, isHandover ? HANDOVERS : { vmid: this.vmid }, isDone);
    return result;
  }
}

const isGone = (config: Config): boolean => config.name === undefined;

/** `tasks` run on `node`, and leave the donor on `landsOn`. */
async function createDonor(
  vm: Vm,
  node: string,
  landsOn: string,
  send: (vmid: number) => Promise<unknown>,
): Promise<Donor> {
  const { pve, label } = vm;
  for (let attempt = 1; ; attempt++) {
    const donor = new Donor(vm, await pve.allocateVmId(), landsOn);
    let isRivals = false;
    await lookThenRetry(
      () => send(donor.vmid),
      async (error) => {
        const isTaken = isVmIdTaken(error) && attempt < IDS;
        if (!(isTaken || error instanceof UnknownOutcomeError || (error instanceof TaskError && isBusy(error))))
          throw error;
        pve.status(`checking the new disks of ${label}`);
        await pve.waitForIdle(node, { types: ["qmclone", "qmcreate"] });
        if (!isGone(await donor.read())) return "done";
        isRivals = isTaken;
        return isTaken ? "done" : "retry";
      },
    );
    if (!isRivals) return donor;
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
    createDonor(vm, source.node, isDirect ? node : source.node, (newid) =>
      pve.task("POST", `${guestPath("qemu", source.node, source.vmid)}/clone`, { ...params, newid }, options),
    ),
  );
  if (!isDirect) {
    const targetstorage = inputs.migration?.storage ?? clone.storage;
    await donor.task("POST", "/migrate", { target: node, targetstorage }, `moving the new disks to ${node}`, isGone);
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
  const donor = await (clones ? cloneDonor(vm, common) : createDonor(vm, node, node, create));
  for (const slot of imports) {
    const { storage = drive.parse(live[slot] ?? "").storage ?? "", format, importFrom } = inputs.disks?.[slot] ?? {};
    const text = `${storage}:0,import-from=${importFrom}${format ? `,format=${format}` : ""}`;
    await pve.throttled({ node, storages: [storage] }, () =>
      donor.task("POST", "/config", { [slot]: text }, `importing ${importFrom}`, (config) => slot in config),
    );
  }
  return donor;
}

export async function destroyDonor(vm: Vm, donor: Donor): Promise<void> {
  const config = await donor.read();
  if (!isGone(config)) {
    if (isProtected(config)) await donor.set({ protection: false });
    const result = await donor.task(
      "DELETE",
      "",
      { purge: true },
      `tidying up after the rebuild of ${vm.label}`,
      isGone,
    );
    await eraseAfterDestroy(vm.pve, donor.node, result);
  }
  vm.note({ [JOURNAL]: undefined });
}

/** Destroys every donor of the VM, with the disks that it has not handed over. */
export async function discardDonors(vm: Vm): Promise<void> {
  const name = donorName(vm.live);
  const donors = (await listGuests(vm.pve, "qemu", { name })).guests.filter((guest) => guest.name === name);
  for (const { vmid, node } of donors) await destroyDonor(vm, new Donor(vm, vmid, node));
  vm.note({ [JOURNAL]: undefined });
}
