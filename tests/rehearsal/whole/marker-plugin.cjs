// Another package's provider. It writes a line to $MARKER_TRACE for whatever it really does.
const { appendFileSync } = require("node:fs");
const { Server, ServerCredentials } = require("@grpc/grpc-js");
const { PluginInfo } = require("@pulumi/pulumi/proto/plugin_pb");
const { ResourceProviderService } = require("@pulumi/pulumi/proto/provider_grpc_pb");
const pb = require("@pulumi/pulumi/proto/provider_pb");

const tracing = (verb, response) => (call, reply) => {
  appendFileSync(process.env.MARKER_TRACE, `${verb} ${call.request.getUrn()}\n`);
  reply(null, response);
};
const server = new Server();
server.addService(ResourceProviderService, {
  getPluginInfo: (_, reply) => reply(null, new PluginInfo()),
  configure: (_, reply) => reply(null, new pb.ConfigureResponse()),
  check: ({ request }, reply) => reply(null, new pb.CheckResponse().setInputs(request.getNews())),
  diff: (_, reply) => reply(null, new pb.DiffResponse()),
  create: tracing("create", new pb.CreateResponse().setId("1")),
  update: tracing("update", new pb.UpdateResponse()),
  delete: tracing("delete", new ResourceProviderService.delete.responseType()),
});
server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, port) => console.log(port));
