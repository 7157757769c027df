import { commonOptions } from "./arguments";
import type { Command, Option, Registry } from "./command";

export const program = "pulumi-proxmox";

export function overview(commands: Registry): string {
  return [
    "Tools for the Pulumi provider for Proxmox VE.",
    `Usage: ${program} COMMAND [options]`,
    `Commands:\n${columns(Object.entries(commands).map(([name, { summary }]) => [name, summary]))}`,
    `Options:\n${columns([
      ["-h, --help", "Show this help, or a command's"],
      ["-v, --version", "Show the version"],
    ])}`,
    "Exit codes: 0 success, 1 failure, 2 wrong usage, 130 interrupted.",
  ].join("\n\n");
}

export function commandHelp(name: string, summary: string, command: Command): string {
  const options = Object.entries({ ...command.options, ...commonOptions });
  return [
    `${summary}.`,
    `Usage: ${[program, name, "[options]", ...(command.positionals ?? [])].join(" ")}`,
    command.description,
    `Options:\n${columns(options.map(([long, option]) => [spelling(long, option), option.description]))}`,
    command.examples && `Examples:\n${command.examples.map((example) => `  ${example}`).join("\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function spelling(long: string, option: Option): string {
  const short = option.short ? `-${option.short}, ` : "    ";
  return `${short}--${long}${option.type === "boolean" ? "" : ` ${option.placeholder}`}`;
}

function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}
