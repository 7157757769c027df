import type { Compression } from "../transfer/decompress";
import { InputProblem } from "../placement";

export const FILE_TYPES = ["iso", "vztmpl", "import", "snippets"] as const;
export type FileType = (typeof FILE_TYPES)[number];

export interface NamingInputs {
  name?: string;
  content?: FileType;
  compression?: Compression | "lzo" | "none";
}

export interface Naming {
  content: FileType;
  /** One name, or a qcow2 and a raw one where only the data can tell. */
  names: string[];
  compression?: Compression | "lzo";
}

const EXTENSIONS: Record<FileType, RegExp> = {
  iso: /\.(iso|img)$/i,
  vztmpl: /\.tar(\.(gz|xz|zst|bz2))?$/i,
  import: /\.(qcow2|raw|vmdk|ova)$/,
  snippets: /\.\w+$/,
};
const SPELLED: Record<FileType, string> = {
  iso: ".iso or .img",
  vztmpl: ".tar, .tar.gz, .tar.xz, .tar.zst or .tar.bz2",
  import: ".qcow2, .raw, .vmdk or .ova",
  snippets: "anything",
};
const DISK_IMAGE = /\.img$/i;

/** What PVE would make of a file name. */
export const safeName = (name: string): string => name.replace(/[^\w.-]|^\./g, "_");

/** PVE files `.img` under ISOs, where no disk can be imported from it. */
function typeOf(name = ""): FileType | undefined {
  return DISK_IMAGE.test(name)
    ? "import"
    : FILE_TYPES.find((type) => type !== "snippets" && EXTENSIONS[type].test(name));
}

/** Container templates are used as they are, and so is a file whose name keeps the suffix. */
export function unpacking(
  { name, content, compression }: NamingInputs,
  source: string,
): { compression?: Naming["compression"]; unpacked: string } {
  const full = source.replace(/\.tgz$/i, ".tar.gz").replace(/\.zstd$/i, ".zst");
  const [, stem = full, suffix] = /^(.*)\.(gz|xz|zst|bz2|lzo)$/i.exec(full) ?? [];
  const isKept = content === "snippets" || EXTENSIONS.vztmpl.test(full) || name?.endsWith(`.${suffix}`);
  const found = compression ?? (isKept ? undefined : (suffix?.toLowerCase() as Naming["compression"]));
  return found && found !== "none" ? { compression: found, unpacked: stem } : { unpacked: full };
}

function defaultNames(content: FileType, pulumiName: string, source: string): string[] {
  if (EXTENSIONS[content].test(pulumiName)) return [pulumiName];
  const stem = pulumiName.replace(DISK_IMAGE, "");
  const extension =
    EXTENSIONS[content].exec(source)?.[0] ??
    { iso: ".iso", snippets: "", import: undefined, vztmpl: undefined }[content];
  if (extension !== undefined) return [stem + extension];
  if (content === "import") return [`${stem}.qcow2`, `${stem}.raw`];
  throw new InputProblem(
    "name",
    `is required, as the source does not tell how the template is packed. End it in ${SPELLED.vztmpl}.`,
  );
}

/** Works out what the program leaves unsaid from the names of the resource and of its source. */
export function nameFile(inputs: NamingInputs, pulumiName: string, source: string, fallback?: FileType): Naming {
  const { name } = inputs;
  const { compression, unpacked } = unpacking(inputs, source);
  const content =
    inputs.content ?? typeOf(name ?? pulumiName) ?? typeOf(unpacked) ?? (compression ? "import" : fallback);
  if (!content)
    throw new InputProblem("content", 'is required, as the names do not tell it. Use "iso", "vztmpl" or "import".');
  if (compression === "lzo" && content !== "iso")
    throw new InputProblem(
      "compression",
      'is "lzo", which only PVE can unpack, and only for ISOs. Use an image packed with gz, xz, zst or bz2.',
    );
  if (name === undefined) return { content, compression, names: defaultNames(content, pulumiName, unpacked) };
  if (content === "snippets" || EXTENSIONS[content].test(name)) return { content, compression, names: [name] };
  const advice = DISK_IMAGE.test(name)
    ? ' Omit it to have the right ending chosen, or set content: "iso" to keep it.'
    : "";
  throw new InputProblem("name", `must end in ${SPELLED[content]} for "${content}" content.${advice}`);
}

/** The name that fits the data. PVE would take a qcow2 file under a raw name, and the guest would not boot. */
export function nameFor({ content, names }: Naming, head: Buffer): string {
  const isQcow2 = head.toString("latin1", 0, 4) === "QFI\xfb";
  const misfit = isQcow2 ? /\.(raw|vmdk|ova)$/ : /\.qcow2$/;
  const name = names.find((candidate) => content !== "import" || !misfit.test(candidate));
  if (name) return name;
  throw new Error(
    `The image is ${isQcow2 ? "" : "not "}in qcow2 format, so it cannot be stored as ${names[0]}. Set a name that ends in ${isQcow2 ? ".qcow2" : ".raw"}.`,
  );
}
