import { type Config, type Values, parseSize } from "../../../fields";
import { type Context, type ResourceKind, type Review, nameIn, reportTaken } from "../../../lifecycle";
import { type Pve, isNodeDown, lookThenRetry, needsALook, url } from "../../../pve";
import { type Attachment, type Search, attachmentsOf as search } from "../../shared/attachments";
import { formatsOf } from "../../shared/storage-types";
import {
  type Address,
  addressOf,
  type ContentEntry,
  deleteVolume,
  findVolume,
  idOf,
  listContent,
  takenMessage,
} from "../content";
import { InputProblem, allPlaces, choosePlace, isPlanned } from "../placement";
import { DEFAULT_OWNER, FIXED_FIELDS, fields } from "./fields";

type Inputs = Values<typeof fields>;
type Allocation = Address & { owner: number; name: string; format: string; filename: string };

const VOLUME_ID = /^[^/:]+\/[^/:]+:(?:\d+\/)?(?:vm|subvol)-(\d+)-([^/]+?)(?:\.(?:raw|qcow2|vmdk|subvol))?$/;
const OTHER_NAME = "or choose another name";

async function allocationOf(pve: Pve, inputs: Inputs, defaultName = ""): Promise<Allocation> {
  const { ownerVmId: owner = DEFAULT_OWNER, name = defaultName } = inputs;
  const { node, storage: entry } = await choosePlace(pve, { ...inputs, content: "images" });
  const { storage, type, path } = entry;
  const formats = (formatsOf(entry) ?? [inputs.format ?? "raw"]).filter((known) => known !== "subvol" || !path);
  const format = inputs.format ?? formats[0] ?? "raw";
  if (!formats.includes(format))
    throw new InputProblem(
      "format",
      `is "${format}", which the ${type} storage "${storage}" cannot hold. Use ${formats.join(" or ")}.`,
    );
  const filename = `${format === "subvol" ? "subvol" : "vm"}-${owner}-${name}${path || format === "qcow2" ? `.${format}` : ""}`;
  return { node, storage, owner, name, format, filename, volid: `${storage}:${path ? `${owner}/` : ""}${filename}` };
}

/** LVM tells the size of a qcow2 image only while it is in use. Its logical volume is a little larger than that. */
function sizeOf({ size, "approximate-size": outer = 0 }: ContentEntry, likely: readonly number[]): number {
  return size ?? likely.find((bytes) => bytes <= outer && outer <= bytes * 1.02 + 8 * 1024 ** 2) ?? outer;
}

async function read(pve: Pve, id: string, likelySizes: readonly number[] = []): Promise<Config | undefined> {
  const address = addressOf(id);
  const [, vmid = "", filename = ""] = VOLUME_ID.exec(id) ?? [];
  const found = await findVolume(pve, address, { vmid: Number(vmid) });
  return found && { ...address, vmid, filename, format: found.format, size: String(sizeOf(found, likelySizes)) };
}

async function allocate(pve: Pve, allocation: Allocation, size: string): Promise<void> {
  const { node, storage, owner: vmid, filename, format } = allocation;
  const exists = async (): Promise<boolean> => (await read(pve, idOf(allocation))) !== undefined;
  if (await exists()) throw new Error(takenMessage(allocation, OTHER_NAME));
  const send = (): Promise<unknown> =>
    pve.post(url`/nodes/${node}/storage/${storage}/content`, {
      vmid,
      filename,
      format,
      size: Math.ceil(parseSize(size) / 1024),
    });
  await lookThenRetry(send, async (error) => {
    if (!needsALook(error)) throw error;
    return (await exists()) ? "done" : "retry";
  });
}

const attachmentsOf = (pve: Pve, { node, volid }: Address, how?: Search): Promise<Attachment[]> =>
  search(pve, node, [volid], how);

/** A VM can grow a volume once it has it. */
const growsThrough = ({ guest, isPending }: Attachment): boolean => guest.type === "qemu" && !isPending;

async function reviewChanges(
  { pve }: Context,
  { inputs, plan, before, ledger, refuse, markUnknown }: Review<typeof fields>,
): Promise<void> {
  for (const [key, path] of Object.entries(FIXED_FIELDS)) {
    if (!plan.changes.some((change) => change.key === key)) continue;
    refuse(
      path,
      `cannot change from ${before[key]}, as a new volume would be empty. Declare a second Volume, copy the data, then remove this one.`,
    );
  }
  if (!plan.changes.some(({ key }) => key === "size")) return;
  markUnknown("size");
  const attachments = await attachmentsOf(pve, addressOf(ledger.id), { onlineOnly: true });
  if (attachments.some(growsThrough)) return;
  refuse(
    "size",
    attachments.length === 0
      ? "cannot grow yet: PVE resizes a volume only through a VM that has it attached. Attach it, then raise the size."
      : `cannot grow: PVE resizes for a container only the volumes that it owns. Grow it on ${before.node} ` +
          `(for a ZFS subvolume: zfs set refquota=${inputs.size} POOL/NAME), then run \`pulumi up --refresh\`.`,
  );
}

const kind: ResourceKind<typeof fields> = {
  token: "storage:Volume",
  description:
    "A disk that belongs to no guest, so that its data outlives the guests that attach it. " +
    "Deleting this resource erases the data: consider Pulumi's `protect` option.",
  example:
    'new proxmox.storage.Volume("database", { node: "pve1", storage: "local-lvm", size: "100G" }, { protect: true });',
  importId: "pve1/local-lvm:vm-999999999-database",
  fields,
  uses: (_, id) => (id === undefined ? [] : [addressOf(id).volid]),
  collides: () => true,
  checkId(_, id) {
    if (!VOLUME_ID.test(id))
      throw new Error(
        `"${id}" is not an id of this kind of resource. One is a node and a volume id, like "${kind.importId}".`,
      );
  },
  async origin(context, { inputs, isUnknown, refuse, warn }, { defaultName, replaced }) {
    const unforeseen = { config: {}, complete: true };
    if (Object.values(FIXED_FIELDS).some(isUnknown)) return unforeseen;
    const { pve } = context;
    const { ownerVmId = DEFAULT_OWNER } = inputs;
    pve.reserveVmId(ownerVmId);
    if (await pve.locate(ownerVmId))
      refuse(
        "ownerVmId",
        `is ${ownerVmId}, the id of a guest, whose destruction would erase the volume. Use an id that no guest has.`,
      );
    try {
      const allocation = await allocationOf(pve, inputs, defaultName);
      const id = idOf(allocation);
      if (context.preview && id !== replaced && !context.run.triggeredFrom(context.urn) && (await read(pve, id)))
        await reportTaken(context, { refuse, warn }, id, takenMessage(allocation, OTHER_NAME));
      const { node, storage, name, format, volid } = allocation;
      return { config: { node, storage, filename: name, format, volid }, complete: true };
    } catch (error) {
      if (!(error instanceof InputProblem)) throw error;
      if (error.path !== "storage" || !isPlanned(context, inputs.storage)) refuse(error.path, error.message);
      return unforeseen;
    }
  },
  async review(context, review) {
    if (!review.creating) return reviewChanges(context, review);
    for (const [key, raw] of Object.entries(review.before)) review.predict(key, raw);
  },
  read: ({ pve }, { id, live }, { size }) => read(pve, id, [Number(live.size), size ? parseSize(size) : NaN]),
  async create({ pve }, job) {
    const allocation = await allocationOf(pve, job.inputs, job.defaultName);
    await pve.exclusive(`volume ${allocation.volid}`, () => allocate(pve, allocation, job.inputs.size));
    job.ledger.id = idOf(allocation);
    await job.reread();
  },
  async update({ pve }, job) {
    const size = job.plan().changes.find(({ key }) => key === "size")?.after;
    const attachments = size ? await attachmentsOf(pve, addressOf(job.ledger.id), { onlineOnly: true }) : [];
    const attachment = attachments.find(growsThrough);
    if (!attachment) return;
    const { guest, slot } = attachment;
    const path = url`/nodes/${guest.node}/${guest.type}/${guest.vmid}/resize`;
    await pve.task("PUT", path, { disk: slot, size }, { label: `growing to ${size}`, repeatable: true });
    await job.reread();
  },
  async delete({ pve, run }, job) {
    if (!(await job.reread())) return;
    const address = addressOf(job.ledger.id);
    const attachments = await attachmentsOf(pve, address).catch((error: unknown) => {
      if (!isNodeDown(error)) throw error;
      const cause = "A guest of a node that is down may have it attached";
      throw new Error(`${address.volid} was not erased. ${cause}.\n${(error as Error).message}`, { cause: error });
    });
    const users = attachments.map(({ guest, slot }) => `${slot} of guest ${guest.vmid}`);
    if (users.length > 0)
      throw new Error(
        `${address.volid} is still attached as ${users.join(" and ")}, so it was not erased. Detach it first.`,
      );
    const [declarer] = run.usersOf(address.volid).map(nameIn);
    if (declarer)
      throw new Error(
        `${address.volid} is still declared by the resource "${declarer}", so it was not erased. Take it out there first.`,
      );
    await deleteVolume(pve, address);
  },
  async list({ pve }) {
    const guests = new Set((await pve.guests()).map(({ vmid }) => vmid));
    const lists = (await allPlaces(pve, ["images"])).map(async (place) =>
      (await listContent(pve, place, "images"))
        .filter(({ vmid }) => !guests.has(Number(vmid)))
        .map(({ volid }) => idOf({ node: place.node, volid })),
    );
    return (await Promise.all(lists))
      .flat()
      .filter((id) => VOLUME_ID.test(id))
      .map((id) => ({ id, name: VOLUME_ID.exec(id)?.[2] }));
  },
};

export const volume = kind as unknown as ResourceKind;
