/** `snapshot`, and the reading of a cluster and of the file, which `simulate` and `rehearse` share. */
import { withoutSecrets } from "../../../simulator/copy";
import { defineCommand, UserError } from "../command";
import { forceOption, writeFiles } from "../files";
import { stackOption, stackSettings } from "../stack-settings";
import { snapshotText } from "./file";
import { copyCluster, describeCopy } from "./read";

export const command = defineCommand({
  description:
    "Reads the cluster and saves its nodes, storages, networks, guests and settings for `simulate --from` and\n" +
    "`rehearse --from`. It only reads, and masks secrets. In a project's folder it uses the stack's configuration.",
  positionals: ["[FILE]"],
  options: {
    out: {
      type: "string",
      short: "o",
      placeholder: "FILE",
      description: "Where to write the file (default: cluster.json)",
    },
    stack: stackOption,
    force: forceOption,
  },
  examples: ["pulumi-proxmox snapshot", "pulumi-proxmox snapshot --stack prod --out prod.json --force"],

  async run({ options, positionals, json, terminal }) {
    const file = options.out ?? positionals[0] ?? "cluster.json";
    const { settings, problems, source } = await stackSettings(terminal.env, { stack: options.stack });
    if (problems.length > 0)
      throw new UserError(`Cannot connect with the settings of ${source}.\n${problems.join("\n")}`);
    const copy = withoutSecrets(await copyCluster(settings, terminal));
    await writeFiles(terminal, [{ path: file, content: snapshotText(copy) }], { force: options.force });

    if (json) terminal.printJson({ file, format: copy.format, gaps: copy.gaps });
    for (const gap of copy.gaps) terminal.warn(`Not copied: ${gap}`);
    terminal.note(`Wrote ${describeCopy(copy)} to ${file}. Next: pulumi-proxmox simulate --from ${file}`);
  },
});
