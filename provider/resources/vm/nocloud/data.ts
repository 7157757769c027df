import { isTree } from "../../../fields";
import { parseMapping, YamlSyntaxError, type EditableYaml } from "./yaml-text";

export const dataFields = ["userData", "vendorData", "networkData", "metaData"] as const;
export type DataField = (typeof dataFields)[number];
export type InlineData = Partial<Record<DataField, string>> & { userDataFormat?: "raw" | "cloudConfig" };

export type ParsedData =
  | { format: "yaml"; yaml: EditableYaml }
  /** What cloud-init runs or expands itself: a script, a template, a list of URLs. */
  | { format: "opaque" | "mime"; text: string };

export const cloudConfigHeader = "#cloud-config\n";

const opaqueStart = /^(#!|#include|#part-handler|#cloud-boothook|#cloud-config-(archive|jsonp)|## *template: *jinja)/i;
const mimeStart = /^(content-type: *multipart\/|mime-version:)/i;

/** Says what is wrong with the text of one field, if anything. */
export async function dataProblem(field: DataField, text: string, isRaw = false): Promise<string | undefined> {
  const undecoded = /[\0\uFFFD]/.exec(text);
  if (undecoded) {
    const line = text.slice(0, undecoded.index).split("\n").length;
    return `has bytes in line ${line} that are no text. Save its file as UTF-8, neither UTF-16 nor compressed.`;
  }
  try {
    if (field === "networkData") checkNetworkVersion(await parseYaml(text));
    else if (field === "metaData") await parseYaml(text);
    else if (!isRaw) checkCommands(await parsePayload(text));
    return undefined;
  } catch (error) {
    if (error instanceof YamlSyntaxError) return error.message;
    throw error;
  }
}

/** Reads user data or vendor data. */
export async function parsePayload(raw: string): Promise<ParsedData> {
  const start = normalised(raw).trimStart();
  if (opaqueStart.test(start)) return { format: "opaque", text: start };
  if (mimeStart.test(start)) return { format: "mime", text: start };
  const hint = start.startsWith("#cloud-config")
    ? ""
    : ' A script must start with a #! line, and other data needs userDataFormat: "raw".';
  return { format: "yaml", yaml: await parseYaml(raw, hint) };
}

export function parseYaml(raw: string, hint = ""): Promise<EditableYaml> {
  return parseMapping(normalised(raw)).catch((error: unknown) => {
    if (!(error instanceof YamlSyntaxError)) throw error;
    throw new YamlSyntaxError(`is not valid YAML for cloud-init: ${error.message}.${hint}`);
  });
}

/** A byte-order mark hides the first line from cloud-init, and a carriage return breaks a script's #! line. */
function normalised(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

/** Text for a user-data or vendor-data file: cloud-init ignores YAML that lacks the header. */
export function payload(data: ParsedData): string {
  if (data.format !== "yaml") return data.text;
  const text = data.yaml.toString();
  return text.startsWith(cloudConfigHeader) ? text : cloudConfigHeader + text;
}

function checkNetworkVersion({ values }: EditableYaml): void {
  const { version, config } = (values.network ?? values) as { version?: unknown; config?: unknown };
  if (version === "1" || version === "2" || config === "disabled") return;
  throw new YamlSyntaxError("needs `version: 1` or `version: 2`, or cloud-init ignores it.");
}

/** `- echo a: b` is a mapping, and one of those makes cloud-init skip the whole list. */
function checkCommands(data: ParsedData): void {
  for (const key of ["bootcmd", "runcmd"]) {
    const commands = data.format === "yaml" ? [data.yaml.values[key]].flat() : [];
    const index = commands.findIndex((command) => isTree(command));
    if (index >= 0)
      throw new YamlSyntaxError(
        `has ": " in command ${index + 1} of ${key}, which makes it a mapping. Quote that command.`,
      );
  }
}
