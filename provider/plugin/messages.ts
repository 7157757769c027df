// The messages of Pulumi's provider.proto and engine.proto, with the fields that the provider uses. Pulumi's own stubs
// take longer to load than the rest of the plugin. tests/plugin holds these declarations to them.
import { message } from "./codec";

export const Empty = message("Empty", {});
export const PluginInfo = message("PluginInfo", { version: [1, "string"] });
export const PluginAttach = message("PluginAttach", { address: [1, "string"] });
export const GetSchemaResponse = message("GetSchemaResponse", { schema: [1, "string"] });

export const ConfigureRequest = message("ConfigureRequest", { args: [2, "struct"], id: [7, "string"] });
export const ConfigureResponse = message("ConfigureResponse", {
  acceptSecrets: [1, "bool"],
  supportsPreview: [2, "bool"],
  supportsAutonamingConfiguration: [5, "bool"],
});

const CheckFailure = message("CheckFailure", { property: [1, "string"], reason: [2, "string"] });
export const InvokeRequest = message("InvokeRequest", { tok: [1, "string"], args: [2, "struct"] });
export const InvokeResponse = message("InvokeResponse", {
  return: [1, "struct"],
  failures: [2, CheckFailure, "repeated"],
});

export const AUTONAMING = { propose: 0, enforce: 1, disable: 2 };
export const CheckRequest = message("CheckRequest", {
  urn: [1, "string"],
  olds: [2, "struct"],
  news: [3, "struct"],
  autonaming: [8, message("AutonamingOptions", { proposedName: [1, "string"], mode: [2, "int32"] })],
});
export const CheckResponse = message("CheckResponse", {
  inputs: [1, "struct"],
  failures: [2, CheckFailure, "repeated"],
});

export const DiffRequest = message("DiffRequest", {
  id: [1, "string"],
  urn: [2, "string"],
  olds: [3, "struct"],
  news: [4, "struct"],
  ignoreChanges: [5, "string", "repeated"],
  oldInputs: [6, "struct"],
});
export const DIFF = { none: 1, some: 2 };
/** The number after each is the same kind with a replacement. */
export const PROPERTY_DIFF = { add: 0, delete: 2, update: 4 };
const PropertyDiff = message("PropertyDiff", { kind: [1, "int32"], inputDiff: [2, "bool"] });
export const DiffResponse = message("DiffResponse", {
  replaces: [1, "string", "repeated"],
  deleteBeforeReplace: [3, "bool"],
  changes: [4, "int32"],
  diffs: [5, "string", "repeated"],
  detailedDiff: [6, message("DetailedDiffEntry", { key: [1, "string"], value: [2, PropertyDiff] }), "repeated"],
  hasDetailedDiff: [7, "bool"],
});

export const CreateRequest = message("CreateRequest", {
  urn: [1, "string"],
  properties: [2, "struct"],
  timeout: [3, "double"],
  preview: [4, "bool"],
});
export const CreateResponse = message("CreateResponse", {
  id: [1, "string"],
  properties: [2, "struct"],
  refreshBeforeUpdate: [3, "bool"],
});

export const ReadRequest = message("ReadRequest", {
  id: [1, "string"],
  urn: [2, "string"],
  properties: [3, "struct"],
  inputs: [4, "struct"],
  timeout: [10, "double"],
});
export const ReadResponse = message("ReadResponse", {
  id: [1, "string"],
  properties: [2, "struct"],
  inputs: [3, "struct"],
  refreshBeforeUpdate: [4, "bool"],
});

export const ListRequest = message("ListRequest", {
  token: [1, "string"],
  query: [2, "struct"],
  limit: [3, "int64"],
  pageSize: [4, "int64"],
  continuationToken: [5, "string"],
});
export const ListResponse = message("ListResponse", {
  computed: [1, Empty],
  result: [2, message("ListResult", { id: [1, "string"], name: [2, "string"] })],
  continuation: [3, message("ListContinuation", { continuationToken: [1, "string"] })],
});

export const UpdateRequest = message("UpdateRequest", {
  id: [1, "string"],
  urn: [2, "string"],
  olds: [3, "struct"],
  news: [4, "struct"],
  timeout: [5, "double"],
  ignoreChanges: [6, "string", "repeated"],
  preview: [7, "bool"],
  oldInputs: [8, "struct"],
});
export const UpdateResponse = message("UpdateResponse", {
  properties: [1, "struct"],
  refreshBeforeUpdate: [2, "bool"],
});

export const DeleteRequest = message("DeleteRequest", {
  id: [1, "string"],
  urn: [2, "string"],
  properties: [3, "struct"],
  timeout: [4, "double"],
  oldInputs: [5, "struct"],
});

export const ErrorResourceInitFailed = message("ErrorResourceInitFailed", {
  id: [1, "string"],
  properties: [2, "struct"],
  reasons: [3, "string", "repeated"],
});
export const Status = message("Status", {
  code: [1, "int32"],
  message: [2, "string"],
  details: [3, message("Any", { typeUrl: [1, "string"], value: [2, "bytes"] }), "repeated"],
});

export const SEVERITY = { info: 1, warning: 2 };
export const LogRequest = message("LogRequest", {
  severity: [1, "int32"],
  message: [2, "string"],
  urn: [3, "string"],
  ephemeral: [5, "bool"],
});
