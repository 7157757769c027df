import { createHash, randomUUID } from "node:crypto";
import { type Config, type Values, field, flag, matching, output, setting, size, text } from "../../../fields";
import {
  type Context,
  type Inspection,
  type Job,
  type Ledger,
  type ResourceKind,
  reportTaken,
} from "../../../lifecycle";
import { nodeName, storageId } from "../../common";
import { addressOf, deleteVolume, idOf, takenMessage } from "../content";
import { InputProblem, type Place, choosePlace, isPlanned, listStorages } from "../placement";
import { OVERWRITE_ADVICE, type Slot, findFile, slotAt } from "./arrival";
import { FILE_TYPES, type Naming, safeName } from "./naming";

export const CHOSEN = { effect: "replace", keep: true, always: true, generated: true, imported: true } as const;

export const fileFields = {
  node: field(
    "node",
    nodeName,
    "The node that stores it. It may be omitted for a shared storage, or one that a single node has.",
    CHOSEN,
  ),
  storage: field(
    "storage",
    storageId,
    "The storage. It may be omitted where only one holds this type of content.",
    CHOSEN,
  ),
  name: field(
    "filename",
    matching(/^[\w-][\w.-]{0,199}$/, "a file name of at most 200 letters, digits and _ . -, as PVE rewrites any other"),
    "The file's name. Defaults to the resource's Pulumi name, with the ending that its content calls for.",
    { ...CHOSEN, autoName: (name) => safeName(name) },
  ),
  overwrite: setting(flag, "Take the place of a file of this name that the stack did not make.", { absent: false }),
  volumeId: output("volid", text, "The id by which guests refer to it.", { always: true }),
  size: output("size", size, "Its size on the storage.", { always: true }),
  revision: output("revision", text, "Changes when its content does. For a guest's `sourceRevision`.", {
    always: true,
    reveals: ["text", "source"],
  }),
};

type FileFields = typeof fileFields;

export interface FileDefinition<F extends FileFields> extends Pick<
  ResourceKind<F>,
  "description" | "example" | "importId" | "fields" | "since" | "validate" | "differences" | "review" | "list"
> {
  /** The settings that say where the data comes from. A new file needs exactly one. */
  sources: readonly (keyof F & string)[];
  /** Throws `InputProblem`. */
  naming(context: Context, inputs: Values<F>, pulumiName: string): Naming | Promise<Naming>;
  /** Makes sure, before a replacement deletes the file, that its successor can be had. */
  probe?(context: Context, inputs: Values<F>, to: Naming & Place): Promise<void>;
  /** Whether the job has to put the data of an existing file in place again. */
  isStale(job: Job<F>): boolean | Promise<boolean>;
  /** `contentId` is equal for equal content, where that can be known. */
  transfer(
    context: Context,
    job: Job<F>,
    to: Naming & Place & { overwrite: boolean },
  ): Promise<Slot & { contentId?: string }>;
  /** More keys for the file as it is now. */
  inspect?(context: Context, slot: Slot, ledger: Ledger): Promise<Config>;
}

const FILE_ID = new RegExp(`^[^/:]+/[^/:]+:(${FILE_TYPES.join("|")})/([^/]+)$`);
const NAMING_INPUTS = ["node", "storage", "name", "content", "compression"];

function slotOf(id: string): Slot {
  const [, content = "", name = ""] = FILE_ID.exec(id) ?? [];
  return { ...addressOf(id), content, name };
}

/** Whether someone has changed the file on the node since we put it there. */
export const isEdited = ({ memo, live }: Readonly<Ledger>): boolean =>
  ["size", "sha256"].some((key) => memo[key] !== undefined && live[key] !== undefined && memo[key] !== live[key]);

/** An imported file, and one that was changed on the node, are known only by what can be seen of them. */
function revisionOf(ledger: Readonly<Ledger>): string {
  const { memo, live } = ledger;
  const known = isEdited(ledger) ? undefined : (memo.contentId ?? memo.sha256);
  return createHash("sha256")
    .update(known ?? `${live.volid} ${live.size} ${live.sha256}`)
    .digest("hex")
    .slice(0, 16);
}

/** A resource that is one file on a storage. Its id is `node/volume id`. */
export function fileKind<F extends FileFields>(token: string, typed: FileDefinition<F>): ResourceKind {
  const definition = typed as unknown as FileDefinition<FileFields>;
  const sources: readonly string[] = typed.sources;
  const sourceList = sources.join(", ").replace(/, (\w+)$/, " or $1");

  async function destination(context: Context, inputs: Values<FileFields>, pulumiName = ""): Promise<Naming & Place> {
    const naming = await definition.naming(context, inputs, pulumiName);
    return { ...naming, ...(await choosePlace(context.pve, { ...inputs, content: naming.content })) };
  }

  async function foresee(
    context: Context,
    inspection: Inspection<FileFields>,
    pulumiName?: string,
    replaced?: string,
  ): Promise<Config> {
    const { inputs } = inspection;
    const to = await destination(context, inputs, pulumiName);
    const slot = slotAt(to, to.content, to.names[0] ?? "");
    if (context.preview && replaced) await definition.probe?.(context, inputs, to);
    const isInTheWay =
      context.preview &&
      !inputs.overwrite &&
      !context.run.triggeredFrom(context.urn) &&
      addressOf(replaced ?? "").volid !== slot.volid &&
      (await findFile(context.pve, slot, false));
    if (isInTheWay) await reportTaken(context, inspection, idOf(slot), takenMessage(slot, OVERWRITE_ADVICE));
    const { node, storage, content, name, volid } = slot;
    return { node, storage, content, ...(to.names.length === 1 && { filename: name, volid }) };
  }

  async function fill(context: Context, job: Job<FileFields>, to: Naming & Place, overwrite: boolean): Promise<void> {
    const slot = await definition.transfer(context, job, { ...to, overwrite });
    job.ledger.id = idOf(slot);
    job.ledger.memo.contentId = slot.contentId ?? randomUUID();
    delete job.ledger.memo.size;
    if (!(await job.reread()))
      throw new Error(`PVE accepted ${slot.volid}, but does not list it. Check that the login may read the storage.`);
    job.ledger.memo.size = job.ledger.live.size ?? "";
  }

  const kind: ResourceKind<FileFields> = {
    ...definition,
    token,
    family: "file",
    validate(inspection) {
      const [first, second] = sources.filter((source) => inspection.isStated(source));
      if (second) inspection.refuse(second, `cannot stand beside ${first}. Give one of ${sourceList}.`);
      definition.validate?.(inspection);
    },
    collides: ({ inputs }, { live }) =>
      (inputs.name ?? live.filename) === live.filename && (inputs.storage ?? live.storage) === live.storage,
    checkId(_, id) {
      if (!FILE_ID.test(id))
        throw new Error(
          `"${id}" is not an id of this kind of resource. One is a node and a volume id, like "${definition.importId}".`,
        );
    },
    async origin(context, inspection, { defaultName, replaced }) {
      const unforeseen = { config: {}, complete: true };
      const stated = sources.filter((source) => inspection.isStated(source));
      if (stated.length === 0) inspection.refuse([], `A new file needs ${sourceList}.`);
      if (stated.length !== 1 || [...NAMING_INPUTS, ...sources].some((path) => inspection.isUnknown(path)))
        return unforeseen;
      try {
        return { config: await foresee(context, inspection, defaultName, replaced), complete: true };
      } catch (error) {
        if (!(error instanceof InputProblem)) throw error;
        if (error.path !== "storage" || !isPlanned(context, inspection.inputs.storage))
          inspection.refuse(error.path, error.message);
        return unforeseen;
      }
    },
    async review(context, review) {
      if (review.creating) for (const [key, raw] of Object.entries(review.before)) review.predict(key, raw);
      await definition.review?.(context, review);
    },
    async read(context, ledger) {
      const slot = slotOf(ledger.id);
      // A shared list may predate what was just written over SSH, or by a task whose reply was lost.
      const found = await findFile(context.pve, slot, ledger.memo.size === undefined);
      if (!found) return undefined;
      const size = (found.content ? undefined : ledger.live.size) ?? String(found.size);
      const { name: filename, ...address } = slot;
      const live = { ...address, filename, size, ...(await definition.inspect?.(context, slot, ledger)) };
      return { ...live, revision: revisionOf({ ...ledger, live }) };
    },
    async create(context, job) {
      await fill(context, job, await destination(context, job.inputs, job.defaultName), job.inputs.overwrite === true);
    },
    async update(context, job) {
      if (!(await definition.isStale(job))) return;
      const { node, storage, content, name } = slotOf(job.ledger.id);
      const inputs = { ...job.inputs, node, storage, content, name };
      await fill(context, job, await destination(context, inputs), true);
    },
    uses: (_, id) => (id === undefined ? [] : [`file ${addressOf(id).volid}`]),
    async delete({ pve, run }, { ledger }) {
      const address = addressOf(ledger.id);
      // On a shared storage, another resource may know the same file through another node.
      const isHeld = run.usersOf(`file ${address.volid}`).length > 0;
      if (isHeld && (await listStorages(pve)).some(({ storage, shared }) => storage === address.storage && shared))
        return;
      await deleteVolume(pve, address);
    },
  };
  return kind;
}
