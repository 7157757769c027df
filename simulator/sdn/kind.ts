import {
  anyUser,
  type Call,
  type Cluster,
  errorText,
  failure,
  flag,
  prefixErrors,
  type Route,
  type SectionKind,
  sectionRoutes,
  type Sections,
  text,
  type Values,
} from "../core";
import { pendingView } from "./pending";
import { sdnOf, type StagedKind } from "./store";

export const lockToken = { "lock-token": text({ only: 9 }) };
export const MAY_SEE = ["SDN.Audit", "SDN.Allocate"];
export const views = { pending: flag(), running: flag() };
export const shortId = text({ pattern: /[a-zA-Z][a-zA-Z0-9]*[a-zA-Z0-9]/, minLength: 2, maxLength: 8 });

/** Runs a write to SDN's configuration, unless someone else holds the global lock. */
export function writingSdn<T>({ cluster, params }: Call, prefix: string, work: () => T | Promise<T>): Promise<T> {
  return prefixErrors(`${prefix}: `, () =>
    cluster.locks.cfs("domain-sdn", () => {
      const held = sdnOf(cluster).lockToken;
      if (held !== undefined && held !== params["lock-token"]) {
        throw failure("invalid lock token provided! at /usr/share/perl5/PVE/Network/SDN.pm line 291.");
      }
      return work();
    }),
  );
}

/** The staged objects, or the view that a read asks for. */
export const stagedStore =
  (kind: StagedKind, idName?: string) =>
  (cluster: Cluster, params: Values): Sections => {
    const sdn = sdnOf(cluster);
    return params.pending ? pendingView(sdn, kind, idName) : sdn[params.running ? "running" : "staged"][kind];
  };

type SdnKind = Omit<SectionKind, "exists" | "missing"> & Partial<Pick<SectionKind, "missing">> & { staged: boolean };

const VERBS = { POST: "create", PUT: "update", DELETE: "delete" };
const FOUND_BEFORE_LOCKING = /^create sdn \w+ object failed: (missing value for .*|unexpected property .*)/;

export function sdnRoutes(kind: SdnKind): Route[] {
  const reads = kind.staged ? views : {};
  const aclRoot = kind.path.slice("/cluster".length);
  const routes = sectionRoutes({
    missing: (id) => failure(`sdn '${id}' does not exist`),
    exists: (id) => failure(`sdn ${kind.idName} object ID '${id}' already defined`),
    visible: (section, { caller }) => caller.hasAny(`${aclRoot}/${String(section[kind.idName])}`, ...MAY_SEE),
    ...kind,
    allow: { list: anyUser, ...kind.allow },
    extraParams: { list: reads, read: reads, create: lockToken, update: lockToken, delete: lockToken },
    present: (section, call, verb) => ({
      ...(kind.present?.(section, call, verb) ?? section),
      ...((call.params.pending || call.params.running) && { digest: null }),
    }),
  });
  return routes.map((route) => {
    if (route.method === "GET") return route;
    const prefix = `${VERBS[route.method]} sdn ${kind.idName} object failed`;
    const handle = (call: Call): Promise<unknown> =>
      writingSdn(call, prefix, () => route.handle(call)).catch((error: unknown) => {
        throw failure(errorText(error).replace(FOUND_BEFORE_LOCKING, "$1"));
      });
    return { ...route, handle };
  });
}
