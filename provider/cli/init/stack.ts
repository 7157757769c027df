import { spawn } from "node:child_process";
import type { Terminal } from "../terminal";

interface Outcome {
  succeeded: boolean;
  errors: string;
}

function pulumi(terminal: Terminal, cwd: string, args: string[], input?: string, env = {}): Promise<Outcome> {
  // Pulumi may have questions of its own, about its backend and a passphrase.
  const attended = terminal.interactive && input === undefined;
  const child = spawn("pulumi", attended ? args : [...args, "--non-interactive"], {
    cwd,
    env: { ...terminal.env, ...env },
    stdio: attended ? ["inherit", process.stderr, "inherit"] : ["pipe", "ignore", "pipe"],
  });
  let errors = "";
  child.stderr?.on("data", (chunk) => (errors += String(chunk)));
  child.stdin?.on("error", () => undefined).end(input);
  return new Promise((resolve) => {
    child.once("error", () => resolve({ succeeded: false, errors: "The pulumi command is not installed." }));
    child.once("close", (code) => resolve({ succeeded: code === 0, errors }));
  });
}

/** Only Pulumi can encrypt for a stack. The token goes to it on standard input, where no process list shows it. */
async function storeToken(terminal: Terminal, folder: string, stack: string, token: string): Promise<Outcome> {
  const set = ["config", "set", "--stack", stack, "--secret", "proxmox:apiToken"];
  const outcome = await pulumi(terminal, folder, set, token);
  if (outcome.succeeded || !terminal.interactive || !outcome.errors.includes("PULUMI_CONFIG_PASSPHRASE"))
    return outcome;
  const passphrase = await terminal.ask(`Passphrase of the stack ${stack}, to encrypt the token:`, { secret: true });
  return pulumi(terminal, folder, set, token, { PULUMI_CONFIG_PASSPHRASE: passphrase });
}

/** Selects the stack, which is made if need be, and stores the token if there is one. */
export async function setUpStack(
  terminal: Terminal,
  folder: string,
  stack: string,
  token: string | undefined,
): Promise<{ selected: boolean; tokenStored: boolean }> {
  const selection = await pulumi(terminal, folder, ["stack", "select", "--create", stack]);
  const selected = selection.succeeded;
  const { succeeded, errors } =
    selected && token !== undefined ? await storeToken(terminal, folder, stack, token) : selection;
  const cause = errors.replace(/^error: /, "").trim();
  if (token === undefined)
    terminal.note(selected ? `Selected the stack ${stack}.` : `No stack is selected yet. ${cause}`);
  else if (succeeded) terminal.note(`Stored the token, encrypted, in the stack ${stack}.`);
  else terminal.fail(`The project is set up, but the token is not stored. ${cause}`);
  return { selected, tokenStored: token !== undefined && succeeded };
}
