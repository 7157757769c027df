import { Metadata, type ServerErrorResponse, status } from "@grpc/grpc-js";
import type { Sent } from "./codec";
import * as pb from "./messages";
import { type CheckResult, type DiffResult, PartialFailure, REFRESH_KEY } from "./protocol";
import type { WireObject } from "./values";

/** The path goes into the text: beside a property the engine prints its value, as `{<nil>}` if nested, and a secret too. */
export function toCheckResponse({ inputs, failures }: CheckResult): Sent<typeof pb.CheckResponse> {
  const worded = failures.map(({ property, reason }) => ({ property: "", reason: `${property} ${reason}`.trim() }));
  return { inputs, failures: worded };
}

export function toDiffResponse({ changed, details, deleteBeforeReplace }: DiffResult): Sent<typeof pb.DiffResponse> {
  const entries = Object.entries(details);
  const topLevel = (list: typeof entries): string[] => [...new Set(list.map(([path]) => path.replace(/[.[].*/s, "")))];
  return {
    changes: changed ? pb.DIFF.some : pb.DIFF.none,
    diffs: topLevel(entries),
    replaces: topLevel(entries.filter(([, { replace }]) => replace)),
    deleteBeforeReplace,
    hasDetailedDiff: true,
    detailedDiff: entries.map(([key, { kind, replace, inputDiff = false }]) => ({
      key,
      value: { kind: pb.PROPERTY_DIFF[kind] + (replace ? 1 : 0), inputDiff },
    })),
  };
}

export const toState = (state: WireObject) => ({ properties: state, refreshBeforeUpdate: state[REFRESH_KEY] === true });

/** A partial failure travels as a status detail, which makes the engine keep the resource. */
export function toGrpcError(error: unknown): Partial<ServerErrorResponse> {
  const message = error instanceof Error ? error.message : String(error);
  if (!(error instanceof PartialFailure)) return { code: status.UNKNOWN, details: message };

  const { id, state } = error.saved;
  const value = pb.ErrorResourceInitFailed.encode({ id, properties: state, reasons: [message] });
  const details = [{ typeUrl: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed", value }];
  const metadata = new Metadata();
  metadata.add("grpc-status-details-bin", pb.Status.encode({ code: status.UNKNOWN, message, details }));
  return { code: status.UNKNOWN, details: message, metadata };
}
