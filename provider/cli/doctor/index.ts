/* `pulumi-proxmox doctor`: checks the connection, the login's privileges and the storages. It only reads. */
import { defineCommand, exitCodes } from "../command";
import { stackSettings } from "../stack-settings";
import type { Style, Terminal } from "../terminal";
import { examine, type Result } from "./examination";
import type { Status } from "./finding";

const COLOURS: Record<Status, Style> = { ok: "green", warning: "yellow", problem: "red" };
const STATUS_WIDTH = 9;
const CHECK_WIDTH = 13;

function show(terminal: Terminal, { status, check, message, fix }: Result): void {
  terminal.print(terminal.paint(COLOURS[status], status.padEnd(STATUS_WIDTH)) + check.padEnd(CHECK_WIDTH) + message);
  if (fix) terminal.print(fix.replace(/^/gm, " ".repeat(STATUS_WIDTH + CHECK_WIDTH)));
}

function summary(results: readonly Result[]): string {
  const counts = (["problem", "warning"] as const).flatMap((status) => {
    const count = results.filter((result) => result.status === status).length;
    return count === 0 ? [] : [`${count} ${status}${count === 1 ? "" : "s"}`];
  });
  const unfinished = results.some(({ check }) => check === "version")
    ? ""
    : " The other checks need a login: run this again once it is fixed.";
  return counts.length === 0 ? "All is well." : `${counts.join(" and ")}.${unfinished}`;
}

export const command = defineCommand({
  description:
    "Checks the endpoint, certificate, login, version, quorum, privileges and storages, and prints the fix for each " +
    "problem. It only reads. It takes the PROXMOX_VE_* variables and, in a project's folder, the stack's " +
    "configuration. The exit code is 1 if there is a problem; warnings do not count.",
  options: {
    stack: {
      type: "string",
      short: "s",
      placeholder: "NAME",
      description: "The stack whose configuration to check (default: the selected one)",
    },
    cwd: {
      type: "string",
      short: "C",
      placeholder: "DIR",
      description: "The project's folder (default: the current one)",
    },
  },
  examples: ["pulumi-proxmox doctor", "pulumi-proxmox doctor --stack prod --json"],

  async run({ options, json, terminal }) {
    const settings = await stackSettings(terminal.env, { folder: options.cwd, stack: options.stack });
    const operation = {
      signal: new AbortController().signal,
      status: (text: string) => terminal.note(text),
      warn: (text: string) => terminal.warn(text),
    };
    const results: Result[] = [];
    for await (const result of examine(settings, operation)) {
      results.push(result);
      if (!json) show(terminal, result);
    }
    const healthy = results.every(({ status }) => status !== "problem");
    if (json) terminal.printJson({ healthy, results });
    else terminal.print(`\n${summary(results)}`);
    return healthy ? exitCodes.success : exitCodes.failure;
  },
});
