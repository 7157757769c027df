import { type Config, type Format, field, int, oneOf, records } from "../../fields";
import type { NodeFiles } from "../../ssh";
import type { Guest } from "../guest";

export const ID_MAPS = "@idmaps";

/** `u 0 100000 65536` */
const lineFormat: Format = {
  parse(raw) {
    const [type = "", container = "", host = "", count = ""] = raw.trim().split(/\s+/);
    return { type: `${type}id`, container, host, count };
  },
  print: ({ type = "", container, host, count }) => `${type[0]} ${container} ${host} ${count}`,
};

const id = int(0, 2 ** 32 - 2);
const rangeFields = {
  type: field("type", oneOf("uid", "gid"), "Whether it maps users or groups.", { required: true }),
  containerId: field("container", id, "The first id, as the container sees it.", { required: true }),
  hostId: field("host", id, "The first id on the node.", { required: true }),
  count: field("count", int(1, 2 ** 32 - 1), "How many ids follow.", { required: true }),
};

export const idMaps = field(
  ID_MAPS,
  records("IdMap", rangeFields, { format: lineFormat, unordered: true }),
  "The whole map of user and group ids (`lxc.idmap`). Changing it needs the provider's `ssh`, and does not change the owners of existing files.",
);

type Range = NonNullable<typeof idMaps.value>[number];

/** Why LXC would refuse to start with these ranges. */
export function idMapProblem(ranges: readonly Range[]): string | undefined {
  for (const type of ranges.length > 0 ? ["uid", "gid"] : []) {
    const own = ranges.filter((range) => range.type === type);
    if (!own.some(({ containerId }) => containerId === 0)) {
      return `maps no ${type} 0. It replaces the default map, so add { type: "${type}", containerId: 0, hostId: 100000, count: … }.`;
    }
    for (const side of ["containerId", "hostId"] as const) {
      const spans = own
        .map((range) => ({ first: range[side] ?? 0, count: range.count ?? 0 }))
        .sort((a, b) => a.first - b.first);
      const overlap = spans.find(({ first }, index) =>
        spans.slice(0, index).some((span) => first < span.first + span.count),
      );
      if (overlap) return `maps the ${type} ${side} ${overlap.first} twice. Shorten the range before it.`;
    }
  }
  return undefined;
}

export function idMapsIn(rawLines: readonly (readonly [string, string])[]): Config {
  const lines = rawLines.filter(([key]) => key === "lxc.idmap").map(([, line]) => line);
  return lines.length > 0 ? { [ID_MAPS]: JSON.stringify(lines) } : {};
}

export async function warnOfMissingGrants(
  { pve, node, label }: Guest,
  files: NodeFiles,
  ranges: readonly Range[],
): Promise<void> {
  for (const type of ["uid", "gid"]) {
    const text = (await files.read(`/etc/sub${type}`))?.toString() ?? "";
    const grants = [...text.matchAll(/^(?:root|0):(\d+):(\d+)/gm)].map(
      ([, first, count]) => [Number(first), Number(count)] as const,
    );
    const missing = ranges
      .filter((range) => range.type === type)
      .filter(
        ({ hostId = 0, count = 0 }) =>
          !grants.some(([first, granted]) => first <= hostId && hostId + count <= first + granted),
      )
      .map(({ hostId, count }) => `root:${hostId}:${count}`);
    if (missing.length > 0)
      pve.warn(`${label} may not start until /etc/sub${type} on ${node} has ${missing.join(" and ")}.`);
  }
}
