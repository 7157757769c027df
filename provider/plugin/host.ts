import { credentials } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { Host } from "./protocol";

/** Sends log lines to the engine, each resource's in order. */
export class EngineHost implements Host {
  private client?: EngineClient;
  private readonly queues = new Map<string, Promise<void>>();

  constructor(private address: string | undefined) {}

  attach(address: string): void {
    this.address = address;
    this.client = undefined;
  }

  log(severity: "status" | "warning", urn: string, message: string): void {
    if (this.address === undefined) return;
    // A proxy set for PVE must not catch the engine's loopback address.
    const client = (this.client ??= new EngineClient(this.address, credentials.createInsecure(), {
      "grpc.enable_http_proxy": 0,
    }));
    const request = new LogRequest()
      .setSeverity(severity === "warning" ? LogSeverity.WARNING : LogSeverity.INFO)
      .setEphemeral(severity === "status")
      .setUrn(urn)
      .setMessage(message);
    // A line that cannot be shown must not fail the work that it tells of.
    const send = (): Promise<void> => new Promise((resolve) => client.log(request, () => resolve()));
    this.queues.set(urn, (this.queues.get(urn) ?? Promise.resolve()).then(send));
  }

  /** The engine drops lines that arrive after the step that they belong to. */
  async flush(urn: string): Promise<void> {
    const queue = this.queues.get(urn);
    this.queues.delete(urn);
    await queue;
  }
}
