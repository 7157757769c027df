import { anyUser, type Call, failure, list, needs, rereadRawFile, route, splitList } from "../core";
import { datacenterField } from "../guests/datacenter";
import { datacenterOption } from "../guests/hooks";
import { tagsInUse } from "../guests/permissions";
import { DATACENTER_PARAMS, datacenterConfig } from "./datacenter";
import { asObject } from "./parsed";

const PROXMOX_OUI = "BC:24:11";

datacenterOption.on((cluster, key) => datacenterConfig(cluster)[key]);

function presentOption(key: string, value: string): unknown {
  if (key === "registered-tags") return value.split(";");
  if (key === "console" && value === "applet") return "html5";
  const fields = DATACENTER_PARAMS[key]?.fields;
  if (!fields || key === "bwlimit" || key === "location") return value;
  const parts = asObject(fields, value);
  if (typeof parts["user-allow-list"] === "string") parts["user-allow-list"] = parts["user-allow-list"].split(";");
  return parts;
}

function allowedTags({ cluster, caller }: Call): string[] {
  const registered = splitList(datacenterConfig(cluster)["registered-tags"]);
  const listed = splitList(datacenterField(cluster, "user-tag-access", "user-allow-list"));
  if (caller.has("/", "Sys.Modify")) return [...listed, ...tagsInUse(cluster), ...registered];
  const policy = datacenterField(cluster, "user-tag-access", "user-allow") ?? "free";
  const open = policy === "none" ? [] : [...listed, ...(policy === "list" ? [] : tagsInUse(cluster))];
  return open.filter((tag) => !registered.includes(tag));
}

function readOptions(call: Call): object {
  const config = { description: "", mac_prefix: PROXMOX_OUI, ...datacenterConfig(call.cluster) };
  const visible = Object.entries(config).filter(
    ([key]) => call.caller.has("/", "Sys.Audit") || key === "console" || key === "tag-style",
  );
  return {
    ...Object.fromEntries(visible.map(([key, value]) => [key, presentOption(key, value)])),
    "allowed-tags": [...new Set(allowedTags(call))].sort(),
  };
}

function writeOptions({ cluster, params: { delete: deleted, ...sent } }: Call): void {
  const config = datacenterConfig(cluster);
  const { lower = 100, upper = 1_000_000 } = asObject(
    DATACENTER_PARAMS["next-id"]?.fields ?? {},
    String(sent["next-id"] ?? ""),
  );
  if (Number(lower) > Number(upper)) {
    throw failure(`lower (${Number(lower)}) <= upper (${Number(upper)}) boundary rule broken`);
  }
  // What this write leaves alone is parsed and printed again, which sorts it.
  if (config["registered-tags"]) config["registered-tags"] = config["registered-tags"].split(";").sort().join(";");
  for (const [key, value] of Object.entries(sent)) config[key] = String(value);
  for (const key of splitList(deleted)) delete config[key];
  if (config.description) config.description = config.description.replace(/\n*$/, "\n");
  if (config.mac_prefix?.toUpperCase() === PROXMOX_OUI) delete config.mac_prefix;
  if (config.migration_unsecure) config.migration ??= config.migration_unsecure === "1" ? "insecure" : "secure";
  delete config.migration_unsecure;
  rereadRawFile([config], ["description"]);
}

export const optionRoutes = [
  route("GET /cluster/options", { allow: anyUser }, readOptions),
  route(
    "PUT /cluster/options",
    { params: { ...DATACENTER_PARAMS, delete: list() }, allow: needs("/", "Sys.Modify") },
    (call) => call.cluster.locks.cfs("file-datacenter_cfg", () => writeOptions(call)),
  ),
];
