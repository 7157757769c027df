import { type Values, exactText, field, int, output, setting } from "../../fields";
import type { Context, Job, ResourceKind } from "../../lifecycle";
import { vmId } from "../common";
import { guestAsOwner } from "../guest";
import { digestOf } from "./content";
import { commandFields, script, triggers } from "./fields";
import { failureOf, runCommand, withShell } from "./shell";
import { findTarget, reachProblem, runningTarget } from "./target";

const printed = { absent: "", reveals: ["run", "interpreter", "environment", "stdin"] };

const fields = {
  vmId: field("@vmid", vmId, "The VM or container. It must be running.", { required: true, effect: "replace" }),
  run: setting(script, "The script. It runs as root, or as the agent's account.", { required: true }),
  onDelete: setting(script, "A script to run when this resource is deleted, if the guest still runs."),
  ...commandFields,
  stdin: setting(exactText, "What the script reads from its standard input."),
  triggers,
  stdout: output("stdout", exactText, "What it printed, or the last 1M of that. Secret if an input is.", printed),
  stderr: output("stderr", exactText, "The same for its standard error.", printed),
  exitCode: output("exitCode", int(), "Its exit code. Any but 0 fails the update.", { always: true }),
};
type CommandFields = typeof fields;

/** The inputs whose change runs it again. */
const DECIDING = ["run", "interpreter", "environment", "stdin", "triggers"] as const;
const fingerprint = (inputs: Values<CommandFields>): string => digestOf(DECIDING.map((name) => inputs[name]));

async function run(context: Context, { inputs, ledger }: Job<CommandFields>): Promise<void> {
  const { memo } = ledger;
  const target = await runningTarget(context, inputs.vmId);
  // State keeps the output twice. This keeps the hidden copy secret, as a program may mark the visible one so.
  ledger.secret = [...new Set([...ledger.secret, "stdin"])];
  delete memo.ran;
  const occasion = digestOf([context.urn, memo.runs, inputs.triggers]);
  const outcome = await withShell(context, target, async (shell) => {
    const ended = await runCommand(shell, "the command", inputs, occasion);
    if (ended.exitCode !== 0) throw failureOf("The command", shell.label, ended);
    return ended;
  });
  Object.assign(memo, { ran: fingerprint(inputs), runs: String(Number(memo.runs ?? 0) + 1) });
  ledger.id ||= `${inputs.vmId}/${context.urn?.split("::").at(-1)}`;
  ledger.live = { "@vmid": String(inputs.vmId), ...outcome, exitCode: String(outcome.exitCode) };
}

const kind: ResourceKind<CommandFields> = {
  token: "guest:Command",
  description:
    "A script that runs inside a VM, through its agent, or a container, through the provider's `ssh`. " +
    "It runs at create, and again when an input other than `onDelete` and `timeout` changes.",
  example: `const kernel = new proxmox.guest.Command("kernel", { vmId: 100, run: "uname -r" });
export const release = kernel.stdout;`,
  importId: "",
  owner: guestAsOwner,
  fields,
  checkId() {
    throw new Error("A guest.Command cannot be imported, as PVE keeps no record of it. Declare it, and it runs.");
  },
  // Its successor's work must not be undone.
  collides: ({ isStated }) => isStated("onDelete"),
  origin: () => Promise.resolve({ config: {}, complete: true }),
  async review(context, { inputs, ledger, isUnknown, markUnknown, refuse }) {
    if (!DECIDING.some((name) => isUnknown(name)) && ledger.memo.ran === fingerprint(inputs)) return;
    for (const name of ["stdout", "stderr", "exitCode"]) markUnknown(name);
    const problem = await reachProblem(context, inputs.vmId);
    if (problem) refuse("vmId", problem);
  },
  create: run,
  read: async (context, { id, live }) => (await findTarget(context, parseInt(id))) && live,
  async update(context, job) {
    if (job.ledger.memo.ran !== fingerprint(job.inputs)) await run(context, job);
  },
  async delete(context, { inputs, ledger }) {
    const { onDelete, stdin, ...manner } = inputs;
    const target = onDelete === undefined ? undefined : await findTarget(context, parseInt(ledger.id));
    if (onDelete === undefined || !target) return;
    if (!target.isRunning) return context.pve.warn(`onDelete was not run, as guest ${target.vmid} is not running.`);
    await withShell(context, target, async (shell) => {
      const ended = await runCommand(shell, "onDelete", { ...manner, run: onDelete }, digestOf([context.urn]));
      if (ended.exitCode !== 0) throw failureOf("onDelete", shell.label, ended);
    });
  },
};

export const command: ResourceKind = kind;
