import type { Readable } from "node:stream";
import { type GuestType, type Pve, url } from "../../../pve";
import { type SshSettings, requireSsh } from "../../../ssh";
import { agentChannel } from "./agent-channel";
import { type Channel, NoAnswer } from "./channel";
import { pctChannel } from "./pct-channel";
import { posix } from "./posix";
import { powershell } from "./powershell";
import { type Dialect, type Reply, type Verb, inline, parseReply, requestText } from "./protocol";

export interface GuestAddress {
  readonly type: GuestType;
  readonly node: string;
  readonly vmid: number;
  /** PVE's `ostype`, which tells Windows. */
  readonly osType?: string;
}

/** Data that may be too large to hold. */
export interface Stream {
  readonly size: number;
  readonly open: () => Readable;
}

/** How long a guest may stay silent: enough to boot, or to reboot in the middle of a command. */
const PATIENCE_MS = 5 * 60_000;
/** What the longest script leaves of a request for its arguments. */
const SCRIPT_BYTES = 6 * 1024;

export class Shell {
  private activity = "";

  constructor(
    readonly pve: Pve,
    /** "VM 100" */
    readonly label: string,
    readonly dialect: Dialect,
    readonly channel: Channel,
    private readonly patienceMs: number,
  ) {}

  get isWindows(): boolean {
    return this.dialect === powershell;
  }

  /** Shows what is going on, and shows it again after a silence of the guest. */
  status(activity: string): void {
    this.pve.status((this.activity = activity));
  }

  /** Repeats a call until the guest answers it. */
  async untilAnswered<T>(call: () => Promise<T>): Promise<T> {
    let hint = "";
    const attempt = (): Promise<{ value: T } | undefined> =>
      call().then(
        (value) => ({ value }),
        (error: unknown) => {
          if (!(error instanceof NoAnswer)) throw error;
          hint = error.message;
          this.pve.status(`no answer from ${this.label} yet; trying again`);
          return undefined;
        },
      );
    const options = { what: `${this.label} to answer`, timeoutMs: this.patienceMs, hint: () => hint, quiet: true };
    const { value } = await this.pve.poll(attempt, options);
    if (hint && this.activity) this.pve.status(this.activity);
    return value;
  }

  ask(verb: Verb, ...args: (string | Buffer)[]): Promise<Reply> {
    return this.untilAnswered(() => this.askOnce(verb, args.map(inline)));
  }

  /** Like `ask`, for a verb whose first argument is a job. What does not fit goes ahead in parts, until `clean`. */
  async askWithData(verb: Verb, job: string, ...args: (string | Stream)[]): Promise<Reply & { staged: boolean }> {
    let room = (await this.channel.partBytes()) - SCRIPT_BYTES;
    let folder: string | undefined;
    const words = [inline(job)];
    for (const [index, argument] of args.entries()) {
      const size = typeof argument === "string" ? Buffer.byteLength(argument) : argument.size;
      const chunks = typeof argument === "string" ? [Buffer.from(argument)] : argument.open();
      if (size <= Math.max(room, 100)) {
        room -= size;
        const whole: Buffer[] = [];
        for await (const chunk of chunks) whole.push(chunk as Buffer);
        words.push(inline(Buffer.concat(whole)));
      } else {
        folder ??= String((await this.ask("stage", job)).data[0]);
        await this.upload(`${folder}${index}`, chunks, size);
        words.push(`@${index}`);
      }
    }
    return { ...(await this.untilAnswered(() => this.askOnce(verb, words))), staged: folder !== undefined };
  }

  /** Ends a job and removes its files. Nothing depends on it, so a guest that is going down is not waited for. */
  async clean(job: string): Promise<void> {
    const attempt = (): Promise<unknown> => this.askOnce("clean", [inline(job)]);
    await attempt()
      .catch(() => {
        this.pve.status(`${this.label} does not answer; trying again`);
        return attempt();
      })
      .catch(() => undefined);
  }

  private async askOnce(verb: Verb, words: readonly string[]): Promise<Reply> {
    const { stdout, stderr } = await this.channel.send(this.dialect.command, requestText(this.dialect, verb, words));
    const reply = parseReply(stdout);
    if (reply) return reply;
    // A shell that is killed, as by a shutdown, says nothing.
    if (stderr.trim() === "") throw new NoAnswer(`Its shell printed nothing. Check ${this.dialect.command[0]} there.`);
    throw new Error(`The shell of ${this.label} failed: ${stderr.trim().slice(-1000)}`);
  }

  private async upload(stem: string, chunks: Iterable<Buffer> | AsyncIterable<Buffer>, size: number): Promise<void> {
    const { channel } = this;
    const partBytes = await channel.partBytes();
    let index = 0;
    for await (const part of inParts(chunks, partBytes)) {
      this.status(`copying to ${this.label}: ${Math.floor((10 * index * partBytes) / size) * 10}%`);
      const path = `${stem}.${String(index++).padStart(6, "0")}`;
      await this.untilAnswered<unknown>(
        () => channel.put?.(path, part) ?? this.askOnce("part", [inline(path), inline(part)]),
      );
    }
  }
}

async function* inParts(chunks: Iterable<Buffer> | AsyncIterable<Buffer>, bytes: number): AsyncIterable<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    for (rest = Buffer.concat([rest, chunk]); rest.length >= bytes; rest = rest.subarray(bytes))
      yield rest.subarray(0, bytes);
  }
  if (rest.length > 0) yield rest;
}

export const sshForContainers = (settings: SshSettings | undefined): SshSettings =>
  requireSsh(settings, "reach inside a container", "A VM needs none: it is reached through its agent.");

export async function withShell<T>(
  { pve, settings }: { pve: Pve; settings: { ssh?: SshSettings } },
  { type, node, vmid, osType }: GuestAddress,
  work: (shell: Shell) => Promise<T>,
  { waits = true } = {},
): Promise<T> {
  const label = `${type === "qemu" ? "VM" : "container"} ${vmid}`;
  const channel =
    type === "qemu"
      ? agentChannel(pve, url`/nodes/${node}/qemu/${vmid}`, label)
      : pctChannel(pve, sshForContainers(settings.ssh), node, vmid);
  try {
    const dialect = type === "qemu" && osType?.startsWith("w") ? powershell : posix;
    return await work(new Shell(pve, label, dialect, channel, waits ? PATIENCE_MS : 0));
  } finally {
    channel.close?.();
  }
}
