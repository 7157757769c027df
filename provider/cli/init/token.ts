import { spawn } from "node:child_process";
import type { Terminal } from "../terminal";

interface Outcome {
  succeeded: boolean;
  errors: string;
}

/** Only Pulumi can encrypt for a stack. The token goes to it on standard input, where no process list shows it. */
export async function storeToken(terminal: Terminal, folder: string, stack: string, token: string): Promise<boolean> {
  const pulumi = (args: string[], input?: string, env: NodeJS.ProcessEnv = {}): Promise<Outcome> => {
    // Pulumi may have questions of its own, about its backend and a passphrase.
    const attended = terminal.interactive && input === undefined;
    const child = spawn("pulumi", attended ? args : [...args, "--non-interactive"], {
      cwd: folder,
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
  };

  const set = ["config", "set", "--stack", stack, "--secret", "proxmox:apiToken"];
  let outcome = await pulumi(["stack", "select", "--create", stack]);
  if (outcome.succeeded) outcome = await pulumi(set, token);
  if (!outcome.succeeded && terminal.interactive && outcome.errors.includes("PULUMI_CONFIG_PASSPHRASE")) {
    const passphrase = await terminal.ask(`Passphrase of the stack ${stack}, to encrypt the token:`, { secret: true });
    outcome = await pulumi(set, token, { PULUMI_CONFIG_PASSPHRASE: passphrase });
  }
  if (outcome.succeeded) terminal.note(`Stored the token, encrypted, in the stack ${stack}.`);
  else
    terminal.fail(
      `The project is set up, but the token is not stored. ${outcome.errors.replace(/^error: /, "").trim()}`,
    );
  return outcome.succeeded;
}
