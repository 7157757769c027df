/**
 * `rehearse`: the real Pulumi engine on a throw-away state, with every proxmox provider served from this process and
 * connected to a simulated copy of its cluster.
 */
import { defineCommand, exitCodes } from "../command";
import { fromOption, readSnapshot } from "../snapshot/file";
import { stackOption } from "../stack-settings";
import { rehearse } from "./rehearsal";
import { printReport } from "./report";

export const command = defineCommand({
  description:
    "Runs `pulumi up` and then a preview against a simulated copy of the cluster, with a copy of the stack's state.\n" +
    "The cluster is only read, and other providers' resources are left alone. The program's own code still runs.\n" +
    "The exit code is 1 if the run failed or was incomplete, or if the second preview was not empty.",
  options: {
    stack: stackOption,
    destroy: { type: "boolean", description: "Rehearse `pulumi destroy` instead" },
    refresh: { type: "boolean", description: "Refresh first, as `pulumi up --refresh` does" },
    offline: { type: "string", multiple: true, placeholder: "NODE", description: "Rehearse with this node down" },
    from: fromOption,
  },
  examples: [
    "pulumi-proxmox rehearse",
    "pulumi-proxmox rehearse --stack prod --offline pve2",
    "pulumi-proxmox rehearse --from cluster.json --json",
  ],

  async run({ options, json, terminal }) {
    const snapshot = options.from === undefined ? undefined : await readSnapshot(options.from);
    const report = await rehearse({ ...options, snapshot }, terminal);
    if (!report) return exitCodes.interrupted;
    if (json) terminal.printJson(report);
    else printReport(terminal, report);
    return report.passed ? exitCodes.success : exitCodes.failure;
  },
});
