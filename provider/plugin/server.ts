import { Server, ServerCredentials, type UntypedServiceImplementation, type handleUnaryCall } from "@grpc/grpc-js";
import { type PluginAttach, PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as pb from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { fstatSync } from "node:fs";
import { EngineHost } from "./host";
import { toCheckResponse, toDiffResponse, toFailures, toGrpcError } from "./messages";
import type { ChangeRequest, Host, ResourceProvider } from "./protocol";
import { fromStruct, toStruct } from "./structs";

/** As much as the engine itself allows. */
const MAX_MESSAGE_BYTES = 400 * 1024 * 1024;

/** Serves a provider on loopback, and prints the port for the engine that started us. */
export function serve(version: string, args: readonly string[], create: (host: Host) => ResourceProvider): void {
  const host = new EngineHost(args.find((arg) => /^[\w.[\]:-]+:\d+$/.test(arg)));
  const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES });
  const answering = new Set<object>();
  server.addService(ResourceProviderService, handlers(version, create(host), host, answering));
  server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) => {
    if (error) throw error;
    process.stdout.write(`${port}\n`);
  });
  exitWithEngine(() => answering.size === 0);
}

/** A killed engine closes our standard input. Work that went on after that could never reach state. */
function exitWithEngine(isIdle: () => boolean): void {
  // The engine ends a plugin with SIGINT, and waits five seconds for one that stays. Work under way stops by Cancel
  // instead, which lets it save what exists.
  process.on("SIGINT", () => isIdle() && process.exit(0));
  const input = fstatSync(0);
  if (input.isFIFO() || input.isSocket()) process.stdin.on("end", () => process.exit(0)).resume();
}

function handlers(
  version: string,
  provider: ResourceProvider,
  host: EngineHost,
  answering: Set<object>,
): UntypedServiceImplementation {
  const unary =
    <Request extends object, Response>(
      handle: (request: Request) => Response | Promise<Response>,
    ): handleUnaryCall<Request, Response> =>
    ({ request }, reply) => {
      const urn = "getUrn" in request ? (request as { getUrn(): string }).getUrn() : "";
      answering.add(request);
      Promise.resolve(request)
        .then(handle)
        .finally(() => host.flush(urn))
        .finally(() => answering.delete(request))
        .then(
          (response) => reply(null, response),
          (error: unknown) => reply(toGrpcError(error)),
        );
    };

  return {
    getPluginInfo: unary(() => new PluginInfo().setVersion(version)),
    getSchema: unary(() => new pb.GetSchemaResponse().setSchema(provider.schema())),
    attach: unary((request: PluginAttach) => {
      host.attach(request.getAddress());
      return new Empty();
    }),
    cancel: unary(() => {
      provider.cancel();
      return new Empty();
    }),
    checkConfig: unary((request: pb.CheckRequest) =>
      toCheckResponse(provider.checkConfig(fromStruct(request.getNews()))),
    ),
    diffConfig: unary((request: pb.DiffRequest) =>
      toDiffResponse(
        provider.diffConfig(fromStruct(request.getOldInputs() ?? request.getOlds()), fromStruct(request.getNews())),
      ),
    ),
    configure: unary((request: pb.ConfigureRequest) => {
      provider.configure(fromStruct(request.getArgs()));
      return new pb.ConfigureResponse()
        .setAcceptsecrets(true)
        .setSupportspreview(true)
        .setSupportsAutonamingConfiguration(true);
    }),
    invoke: unary(async (request: pb.InvokeRequest) => {
      const { result = {}, failures } = await provider.invoke(request.getTok(), fromStruct(request.getArgs()));
      return new pb.InvokeResponse().setReturn(toStruct(result)).setFailuresList(toFailures(failures));
    }),
    check: unary(async (request: pb.CheckRequest) => {
      const naming = request.getAutonaming();
      const autoNaming = naming && {
        disabled: naming.getMode() === pb.CheckRequest.AutonamingOptions.Mode.DISABLE,
        proposedName: naming.getProposedName(),
      };
      const [olds, news] = [fromStruct(request.getOlds()), fromStruct(request.getNews())];
      return toCheckResponse(await provider.check({ urn: request.getUrn(), olds, news, autoNaming }));
    }),
    diff: unary(async (request: pb.DiffRequest) => toDiffResponse(await provider.diff(changeOf(request)))),
    create: unary(async (request: pb.CreateRequest) => {
      const { id, state } = await provider.create({
        urn: request.getUrn(),
        news: fromStruct(request.getProperties()),
        preview: request.getPreview(),
        timeoutSeconds: request.getTimeout(),
      });
      return new pb.CreateResponse().setId(id).setProperties(toStruct(state));
    }),
    read: unary(async (request: pb.ReadRequest) => {
      const found = await provider.read({
        urn: request.getUrn(),
        id: request.getId(),
        state: fromStruct(request.getProperties()),
        oldInputs: fromStruct(request.getInputs()),
      });
      const response = new pb.ReadResponse();
      return found
        ? response.setId(found.id).setProperties(toStruct(found.state)).setInputs(toStruct(found.inputs))
        : response;
    }),
    update: unary(async (request: pb.UpdateRequest) => {
      const { state } = await provider.update({
        ...changeOf(request),
        preview: request.getPreview(),
        timeoutSeconds: request.getTimeout(),
      });
      return new pb.UpdateResponse().setProperties(toStruct(state));
    }),
    delete: unary(async (request: pb.DeleteRequest) => {
      await provider.delete({
        urn: request.getUrn(),
        id: request.getId(),
        state: fromStruct(request.getProperties()),
        oldInputs: fromStruct(request.getOldInputs()),
        timeoutSeconds: request.getTimeout(),
      });
      return new Empty();
    }),
  };
}

const changeOf = (request: pb.DiffRequest | pb.UpdateRequest): ChangeRequest => ({
  urn: request.getUrn(),
  id: request.getId(),
  state: fromStruct(request.getOlds()),
  oldInputs: fromStruct(request.getOldInputs()),
  news: fromStruct(request.getNews()),
  ignoreChanges: request.getIgnorechangesList(),
});
