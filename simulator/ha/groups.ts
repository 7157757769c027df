import {
  type Call,
  failure,
  flag,
  formats,
  formatted,
  needs,
  oneOf,
  required,
  type Route,
  sectionRoutes,
  text,
} from "../core";
import { haGroups, haResources, LOCK, nodeList } from "./config";
import { haManager } from "./manager";

const ACTIONS = { GET: "read group", POST: "create group", PUT: "update group", DELETE: "delete group" };

/** PVE 9 keeps the routes, and refuses every call. */
function onlyBeforeRules(original: Route): Route {
  const action =
    original.method === "GET" && original.path.endsWith("groups") ? "index groups" : ACTIONS[original.method];
  const handle = (call: Call): unknown => {
    if (call.cluster.pve === 9) throw failure(`cannot ${action}: ha groups have been migrated to rules`);
    return original.handle(call);
  };
  return { ...original, handle };
}

export const groupRoutes = sectionRoutes({
  path: "/cluster/ha/groups",
  idName: "group",
  id: formatted(formats.configId),
  store: haGroups,
  lock: LOCK,
  fields: { nodes: required(nodeList), restricted: flag(), nofailback: flag(), comment: text({ maxLength: 4096 }) },
  extraParams: { create: { type: oneOf("group") } },
  allowRead: needs("/", "Sys.Audit"),
  allowWrite: needs("/", "Sys.Console"),
  errorPrefix: {
    create: "create ha group failed: ",
    update: "update ha group failed: ",
    delete: "delete ha group failed: ",
  },
  exists: (id) => failure(`ha group ID '${id}' already defined`),
  missing: (id) => failure(`no such ha group '${id}'`),
  deletingMissingSucceeds: true,
  beforeDelete: ({ group }, { cluster }) => {
    const user = [...haResources(cluster).values()].find((resource) => resource.group === group);
    if (user) throw failure(`ha group is used by service '${String(user.sid)}'`);
  },
  afterWrite: (_group, { cluster }) => haManager(cluster).wake(),
  // The nodes come back in the order of a Perl hash.
  present: (group) => ({ ...group, type: "group", nodes: String(group.nodes).split(",").reverse().join(",") }),
}).map(onlyBeforeRules);
