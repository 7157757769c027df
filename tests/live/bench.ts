import assert from "node:assert/strict";
import { inspect } from "node:util";
import { type Params, type Pve, type WriteMethod, url } from "../../provider/pve";
import { declare } from "../support/program";
import type { Json } from "../support/raw-api";
import { type Site, type Storage, holding } from "./site";
import { LiveStack, type World } from "./stack";

/** One row of the table. Whatever it makes is in the stack, or is a guest that `Bench.makeTemplate` made. */
export interface Check {
  name: string;
  run(bench: Bench): Promise<unknown>;
}

/** The cluster or the user's limits lack something that a check needs. */
export class Skipped extends Error {}

export function needs<T>(value: T, reason: string): T {
  if (!value) throw new Skipped(reason);
  return value;
}

/** Each field is equal, by its text, or fits its pattern. `undefined` demands that the field is absent. */
export function expectFields(actual: Json, expected: Record<string, unknown>) {
  for (const [key, wanted] of Object.entries(expected)) {
    const fits = wanted instanceof RegExp ? wanted.test(actual[key] ?? "") : String(actual[key]) === String(wanted);
    assert(fits, `${key} is ${inspect(actual[key])}, and should be ${inspect(wanted)}.`);
  }
}

/** What one check works with: a stack, the API for set-up and proof, and guests that keep to the limits. */
export class Bench {
  readonly stack: LiveStack;
  /** What the check is doing, for the table if it fails. */
  doing = "";
  /** The guests that were made by hand, which no destroy removes. */
  readonly byHand = new Set<number>();
  private idsTaken = 0;

  constructor(
    readonly pve: Pve,
    readonly site: Site,
    readonly world: World,
  ) {
    this.stack = new LiveStack(world, { vmIdRange: site.vmIds });
  }

  step(doing: string) {
    this.world.signal.throwIfAborted();
    this.doing = doing;
  }

  nextId() {
    const { min, max } = this.site.vmIds;
    needs(min + this.idsTaken <= max, "needs more VMIDs");
    return min + this.idsTaken++;
  }

  storageFor(content: string) {
    return needs(holding(this.site, content)[0], `no storage for ${content} was given`);
  }

  /** Another node that has these storages. */
  otherNode(...storages: Storage[]) {
    needs(this.site.otherNodes[0], "needs a second node");
    const found = this.site.otherNodes.find((node) => storages.every(({ nodes }) => nodes.includes(node)));
    return needs(found, `no other node has ${storages.map(({ name }) => name).join(" and ")}`);
  }

  /** A stopped VM. It has no system, so nothing waits for it to shut down. */
  vm(vmId: number | undefined, inputs = {}) {
    return declare("VirtualMachine", {
      ...this.guest(vmId),
      ...(!("clone" in inputs) && { memory: { size: "128M" } }),
      shutdownTimeout: "1s",
      ...inputs,
    });
  }

  /** A stopped container, with room for its unpacked template. */
  container(vmId: number, storage: Storage, inputs = {}) {
    const { volid, size } = needs(this.site.osTemplate, `${this.site.node} has no container template`);
    const rootfs = { storage: storage.name, size: `${64 * Math.ceil(size / 2 ** 23 + 0.5)}M` };
    const source = "clone" in inputs ? {} : { osTemplate: volid, rootfs };
    return declare("Container", { ...this.guest(vmId), ...source, shutdownTimeout: "30s", ...inputs });
  }

  /** A template with settings that no program mentions. */
  async makeTemplate(storage: Storage) {
    const { node, bridge, prefix } = this.site;
    const vmid = this.nextId();
    this.byHand.add(vmid);
    await this.send("POST", url`/nodes/${node}/qemu`, {
      vmid,
      name: `${prefix}-template`,
      memory: 192,
      scsi0: `${storage.name}:0.0625,cache=writeback`,
      net0: `virtio,bridge=${bridge},firewall=1,link_down=1`,
      serial0: "socket",
      vga: "serial0",
    });
    await this.send("POST", url`/nodes/${node}/qemu/${vmid}/template`);
    return vmid;
  }

  send(method: WriteMethod, path: string, params: Params = {}) {
    return this.pve.task(method, path, params, { label: path });
  }

  async locate(vmId: number) {
    const entry = (await this.pve.get<Json[]>("/cluster/resources", { type: "vm" })).find(({ vmid }) => vmid === vmId);
    assert(entry, `Guest ${vmId} does not exist.`);
    return { ...entry, path: url`/nodes/${entry.node}/${entry.type}/${vmId}` };
  }

  /** Reads below a guest's own path, on whichever node it is. */
  async read(vmId: number, route: string, params?: Params) {
    return this.pve.get<Json>(`${(await this.locate(vmId)).path}/${route}`, params);
  }

  /** The config in effect, without what is pending. */
  config(vmId: number) {
    return this.read(vmId, "config", { current: true });
  }

  async status(vmId: number) {
    const { path, node } = await this.locate(vmId);
    return { ...(await this.pve.get<Json>(`${path}/status/current`)), node };
  }

  async edit(vmId: number, params: Params) {
    await this.pve.put(`${(await this.locate(vmId)).path}/config`, params);
  }

  /** The ids of the volumes that a VMID owns on a storage. */
  async volumes(vmid: number, storage: Storage, node = this.site.node) {
    const listed = await this.pve.get<Json[]>(url`/nodes/${node}/storage/${storage.name}/content`, { vmid });
    return listed.filter(({ content }) => ["images", "rootdir"].includes(content)).map(({ volid }) => volid);
  }

  /** A refresh finds these paths changed and no others, and an `up` mends them. */
  async mend(drifted: Record<string, string[]>) {
    const steps = Object.entries(drifted).map(([name, paths]) => [name, { op: "update", paths }]);
    assert.deepEqual((await this.stack.refresh()).steps, Object.fromEntries(steps));
    await this.stack.up();
  }

  private guest(vmId: number | undefined) {
    const { node, prefix } = this.site;
    return { vmId, node, name: `${prefix}-${vmId ?? "guest"}`, started: false, stopOnDestroy: true };
  }
}
