import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { type Config, type Values, field, flag, output, setting, text, toConfig } from "../../fields";
import { type Context, type Job, type Ledger, type ResourceKind, owe } from "../../lifecycle";
import { UNCONFIRMED } from "../../lifecycle/ledger";
import { WaitTimeoutError } from "../../pve";
import { vmId } from "../common";
import { guestAsOwner } from "../guest";
import { contentHash, contentProblem, digestOf, putContent } from "./content";
import { MODE, OWNER, contentFields, fileMode, fileOwner, guestPath, triggers } from "./fields";
import { type FileFacts, type Shell, inspectFile, readFile, removeFile, withShell, writeFile } from "./shell";
import { findTarget, reachProblem, runningTarget } from "./target";

const OWNER_IDS = "@ownerIds";
const chosen = { keep: true, generated: true, imported: true } as const;

/** A user alone says nothing of the group, and each may be a name or a number. */
function isOwner(live: string, wanted: string, config: Config): boolean {
  const spellings = [live, config[OWNER_IDS] ?? ""].map((owner) => owner.split(":"));
  return wanted.split(":").every((part, index) => spellings.some((parts) => parts[index] === part));
}

const fields = {
  vmId: field("@vmid", vmId, "The VM or container. It must be running.", { required: true, effect: "replace" }),
  path: field("@path", guestPath, "Where the file is. Missing folders are made.", {
    required: true,
    effect: "replace",
  }),
  ...contentFields,
  mode: field("@mode", fileMode, MODE, chosen),
  owner: field("@owner", fileOwner, OWNER, { ...chosen, satisfiedBy: isOwner }),
  overwrite: setting(flag, "Take the place of a file that the stack did not make. Deleting the resource deletes it.", {
    absent: false,
  }),
  triggers,
  sha256: output("sha256", text, "The hash of its content.", { always: true, reveals: ["text", "source"] }),
};
type FileFields = typeof fields;

const ID = /^([1-9]\d{2,8}):((?:\/|[a-z]:).+)$/i;

function keyOf(id: string): { vmid: number; path: string } {
  const [, vmid, path = ""] = ID.exec(id) ?? [];
  return { vmid: Number(vmid), path };
}

function configOf(id: string, facts?: FileFacts): Config {
  const { vmid, path } = keyOf(id);
  const { sha256, mode, owner, ownerIds } = facts ?? {};
  return toConfig({ "@vmid": vmid, "@path": path, sha256, "@mode": mode, "@owner": owner, [OWNER_IDS]: ownerIds });
}

const isStale = (inputs: Values<FileFields>, { live }: Readonly<Ledger>): boolean =>
  (contentHash(inputs) ?? live.sha256) !== live.sha256;

/** An imported file may have no content in the program. */
async function rewrite(shell: Shell, { path, mode, owner }: Job<FileFields>["inputs"]): Promise<FileFacts> {
  const bytes = await readFile(shell, path);
  if (!bytes) throw new Error(`${path} is gone from ${shell.label}. Give text or source to make it again.`);
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  return writeFile(shell, {
    path,
    mode,
    owner,
    content: { size: bytes.length, sha256, open: () => Readable.from([bytes]) },
  });
}

async function write(context: Context, { inputs, ledger }: Job<FileFields>): Promise<void> {
  const { path, mode, owner } = inputs;
  const id = `${inputs.vmId}:${path}`;
  await withShell(context, await runningTarget(context, inputs.vmId), async (shell) => {
    if (!ledger.id && !inputs.overwrite && (await inspectFile(shell, path))) {
      throw new Error(
        `${path} already exists in ${shell.label}. Set overwrite: true to replace it, or the resource option import: "${id}".`,
      );
    }
    try {
      const hasContent = (inputs.text ?? inputs.source) !== undefined;
      const facts = await (hasContent ? putContent(shell, inputs, { path, mode, owner }) : rewrite(shell, inputs));
      Object.assign(ledger, { id, live: configOf(id, facts) });
      ledger.memo.triggers = digestOf([inputs.triggers]);
    } catch (error) {
      if (!ledger.id && (error instanceof WaitTimeoutError || context.pve.signal.aborted)) {
        Object.assign(ledger, { id, live: configOf(id, { sha256: "" }) });
        owe(ledger, UNCONFIRMED);
      }
      throw error;
    }
  });
}

const kind: ResourceKind<FileFields> = {
  token: "guest:File",
  description:
    "A file inside a VM, through its agent, or a container, through the provider's `ssh`. It is replaced in one step. " +
    "A refresh finds changes to it while the guest runs.",
  example: `new proxmox.guest.File("app-config", { vmId: 100, path: "/etc/app/config.ini", text: "port = 8080", mode: "0600" });`,
  importId: "100:/etc/app/config.ini",
  owner: guestAsOwner,
  fields,
  validate({ isStated, refuse }) {
    if (isStated("text") && isStated("source")) refuse("source", "cannot stand beside text. Give one of the two.");
  },
  checkId(_, id) {
    if (!ID.test(id)) throw new Error(`"${id}" is not the id of a guest's file. One looks like "${kind.importId}".`);
  },
  differences: ({ inputs }, ledger) => (isStale(inputs, ledger) ? [{ path: inputs.source ? "source" : "text" }] : []),
  collides: ({ inputs }, { id }) => {
    const { vmid, path } = keyOf(id);
    return (inputs.vmId ?? vmid) === vmid && (inputs.path ?? path) === path;
  },
  origin(_, { isStated, refuse }) {
    if (!isStated("text") && !isStated("source")) refuse([], "A new file needs text or source.");
    return Promise.resolve({ config: {}, complete: true });
  },
  async review(context, { inputs, isUnknown, refuse, predict, markUnknown }) {
    const hash = contentHash(inputs);
    if (hash) predict("sha256", hash);
    else if (isUnknown("text") || isUnknown("source")) markUnknown("sha256");
    const [unfit, unreachable] = [await contentProblem(inputs), await reachProblem(context, inputs.vmId)];
    if (unfit) refuse(inputs.source ? "source" : "text", unfit);
    if (unreachable) refuse("vmId", unreachable);
  },
  create: (context, job) =>
    context.pve.exclusive(`create ${job.inputs.vmId}:${job.inputs.path}`, () => write(context, job)),
  async read(context, { id, live }) {
    const { vmid, path } = keyOf(id);
    const target = await findTarget(context, vmid);
    if (!target) return undefined;
    const isKnown = live["@path"] !== undefined;
    if (!target.isRunning && isKnown) return live;
    try {
      const facts = await withShell(context, target, (shell) => inspectFile(shell, path), { waits: false });
      return facts && configOf(id, facts);
    } catch (error) {
      if (!isKnown || !(error instanceof WaitTimeoutError)) throw error;
      context.pve.warn(`Guest ${vmid} does not answer, so ${path} is taken to be as it was.`);
      return live;
    }
  },
  async update(context, job) {
    const { inputs, ledger } = job;
    const isTriggered = inputs.triggers !== undefined && ledger.memo.triggers !== digestOf([inputs.triggers]);
    if (isTriggered || isStale(inputs, ledger) || job.plan().changes.length > 0) await write(context, job);
  },
  async delete(context, { ledger }) {
    const { vmid, path } = keyOf(ledger.id);
    const target = await findTarget(context, vmid);
    if (target?.isRunning) await withShell(context, target, (shell) => removeFile(shell, path));
    else if (target) context.pve.warn(`${path} stays in guest ${vmid}, which is not running.`);
  },
};

export const file: ResourceKind = kind;
