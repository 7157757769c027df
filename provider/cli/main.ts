import { commands } from "./commands";
import { runCommandLine } from "./dispatch";
import { processTerminal } from "./terminal";

// A reader that leaves early, as `head` does, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

void runCommandLine(commands, process.argv.slice(2), processTerminal()).then((exitCode) => {
  process.exitCode = exitCode;
});
