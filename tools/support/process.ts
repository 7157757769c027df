import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { basename } from "node:path";

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Resolve even if the exit code is not zero. */
  mayFail?: boolean;
  /** Called with each piece of output, from either stream. */
  onOutput?: (text: string) => void;
  onStart?: (child: ChildProcess) => void;
}

export interface Finished {
  exitCode: number;
  stdout: string;
  /** Both streams, as a terminal would have shown them. */
  output: string;
}

export function run(command: string, args: string[], options: RunOptions = {}): Promise<Finished> {
  const child = spawn(command, args, { cwd: options.cwd, env: options.env, stdio: ["ignore", "pipe", "pipe"] });
  let stdout = "";
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      if (stream === child.stdout) stdout += text;
      output += text;
      options.onOutput?.(text);
    });
  }
  options.onStart?.(child);
  return new Promise((resolve, reject) => {
    child.once("error", (error) => reject(new Error(`Cannot start ${command}. Is it installed? (${error.message})`)));
    child.once("close", (code, signal) => {
      if (code === 0 || options.mayFail) resolve({ exitCode: code ?? 1, stdout, output });
      else reject(new Error(`${[basename(command), ...args].join(" ")} ended with ${code ?? signal}:\n${output}`));
    });
  });
}

/** The live processes below one, parents first. */
export function descendantsOf(root: number): { pid: number; command: string }[] {
  const table = execFileSync("ps", ["-Aww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args="], {
    encoding: "utf8",
  });
  const processes = [...table.matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.*)$/gm)].map(([, pid, parent, command = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
  const tree = [{ pid: root, command: "" }];
  for (const member of tree)
    tree.push(...processes.filter(({ pid, parent }) => parent === member.pid && pid !== parent));
  return tree.slice(1);
}

/** Kills a child and all that it started. A process group would not do: Pulumi gives each plugin its own. */
export function killTree(child: ChildProcess): void {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  for (const pid of [child.pid, ...descendantsOf(child.pid).map(({ pid }) => pid)]) signalProcess(pid, "SIGKILL");
}

/** Returns whether the process exists. Signal 0 only asks. */
export function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
