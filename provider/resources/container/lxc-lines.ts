import type { Config } from "../../fields";
import type { Context } from "../../lifecycle";
import type { Change } from "../../plan";
import type { Pve } from "../../pve";
import { type SshSettings, requireSsh, withNodeFiles } from "../../ssh";
import { type Guest, pathOfConfig } from "../guest";
import { ID_MAPS, idMaps, idMapsIn, warnOfMissingGrants } from "./id-maps";
import { RAW_CONFIG, rawConfigIn } from "./raw-config";

// PVE's API shows a container's `lxc.*` lines, and takes none: they are written into its config file over SSH.

export type RawLine = [key: string, value: string];

/** By our key, the field that holds such lines. */
export const LXC_FIELDS: Readonly<Record<string, string>> = { [ID_MAPS]: "idMaps", [RAW_CONFIG]: "rawConfig" };

export const sshForLxcLines = ({ settings }: Context, field = ""): SshSettings =>
  requireSsh(
    settings.ssh,
    `write ${field}`,
    `Or add the lxc.* lines by hand and leave ${field} out: they are then left as they are.`,
  );

export const lxcLinesIn = (lines: readonly RawLine[]): Config => ({ ...idMapsIn(lines), ...rawConfigIn(lines) });

export async function readLxcLines(pve: Pve, found: Config): Promise<Config> {
  const config = await pve.getIfExists<{ lxc?: RawLine[] }>(`${pathOfConfig("lxc", found)}/config`, { current: true });
  return lxcLinesIn(Array.isArray(config?.lxc) ? config.lxc : []);
}

/** Replaces one field's lines in the config's first section. Snapshots and everything else stay byte for byte. */
export function withLines(file: string, { key, after = "[]" }: Pick<Change, "key" | "after">): string {
  const end = file.search(/^\[.*\]\s*$/m);
  const [main, sections] = end < 0 ? [file, ""] : [file.slice(0, end), `\n${file.slice(end)}`];
  const [old, prefix] =
    key === ID_MAPS ? [/^lxc\.idmap\s*[:=].*\n?/gm, "lxc.idmap: "] : [/^lxc\.(?!idmap\s*[:=]).*\n?/gm, ""];
  const lines = (JSON.parse(after) as string[]).map((line) => prefix + line);
  return [main.replace(old, "").trimEnd(), ...lines, sections].join("\n");
}

export async function writeLxcLines(guest: Guest, changes: readonly Change[]): Promise<void> {
  const { pve, node, label } = guest;
  const path = `/etc/pve/nodes/${node}/lxc/${guest.vmid}.conf`;
  const fields = changes.map(({ key }) => LXC_FIELDS[key]).join(" and ");
  pve.status(`writing ${fields} of ${label} over SSH`);
  await withNodeFiles(pve, sshForLxcLines(guest.context, fields), node, async (files) => {
    const ranges = changes.find(({ key }) => key === ID_MAPS)?.after;
    if (ranges) await warnOfMissingGrants(guest, files, idMaps.type.decode(ranges));
    const file = (await files.read(path))?.toString();
    if (file === undefined) throw new Error(`${path} is not on the host that SSH reached. Check ssh.nodes.${node}.`);
    // SFTP cannot take PVE's lock, so the least that we can do is to stay out of a backup's or a snapshot's way.
    const lock = /^lock: (.*)$/m.exec(file)?.[1];
    if (lock)
      throw new Error(`${label} is locked (${lock}), so ${fields} was not written. Try again when that has ended.`);
    await files.write(path, changes.reduce(withLines, file), { mode: 0o640 });
  });
  await guest.reread();
}
