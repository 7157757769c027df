import { basename } from "node:path";
import { type ValueType, type Values, exactText, field, flag, json, oneOf, setting, text } from "../../../fields";
import type { Context, Difference, Inspection, Ledger } from "../../../lifecycle";
import { hasSshLogin } from "../../../ssh";
import { idOf, listContent } from "../content";
import { InputProblem, allPlaces, listStorages } from "../placement";
import { type Asset, assetPayload, isArchive } from "../transfer/assets";
import { type Payload, filePayload, statFile, textPayload, withScratchFolder } from "../transfer/payload";
import { CHOSEN, fileFields, fileKind, isEdited } from "./kind";
import { FILE_TYPES, type Naming, nameFile, unpacking } from "./naming";
import { snippetHash, sshForSnippets, upload } from "./upload";

/** The engine leaves only the hash of an asset in what it gives us to compare. */
const asset: ValueType<Asset> = {
  ...json<Asset>({ kind: "asset" }),
  canonical: (raw) => (JSON.parse(raw) as Asset).hash ?? raw,
};

const fields = {
  path: setting(text, "A file on the machine that runs Pulumi. A relative path starts at the program's folder.", {
    acts: true,
  }),
  source: setting(asset, "A Pulumi asset, or an archive. A folder or an `AssetArchive` is packed with tar.", {
    acts: true,
  }),
  text: setting(exactText, "The file's content itself.", { acts: true }),
  content: field(
    "content",
    oneOf(...FILE_TYPES),
    "What the file is for. If omitted, the names' endings tell; anything unknown is a snippet.",
    CHOSEN,
  ),
  compression: setting(
    oneOf("gz", "xz", "zst", "bz2", "none"),
    "How the source is compressed; it is stored unpacked. If omitted, its ending tells, and container templates stay packed.",
  ),
  executable: setting(flag, "Make a snippet executable, as a hook script must be.", { absent: false }),
  ...fileFields,
};
type Inputs = Values<typeof fields>;
const SOURCES = ["path", "source", "text"] as const;

function sourceName({ path, source }: Inputs): string {
  const name = basename(path ?? source?.path ?? source?.uri?.replace(/[?#].*/s, "") ?? "");
  return source && isArchive(source) && !/\.(tar|tar\.gz|tgz|zip|jar)$/.test(name) ? "archive.tar.gz" : name;
}

const naming = (inputs: Inputs, pulumiName: string): Naming =>
  nameFile(inputs, pulumiName, sourceName(inputs), "snippets");

/** Equal for equal content, wherever it comes from. Undefined for an imported file that has no source. */
async function fingerprint({ path, source, text }: Inputs): Promise<string | undefined> {
  if (path !== undefined) return (await filePayload(path)).sha256;
  return text === undefined ? source?.hash : textPayload(text).sha256;
}

const manner = ({ compression, executable = false }: Inputs): string => `${compression ?? "auto"} ${executable}`;

async function isStale(inputs: Inputs, ledger: Readonly<Ledger>): Promise<boolean> {
  if (SOURCES.every((source) => inputs[source] === undefined)) return false;
  return (
    (await fingerprint(inputs)) !== ledger.memo.source || manner(inputs) !== ledger.memo.manner || isEdited(ledger)
  );
}

/** A source of another kind needs another default name or content type. */
function outgrowsName(inputs: Inputs, oldInputs: Inputs, { live }: Readonly<Ledger>): boolean {
  const [now, before] = [inputs, oldInputs].map(
    (values) => /(\.tar)?\.\w+$/.exec(unpacking(values, sourceName(values)).unpacked)?.[0],
  );
  if (inputs.name !== undefined || live.content === "snippets" || !now || !before) return false;
  return now !== before && !live.filename?.endsWith(now);
}

async function differences(
  { inputs }: Inspection<typeof fields>,
  ledger: Readonly<Ledger>,
  oldInputs: Inputs,
): Promise<Difference[]> {
  const path = SOURCES.find((source) => inputs[source] !== undefined);
  // The review explains a file that cannot be read.
  const stale = await isStale(inputs, ledger).catch(() => true);
  return path && stale ? [{ path, replace: outgrowsName(inputs, oldInputs, ledger) }] : [];
}

function payloadOf(
  { pve }: Context,
  { path, source, text = "" }: Inputs,
  name: string,
  scratch: string,
): Payload | Promise<Payload> {
  if (path === undefined) return source ? assetPayload(pve, source, name, scratch) : textPayload(text);
  pve.status(`reading ${path}`);
  return filePayload(path, pve.signal);
}

export const file = fileKind("storage:File", {
  description:
    "A file that is uploaded from the machine that runs Pulumi: an ISO, a container template, a disk image or a snippet. " +
    "It is uploaded again when its content changes. Snippets need the provider's `ssh`.",
  example: 'new proxmox.storage.File("installer", { node: "pve1", storage: "local", path: "build/installer.iso" });',
  importId: "pve1/local:iso/installer.iso",
  fields,
  sources: SOURCES,
  differences,
  isStale: ({ inputs, ledger }) => isStale(inputs, ledger),
  naming(context, inputs, pulumiName) {
    const named = naming(inputs, pulumiName);
    if (named.content === "snippets") sshForSnippets(context);
    else if (inputs.executable) throw new InputProblem("executable", "is for snippets only. Leave it out.");
    return named;
  },
  async review(context, { inputs, ledger, creating, refuse, isUnknown, markUnknown, disrupt }) {
    if (
      inputs.path !== undefined &&
      !(await statFile(inputs.path).catch((error: Error) => refuse("path", `is unusable. ${error.message}`)))
    )
      return;
    if (creating || !(SOURCES.some(isUnknown) || (await isStale(inputs, ledger)))) return;
    markUnknown("size");
    markUnknown("revision");
    if (ledger.live.content === "snippets") sshForSnippets(context);
    if (isEdited(ledger))
      disrupt("edited", [], `${ledger.live.volid} was changed on the node, and the upload overwrites that change.`);
  },
  transfer: (context, { inputs, ledger }, to) =>
    withScratchFolder(async (scratch) => {
      const payload = await payloadOf(context, inputs, to.names[0] ?? "", scratch);
      const { sha256, ...slot } = await upload(context, payload, { ...to, executable: inputs.executable }, scratch);
      Object.assign(ledger.memo, { source: inputs.source?.hash ?? payload.sha256, manner: manner(inputs), sha256 });
      return { ...slot, contentId: sha256 };
    }),
  // Snippets are the files that people edit, and small enough to read back.
  async inspect(context, { node, storage: name, content, name: filename }, { memo }): Promise<Record<string, string>> {
    if (content !== "snippets" || !memo.sha256 || !hasSshLogin(context.settings.ssh)) return {};
    const storage = (await listStorages(context.pve)).find((entry) => entry.storage === name);
    return storage ? { sha256: await snippetHash(context, { node, storage }, filename) } : {};
  },
  async list({ pve }) {
    const lists = (await allPlaces(pve, FILE_TYPES)).map(async (place) =>
      (await listContent(pve, place))
        .filter(({ content }) => FILE_TYPES.some((type) => type === content))
        .map(({ volid }) => ({ id: idOf({ node: place.node, volid }), name: basename(volid) })),
    );
    return (await Promise.all(lists)).flat();
  },
});
