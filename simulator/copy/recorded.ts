/** Reads that the simulator has no state for, such as a node's hardware, are answered as the real cluster did. */
import { anyUser, type Call, route, type Route } from "../core";
import { at, type Part, type Replies, type Row, rowsIn } from "./format";
import { each } from "./reader";

interface Recorded {
  what: string;
  /** After a write to this path or below it, the simulator answers by itself. */
  until?: string;
}

const NODE = "/nodes/{node}";
const RECORDED: Record<string, Recorded> = {
  "/version": { what: "The version" },
  [`${NODE}/version`]: { what: "The version" },
  [`${NODE}/hardware/pci`]: { what: "PCI devices" },
  [`${NODE}/capabilities/qemu/cpu`]: { what: "CPU types", until: "/cluster/qemu/custom-cpu-models" },
  [`${NODE}/certificates/info`]: { what: "Certificates", until: `${NODE}/certificates` },
  [`${NODE}/apt/repositories`]: { what: "Package repositories", until: `${NODE}/apt/repositories` },
  [`${NODE}/disks/zfs/{name}`]: { what: "ZFS pools", until: `${NODE}/disks/zfs/{name}` },
};

const fill = (template: string, values: Readonly<Record<string, unknown>>): string =>
  template.replace(/\{(\w+)\}/g, (_, name: string) => at`${values[name]}`);

export const recordedPart: Part = {
  read: (reader) =>
    each(reader.nodes, (node) =>
      each(Object.entries(RECORDED), async ([template, { what }]) => {
        const list = template.replace(/\/\{name\}$/, "");
        const items = list === template ? [{}] : await reader.rows(fill(list, { node }), what, node);
        return each(items, (item) => reader.get(fill(template, { ...item, node }), what, node));
      }),
    ),
};

const isAuthority = ({ filename }: Row): boolean => filename === "pve-root-ca.pem";

/** A stack knows its cluster by this certificate, so it stays when the others change. */
function withRealAuthority(reply: unknown, recorded: readonly Row[]): unknown {
  const authority = recorded.find(isAuthority);
  return authority ? rowsIn(reply).map((row) => (isAuthority(row) ? authority : row)) : reply;
}

export function withRecordedReplies(routes: readonly Route[], replies: Replies): Route[] {
  const written = new Set<string>();
  const recorded = (template: string, { params }: Call): unknown => {
    const { until } = RECORDED[template] ?? {};
    return until && written.has(fill(until, params)) ? undefined : replies.get(fill(template, params));
  };
  const answering = (served: Route): Route => ({
    ...served,
    handle: (call) =>
      recorded(served.path, call) ??
      withRealAuthority(served.handle(call), replies.rows(fill(served.path, call.params))),
  });
  const noting = (served: Route, until: string): Route => ({
    ...served,
    handle(call) {
      written.add(fill(until, call.params));
      return served.handle(call);
    },
  });

  const lacking = Object.keys(RECORDED).filter(
    (template) => replies.matching(template).length > 0 && !routes.some(({ path }) => path === template),
  );
  return [
    ...routes.map((served) => {
      if (served.method === "GET") return served.path in RECORDED ? answering(served) : served;
      const until = Object.values(RECORDED).find((entry) => entry.until && served.path.startsWith(entry.until))?.until;
      return until ? noting(served, until) : served;
    }),
    ...lacking.map((path) => answering(route(`GET ${path as `/${string}`}`, { allow: anyUser }, () => []))),
  ];
}
