import { reasonOf } from "./classify";
import { ApiError, decodedPath, TaskError } from "./errors";
import { parseUpid } from "./upid";
import { textsOf } from "./url";

/** Wordings that name the object. They count only if the request named it too. */
const NAMING = [
  /Configuration file 'nodes\/[^']*\/(\d+)\.conf' does not exist/,
  /unable to find configuration file for VM (\d+)/,
  /'([^']+)' (?:does not exist|not found)/,
  /no such (?!option)[a-z -]+ \(?'([^']+)'/i,
  /cannot delete service '([^']+)', not HA managed/,
  /unrecognized pool '([^']+)'/,
];

/** Wordings that name nothing, each with the routes on which it means that the object is missing. */
const BY_ROUTE: readonly (readonly [route: RegExp, wording: RegExp])[] = [
  [/\/firewall\/.+\/\d+$/, /no rule at position|undefined value as an ARRAY reference at \S+\/Rules\.pm/],
  [/\/firewall\/aliases\/./, /no such alias/],
  [/\/firewall\/ipset\/.+\/./, /no such IP\/Network/],
  [/\/network\/[^/]+$/, /interface does not exist/],
  [/\/storage\/[^/]+\/status$/, /No such storage/],
  [
    /\/storage\/[^/]+\/content\/./,
    /volume_size_info on '.*' failed - no format|(no such|Failed to find) logical volume|dataset does not exist/,
  ],
  [/^\/cluster\/backup\/./, /no such vzdump job/],
  [/^\/(access\/domains|cluster\/metrics\/server)\/[^/]+$/, /cannot lookup undefined type/],
  [/\/tasks\/./, /no such task/],
];

/** What lives on a node that cannot be found may well exist. */
const MISSING_NODE = /hostname lookup|no such (cluster )?node|\bnode '[^']*' does not exist/;

/**
 * Whether PVE says that the object of a request does not exist. That something else is missing, such as the storage
 * of a guest's disk, is no such proof; nor is a 403, a missing node or any other failure.
 */
export function isMissing(error: unknown): boolean {
  const reason = reasonOf(error);
  const name = NAMING.map((wording) => wording.exec(reason)?.[1]).find(Boolean);
  if (error instanceof TaskError) {
    const { type = "", id = "" } = parseUpid(error.upid) ?? {};
    if (/snapshot|rollback/.test(type) && /snapshot '[^']+' does not exist/.test(reason)) return true;
    return name !== undefined && id.split("@").includes(name);
  }
  if (!(error instanceof ApiError) || ![400, 404, 500].includes(error.status)) return false;

  const path = decodedPath(error.request.path);
  // SDN fabrics have objects that are called nodes.
  if (MISSING_NODE.test(reason) && !path.startsWith("/cluster/sdn/fabrics/")) return false;
  if (error.status === 404 && path.startsWith("/cluster/notifications/")) return true;
  if (BY_ROUTE.some(([route, wording]) => route.test(path) && wording.test(reason))) return true;
  return name !== undefined && namesIn(path, error).includes(name.toLowerCase());
}

function namesIn(path: string, { request }: ApiError): string[] {
  const values = Object.entries(request.params ?? {}).flatMap(([key, value]) => textsOf(key, value));
  const segments = path.replace(/^\/nodes\/[^/]+/, "").split("/");
  return [...segments, ...values].map((name) => name.toLowerCase());
}
