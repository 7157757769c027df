import { createHash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import { parseDuration } from "../../../fields";
import type { Pve } from "../../../pve";
import { type Reply, inline } from "./protocol";
import type { Shell } from "./shell";

export interface Command {
  readonly run: string;
  readonly interpreter?: readonly string[];
  readonly environment?: Readonly<Record<string, string>>;
  readonly stdin?: string;
  readonly timeout?: string;
}

export interface Outcome {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export const DEFAULT_TIMEOUT = "30m";
const MOST_OUTPUT_BYTES = 1024 ** 2;
const SHOWN_LINES = 20;
const SLOW_LOOK_MS = 1000;
const LONGEST_REST_MS = 30_000;

/** The script goes to the interpreter as a file, so the flag that other tools need before its text is dropped. */
function interpreterOf(shell: Shell, { run, interpreter }: Command): readonly string[] {
  if (!interpreter) return !shell.isWindows && run.startsWith("#!") ? [] : shell.dialect.interpreter;
  const last = interpreter.at(-1) ?? "";
  if (/^-command$/i.test(last)) return [...interpreter.slice(0, -1), "-ExecutionPolicy", "Bypass", "-File"];
  if (!/^-[a-z]*c$/.test(last)) return interpreter;
  return [...interpreter.slice(0, -1), ...(last === "-c" ? [] : [last.slice(0, -1)])];
}

/** One stream of a status: its length, and its end. */
function streamOf({ data }: Reply, index: 0 | 1): { text: string; cut: number } {
  const end = data[2 * index + 1] ?? Buffer.alloc(0);
  return { text: String(end), cut: Math.max(Number(String(data[2 * index])) - end.length, 0) };
}

/** Whole lines only, as a part of a secret would not be recognised as one. */
function linesOf({ text, cut }: { text: string; cut: number }): string[] {
  const lines = stripVTControlCharacters(text).split(/[\r\n]+/);
  return lines
    .slice(cut > 0 ? 1 : 0)
    .map((line) => line.replace(/\p{Cc}/gu, " ").trimEnd())
    .filter(Boolean);
}

function outputEnd(...texts: string[]): string {
  const lines = texts.flatMap((text) =>
    linesOf({ text: text.slice(-8000), cut: text.length - 8000 }).slice(-SHOWN_LINES),
  );
  return lines.length > 0 ? `Its output ends:\n${lines.map((line) => `  ${line}`).join("\n")}` : "It printed nothing.";
}

export const failureOf = (what: string, label: string, { exitCode, stdout, stderr }: Outcome): Error =>
  new Error(`${what} exited with ${exitCode} in ${label}. ${outputEnd(stdout, stderr)}`);

/** Each look is a script in the guest. Where that is slow, looking without a rest would starve the command. */
async function spareSlowGuest({ clock, signal }: Pve, startedAt: number, askedAt: number): Promise<void> {
  const now = clock.now();
  if (now - askedAt > SLOW_LOOK_MS)
    await clock.sleep(Math.min(4 * (now - askedAt), (now - startedAt) / 5, LONGEST_REST_MS), signal);
}

/**
 * Runs a command to its end. `occasion` tells this run from others of the same command: while the guest still has a
 * run of that occasion, begun by a process that lost touch or was killed, it is awaited instead of started again.
 */
export async function runCommand(shell: Shell, what: string, command: Command, occasion: string): Promise<Outcome> {
  const { pve, label } = shell;
  const { stdin = "", environment = {}, timeout = DEFAULT_TIMEOUT } = command;
  // An editor on Windows may have saved the script.
  const run = shell.isWindows ? command.run : command.run.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  const words = interpreterOf(shell, { ...command, run })
    .map(inline)
    .join(" ");
  const variables = Object.entries(environment).map(([name, value]) => inline(`${name}=${value}`));
  const request = [run, stdin, words, variables.join(" ")];
  const job = createHash("sha256")
    .update(JSON.stringify([occasion, request]))
    .digest("hex")
    .slice(0, 24);
  const limit = String(MOST_OUTPUT_BYTES);

  shell.status(`running ${what} in ${label}`);
  let reply: Reply = await shell.askWithData("run", job, limit, ...request);
  const startedAt = pve.clock.now();
  const deadline = startedAt + parseDuration(timeout);
  let shown: (string | undefined)[] = [];
  const hasEnded = async (): Promise<true | undefined> => {
    const askedAt = pve.clock.now();
    if (reply.words[0] === "running") reply = await shell.ask("status", job, limit);
    if (reply.words[0] !== "running" || pve.clock.now() >= deadline) return true;
    const latest = ([0, 1] as const).map((index) => linesOf(streamOf(reply, index)).at(-1));
    const news = latest.find((line, index) => line !== shown[index]);
    // A row of dots tells nothing.
    if (news && /[\p{L}\p{N}]/u.test(news)) shell.status(`${what}: ${news}`);
    shown = latest;
    await spareSlowGuest(pve, startedAt, askedAt);
    return undefined;
  };
  await pve.poll(hasEnded, { what, timeoutMs: Infinity, quiet: true });
  await shell.clean(job);

  const [state, code] = reply.words;
  const [out, err] = [streamOf(reply, 0), streamOf(reply, 1)];
  if (state === "exited") {
    const marked = ({ text, cut }: typeof out): string => (cut > 0 ? `[${cut} earlier bytes were cut]\n${text}` : text);
    return { exitCode: Number(code), stdout: marked(out), stderr: marked(err) };
  }
  const fate =
    state === "running"
      ? `did not end within ${timeout} in ${label}, and was stopped. Raise its timeout.`
      : `was cut off in ${label}, as by a reboot, so its result is unknown. To reboot, end with "shutdown -r +1" or the like.`;
  throw new Error(`${what} ${fate} ${outputEnd(...[out, err].map((stream) => linesOf(stream).join("\n")))}`);
}
