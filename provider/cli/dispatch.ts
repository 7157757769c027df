import { version } from "../version";
import { didYouMean, parseArguments } from "./arguments";
import { exitCodes, type Invocation, type Options, type Registry, UsageError } from "./command";
import { commandHelp, overview, program } from "./help";
import type { Terminal } from "./terminal";

/** Runs one command line and resolves to its exit code. Never rejects. */
export async function runCommandLine(commands: Registry, args: string[], terminal: Terminal): Promise<number> {
  try {
    return await dispatch(commands, args, terminal);
  } catch (error) {
    if (args.includes("--json")) terminal.printJson({ error: error instanceof Error ? error.message : String(error) });
    terminal.fail(describeFailure(error));
    if (!(error instanceof UsageError)) return exitCodes.failure;
    const [name = ""] = args;
    terminal.note(`Run "${program}${Object.hasOwn(commands, name) ? ` ${name}` : ""} --help" for usage.`);
    return exitCodes.usage;
  }
}

async function dispatch(commands: Registry, args: string[], terminal: Terminal): Promise<number> {
  const [name, ...rest] = args;
  if (name === undefined) {
    terminal.note(overview(commands));
    return exitCodes.usage;
  }
  if (name === "--json" && rest[0] && rest[0] !== name) return dispatch(commands, [...rest, name], terminal);
  if (["--version", "-v", "version"].includes(name)) {
    if (rest.includes("--json")) terminal.printJson({ version });
    else terminal.print(version);
    return exitCodes.success;
  }
  if (["--help", "-h", "help"].includes(name)) {
    if (rest[0] && !rest[0].startsWith("-")) return dispatch(commands, [rest[0], "--help"], terminal);
    terminal.print(overview(commands));
    return exitCodes.success;
  }

  const entry = Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (!entry) throw new UsageError(`Unknown command "${name}".${didYouMean(name, Object.keys(commands))}`);
  const { command } = await entry.load();
  if (rest.includes("--help") || rest.includes("-h")) {
    terminal.print(commandHelp(name, entry.summary, command));
    return exitCodes.success;
  }
  const { values, positionals } = parseArguments(command, rest);
  const options = values as Invocation<Options>["options"];
  return (await command.run({ options, positionals, json: values.json === true, terminal })) ?? exitCodes.success;
}

/** Only our own bugs get a stack trace. */
function describeFailure(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const isBug = error instanceof ReferenceError || (error instanceof TypeError && !("code" in error));
  return isBug ? `This is a bug in ${program} ${version}. Please report it.\n${error.stack}` : error.message;
}
