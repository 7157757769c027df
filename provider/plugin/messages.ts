import { Metadata, type ServerErrorResponse, status } from "@grpc/grpc-js";
import * as pb from "@pulumi/pulumi/proto/provider_pb";
import { Status } from "@pulumi/pulumi/proto/status_pb";
import { Any } from "google-protobuf/google/protobuf/any_pb";
import { type CheckResult, type DiffResult, type Failure, PartialFailure } from "./protocol";
import { toStruct } from "./structs";

export const toFailures = (failures: Failure[]): pb.CheckFailure[] =>
  failures.map(({ property, reason }) => new pb.CheckFailure().setProperty(property).setReason(reason));

/** The path goes into the text: beside a property the engine prints its value, as `{<nil>}` if nested, and a secret too. */
export function toCheckResponse({ inputs, failures }: CheckResult): pb.CheckResponse {
  const worded = failures.map(({ property, reason }) => ({ property: "", reason: `${property} ${reason}`.trim() }));
  return new pb.CheckResponse().setInputs(toStruct(inputs)).setFailuresList(toFailures(worded));
}

const { Kind } = pb.PropertyDiff;
const KINDS = {
  add: [Kind.ADD, Kind.ADD_REPLACE],
  delete: [Kind.DELETE, Kind.DELETE_REPLACE],
  update: [Kind.UPDATE, Kind.UPDATE_REPLACE],
} as const;

export function toDiffResponse({ changed, details, deleteBeforeReplace = false }: DiffResult): pb.DiffResponse {
  const entries = Object.entries(details);
  const topLevel = (list: typeof entries): string[] => [...new Set(list.map(([path]) => path.replace(/[.[].*/s, "")))];
  const { DIFF_SOME, DIFF_NONE } = pb.DiffResponse.DiffChanges;
  const response = new pb.DiffResponse()
    .setChanges(changed ? DIFF_SOME : DIFF_NONE)
    .setHasdetaileddiff(true)
    .setDiffsList(topLevel(entries))
    .setReplacesList(topLevel(entries.filter(([, { replace }]) => replace)))
    .setDeletebeforereplace(deleteBeforeReplace);
  for (const [path, { kind, replace, inputDiff = false }] of entries) {
    response
      .getDetaileddiffMap()
      .set(path, new pb.PropertyDiff().setKind(KINDS[kind][replace ? 1 : 0]).setInputdiff(inputDiff));
  }
  return response;
}

/** A partial failure travels as a status detail, which makes the engine keep the resource. */
export function toGrpcError(error: unknown): Partial<ServerErrorResponse> {
  const details = error instanceof Error ? error.message : String(error);
  if (!(error instanceof PartialFailure)) return { code: status.UNKNOWN, details };

  const failure = new pb.ErrorResourceInitFailed()
    .setId(error.saved.id)
    .setProperties(toStruct(error.saved.state))
    .setReasonsList([details]);
  const packed = new Any();
  packed.pack(failure.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
  const trailer = new Status().setCode(status.UNKNOWN).setMessage(details).setDetailsList([packed]);
  const metadata = new Metadata();
  metadata.add("grpc-status-details-bin", Buffer.from(trailer.serializeBinary()));
  return { code: status.UNKNOWN, details, metadata };
}
