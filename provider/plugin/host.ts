import { Client, credentials } from "@grpc/grpc-js";
import { engineCommand } from "./engine-command";
import { Empty, LogRequest, SEVERITY } from "./messages";
import type { Host, StoredResource } from "./protocol";
import { readStackState } from "./stack-state";

/** Nobody can read more, and each costs a call. Beyond this a line waits a second, and a later one takes its place. */
const STATUS_LINES_A_SECOND = 10;

/** `pulumi preview --import-file` previews as new what is to be imported, so the names are meant to be taken. */
function mayListImports(): boolean {
  const command = engineCommand();
  return command === "" || /\s--import-file\b/.test(command) || Boolean(process.env.PULUMI_OPTION_IMPORT_FILE);
}

/** The real engine. It gets each resource's log lines in order. */
export class EngineHost implements Host {
  /** Empty for a provider that is not in state yet. */
  providerId = "";
  private client?: Client;
  private state?: Promise<StoredResource[] | undefined>;
  private readonly queues = new Map<string, Promise<void>>();
  private readonly delayedStatus = new Map<string, { message: string; timer: NodeJS.Timeout }>();
  private second = { start: 0, lines: 0 };

  constructor(public address: string | undefined) {}

  attach(address: string): void {
    this.address = address;
    this.client = undefined;
  }

  log(severity: "status" | "warning", urn: string, message: string): void {
    if (severity === "warning") return this.send(SEVERITY.warning, urn, message);
    const delayed = this.delayedStatus.get(urn);
    if (delayed) return void (delayed.message = message);
    const now = performance.now();
    if (now - this.second.start >= 1000) this.second = { start: now, lines: 0 };
    if (++this.second.lines <= STATUS_LINES_A_SECOND) return this.send(SEVERITY.info, urn, message);
    const line = {
      message,
      timer: setTimeout(() => {
        this.dropStatus(urn);
        this.send(SEVERITY.info, urn, line.message);
      }, 1000),
    };
    this.delayedStatus.set(urn, line);
  }

  stackState(urn: string): Promise<StoredResource[] | undefined> {
    const place = { cwd: process.cwd(), env: process.env };
    return (this.state ??= mayListImports() ? Promise.resolve(undefined) : readStackState(urn, this.providerId, place));
  }

  /** The engine drops lines that arrive after the step that they belong to. */
  async flush(urn: string): Promise<void> {
    this.dropStatus(urn);
    const queue = this.queues.get(urn);
    this.queues.delete(urn);
    await queue;
  }

  private dropStatus(urn: string): void {
    clearTimeout(this.delayedStatus.get(urn)?.timer);
    this.delayedStatus.delete(urn);
  }

  private send(severity: number, urn: string, message: string): void {
    if (this.address === undefined) return;
    // A proxy set for PVE must not catch the engine's loopback address.
    const client = (this.client ??= new Client(this.address, credentials.createInsecure(), {
      "grpc.enable_http_proxy": 0,
      "grpc.enable_channelz": 0,
      "grpc.enable_retries": 0,
    }));
    const request = { severity, urn, message, ephemeral: severity === SEVERITY.info };
    // A line that cannot be shown must not fail the work that it tells of.
    const send = (): Promise<void> =>
      new Promise((resolve) => {
        client.makeUnaryRequest("/pulumirpc.Engine/Log", LogRequest.encode, Empty.decode, request, () => resolve());
      });
    this.queues.set(urn, (this.queues.get(urn) ?? Promise.resolve()).then(send));
  }
}
