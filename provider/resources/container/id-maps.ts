import { type Config, type Format, field, int, oneOf, records } from "../../fields";
import type { Context } from "../../lifecycle";
import type { Pve } from "../../pve";
import { type NodeFiles, type SshSettings, requireSsh, withNodeFiles } from "../../ssh";
import { type Guest, pathOfConfig } from "../guest";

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

export const sshForIdMaps = ({ settings }: Context): SshSettings =>
  requireSsh(
    settings.ssh,
    "write idMaps",
    "Or add the lxc.idmap lines by hand and leave idMaps out: they are then left as they are.",
  );

export type RawLine = [key: string, value: string];

export async function readIdMaps(pve: Pve, found: Config): Promise<Config> {
  const path = pathOfConfig("lxc", found);
  const config = await pve.getIfExists<{ lxc?: RawLine[] }>(`${path}/config`, { current: true });
  return idMapsIn(Array.isArray(config?.lxc) ? config.lxc : []);
}

export function idMapsIn(rawLines: readonly RawLine[]): Config {
  const lines = rawLines.filter(([key]) => key === "lxc.idmap").map(([, line]) => line);
  return lines.length > 0 ? { [ID_MAPS]: JSON.stringify(lines) } : {};
}

/** Replaces the lines in the config's first section. Snapshots and everything else stay byte for byte. */
export function withIdMaps(file: string, lines: readonly string[]): string {
  const end = file.search(/^\[.*\]\s*$/m);
  const [main, sections] = end < 0 ? [file, ""] : [file.slice(0, end), `\n${file.slice(end)}`];
  const kept = main.replace(/^lxc\.idmap\s*[:=].*\n?/gm, "").trimEnd();
  return [kept, ...lines.map((line) => `lxc.idmap: ${line}`), sections].join("\n");
}

export async function writeIdMaps(guest: Guest, raw = "[]"): Promise<void> {
  const { pve, node, label } = guest;
  const path = `/etc/pve/nodes/${node}/lxc/${guest.vmid}.conf`;
  pve.status(`writing the id map of ${label} over SSH`);
  await withNodeFiles(pve, sshForIdMaps(guest.context), node, async (files) => {
    await warnOfMissingGrants(guest, files, idMaps.type.decode(raw));
    const file = (await files.read(path))?.toString();
    if (file === undefined) throw new Error(`${path} is not on the host that SSH reached. Check ssh.nodes.${node}.`);
    // SFTP cannot take PVE's lock, so the least that we can do is to stay out of a backup's or a snapshot's way.
    const lock = /^lock: (.*)$/m.exec(file)?.[1];
    if (lock)
      throw new Error(`${label} is locked (${lock}), so idMaps was not written. Try again when that has ended.`);
    await files.write(path, withIdMaps(file, JSON.parse(raw) as string[]), { mode: 0o640 });
  });
  await guest.reread();
}

async function warnOfMissingGrants(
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
