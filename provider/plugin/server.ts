import { Server, ServerCredentials, type handleServerStreamingCall, type handleUnaryCall } from "@grpc/grpc-js";
import { fstatSync } from "node:fs";
import type { Message, Sent } from "./codec";
import { EngineHost } from "./host";
import { listPage } from "./list";
import * as pb from "./messages";
import { refuseToReplacePackage } from "./package-add";
import type { ChangeRequest, Host, ResourceProvider } from "./protocol";
import { toCheckResponse, toDiffResponse, toGrpcError, toState } from "./responses";
import { UNKNOWN } from "./values";

/** As much as the engine itself allows. */
const MAX_MESSAGE_BYTES = 400 * 1024 * 1024;
const SERVICE = "/pulumirpc.ResourceProvider";

/** Serves a provider on loopback, and prints the port for the engine that started us. */
export function serve(version: string, args: readonly string[], create: (host: Host) => ResourceProvider): void {
  const host = new EngineHost(args.find((arg) => /^[\w.[\]:-]+:\d+$/.test(arg)));
  const answering = new Set<object>();
  const server = providerServer(version, create(host), host, answering);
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

/** `answering` holds the requests that are being worked on. */
export function providerServer(
  version: string,
  provider: ResourceProvider,
  host: EngineHost,
  answering = new Set<object>(),
): Server {
  const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES, "grpc.enable_channelz": 0 });

  function unary<Request extends object, Response extends object>(
    method: string,
    [{ decode }, { encode }]: [Message<Request>, Message<Response>],
    handle: (request: Request) => NoInfer<Partial<Response> | Promise<Partial<Response>>>,
  ): void {
    const handler: handleUnaryCall<Request, Partial<Response>> = ({ request }, reply) => {
      answering.add(request);
      Promise.resolve(request)
        .then(handle)
        .finally(() => host.flush("urn" in request ? String(request.urn) : ""))
        .finally(() => answering.delete(request))
        .then(
          (response) => reply(null, response),
          (error: unknown) => reply(toGrpcError(error)),
        );
    };
    server.register(`${SERVICE}/${method}`, handler, encode, decode, "unary");
  }

  unary("GetPluginInfo", [pb.Empty, pb.PluginInfo], () => ({ version }));
  unary("GetSchema", [pb.Empty, pb.GetSchemaResponse], () => {
    refuseToReplacePackage();
    return { schema: provider.schema() };
  });
  unary("Attach", [pb.PluginAttach, pb.Empty], ({ address }) => (host.attach(address), {}));
  unary("Cancel", [pb.Empty, pb.Empty], () => (provider.cancel(), {}));
  unary("CheckConfig", [pb.CheckRequest, pb.CheckResponse], ({ news = {} }) =>
    toCheckResponse(provider.checkConfig(news)),
  );
  unary("DiffConfig", [pb.DiffRequest, pb.DiffResponse], ({ oldInputs, olds = {}, news = {} }) =>
    toDiffResponse(provider.diffConfig(oldInputs ?? olds, news)),
  );
  unary("Configure", [pb.ConfigureRequest, pb.ConfigureResponse], async ({ args = {}, id }) => {
    host.providerId = id === UNKNOWN ? "" : id;
    await provider.configure(args);
    return { acceptSecrets: true, supportsPreview: true, supportsAutonamingConfiguration: true };
  });
  unary("Invoke", [pb.InvokeRequest, pb.InvokeResponse], async ({ tok, args = {} }) => {
    const { result = {}, failures } = await provider.invoke(tok, args);
    return { return: result, failures };
  });
  unary("Check", [pb.CheckRequest, pb.CheckResponse], async ({ urn, olds = {}, news = {}, autonaming }) => {
    const autoNaming = autonaming && {
      disabled: autonaming.mode === pb.AUTONAMING.disable,
      enforced: autonaming.mode === pb.AUTONAMING.enforce,
      proposedName: autonaming.proposedName,
    };
    return toCheckResponse(await provider.check({ urn, olds, news, autoNaming }));
  });
  unary("Diff", [pb.DiffRequest, pb.DiffResponse], async (request) =>
    toDiffResponse(await provider.diff(changeOf(request))),
  );
  unary("Create", [pb.CreateRequest, pb.CreateResponse], async ({ urn, properties = {}, preview, timeout }) => {
    const { id, state } = await provider.create({ urn, news: properties, preview, timeoutSeconds: timeout });
    return { id, ...toState(state) };
  });
  unary("Read", [pb.ReadRequest, pb.ReadResponse], async ({ urn, id, properties = {}, inputs = {}, timeout }) => {
    const found = await provider.read({ urn, id, state: properties, oldInputs: inputs, timeoutSeconds: timeout });
    return found ? { id: found.id, ...toState(found.state), inputs: found.inputs } : {};
  });
  unary("Update", [pb.UpdateRequest, pb.UpdateResponse], async (request) => {
    const { preview, timeout } = request;
    return toState((await provider.update({ ...changeOf(request), preview, timeoutSeconds: timeout })).state);
  });
  unary("Delete", [pb.DeleteRequest, pb.Empty], async ({ urn, id, properties = {}, oldInputs = {}, timeout }) => {
    await provider.delete({ urn, id, state: properties, oldInputs, timeoutSeconds: timeout });
    return {};
  });

  const list: handleServerStreamingCall<ReturnType<typeof pb.ListRequest.decode>, Sent<typeof pb.ListResponse>> = (
    call,
  ) => {
    listPage(provider, call.request)
      .finally(() => host.flush(""))
      .then(
        (responses) => {
          for (const response of responses) call.write(response);
          call.end();
        },
        (error: unknown) => call.emit("error", toGrpcError(error)),
      );
  };
  server.register(`${SERVICE}/List`, list, pb.ListResponse.encode, pb.ListRequest.decode, "serverStream");
  return server;
}

function changeOf(request: ReturnType<typeof pb.DiffRequest.decode>): ChangeRequest {
  const { urn, id, olds = {}, oldInputs = {}, news = {}, ignoreChanges } = request;
  return { urn, id, state: olds, oldInputs, news, ignoreChanges };
}
