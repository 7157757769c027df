import { type ClusterCopy, parseCopy } from "../../../simulator/copy";
import { UserError } from "../command";
import { readIfExists } from "../files";

export const fromOption = {
  type: "string",
  placeholder: "FILE",
  description: "Start from the copy of a cluster that `snapshot` saved",
} as const;

/** One reply a line, so that a diff of two snapshots can be read. */
export function snapshotText({ replies, ...head }: ClusterCopy): string {
  const lines = Object.entries(replies).map(
    ([path, data]) => `    ${JSON.stringify(path)}: ${JSON.stringify(data ?? null)}`,
  );
  return `${JSON.stringify(head, undefined, 2).slice(0, -2)},\n  "replies": {\n${lines.join(",\n")}\n  }\n}\n`;
}

export async function readSnapshot(path: string): Promise<ClusterCopy> {
  const text = await readIfExists(path);
  if (text === undefined) throw new UserError(`There is no file ${path}. Make it with \`pulumi-proxmox snapshot\`.`);
  try {
    return parseCopy(JSON.parse(text.trim()));
  } catch (error) {
    const notJson = "is not JSON, or was cut short. Make it again with `pulumi-proxmox snapshot`.";
    throw new UserError(`${path} ${error instanceof SyntaxError ? notJson : (error as Error).message}`);
  }
}
