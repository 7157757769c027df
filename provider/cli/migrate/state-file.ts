import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { isTree } from "../../fields";
import { UserError } from "../command";
import type { ForeignState } from "./entry";
import { fromPulumi } from "./pulumi";
import { fromTerraformShow, fromTerraformState } from "./terraform";

const SOURCES = 'Give the output of "pulumi stack export" or of "terraform state pull".';

async function readText(path: string, name: string): Promise<string> {
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error: NodeJS.ErrnoException) => {
    const causes: Record<string, string> = { ENOENT: "does not exist", EISDIR: "is a folder, not a file" };
    throw new UserError(`${name} ${causes[error.code ?? ""] ?? `cannot be read: ${error.message}`}. ${SOURCES}`);
  });
  // Windows PowerShell redirects output as UTF-16. The decoder drops a byte order mark.
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  return new TextDecoder(encoding).decode(bytes);
}

function parse(text: string, name: string): unknown {
  if (text.trim() === "") throw new UserError(`${name} is empty. ${SOURCES}`);
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the file, which may hold secrets.
    const position = /position (\d+)/.exec(String(error))?.[1];
    const where = position ? ` (line ${text.slice(0, Number(position)).split("\n").length})` : "";
    throw new UserError(`${name} is not valid JSON${where}. ${SOURCES}`);
  }
}

/** Reads an exported Pulumi stack or a Terraform state. `-` is standard input. */
export async function readState(path: string): Promise<ForeignState> {
  const name = path === "-" ? "The input" : path;
  const parsed = parse(await readText(path, name), name);
  const file = isTree(parsed) ? parsed : {};
  if ("deployment" in file) return fromPulumi(file);
  if (file.version === 4 && "resources" in file) return fromTerraformState(file);
  if ("format_version" in file && !("planned_values" in file)) return fromTerraformShow(file);

  const lookalikes = {
    checkpoint: 'is a file of Pulumi\'s backend. Give the output of "pulumi stack export".',
    backend: 'only says where Terraform keeps the state. Give the output of "terraform state pull".',
    encrypted_data: 'is encrypted. Give the output of "tofu state pull".',
    modules: "is a state of Terraform 0.11 or older. Refresh it with a later Terraform first.",
    planned_values: `is a Terraform plan, not a state. ${SOURCES}`,
  };
  const [, cause = `is neither an exported Pulumi stack nor a Terraform state. ${SOURCES}`] =
    Object.entries(lookalikes).find(([key]) => key in file) ?? [];
  throw new UserError(`${name} ${cause}`);
}
