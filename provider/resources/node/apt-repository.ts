import { field, flag, int, matching, output, scope, text } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { node, onEachNode } from "./common";

interface Entry {
  Types: string[];
  URIs: string[];
  Suites: string[];
  Components?: string[];
  Enabled: number | boolean;
}

interface Repositories {
  digest: string;
  files: { path: string; repositories: Entry[] }[];
  infos: { path: string; index: number; kind: string; message: string }[];
  "standard-repos": { handle: string }[];
}

type Located = Entry & { path: string; index: number };
type Which = { handle?: string; file?: string; index?: number };

const TURNED_OFF = "@turned-off";
const DEBIAN_RELEASES: Partial<Record<string, string>> = { 8: "bookworm", 9: "trixie" };
const pathOf = (name: string): string => url`/nodes/${name}/apt/repositories`;

const entriesOf = ({ files }: Repositories): Located[] =>
  files.flatMap(({ path, repositories }) => repositories.map((entry, index) => ({ ...entry, path, index })));

const placeOf = ({ path, index }: Pick<Located, "path" | "index">): string => `${path}:${index}`;

/** Ceph's components have everyday names, so the address must name the release, or Proxmox be the origin. */
function isOfCeph({ infos }: Repositories, entry: Located, release: string): boolean {
  const named = entry.URIs.flatMap((uri) => /\/(ceph-[a-z]+)(\/|$)/.exec(uri)?.[1] ?? []);
  if (named.length > 0) return named.includes(release);
  return infos.some((info) => placeOf(info) === placeOf(entry) && info.kind === "origin" && info.message === "Proxmox");
}

/**
 * PVE says whether a standard repository is on, but not where it is written. Nor can its word be taken: it knows a
 * mirror by the key that signed its cached index, which is the same for each Ceph release, and is gone once it is off.
 */
async function entriesMeant(pve: Pve, all: Repositories, { handle, file, index }: Which): Promise<Located[]> {
  if (handle === undefined) return entriesOf(all).filter((entry) => entry.path === file && entry.index === index);
  const [, ceph, channel = ""] = /^(?:(ceph-[a-z]+)-)?(.*)$/.exec(handle) ?? [];
  const components = ceph ? [channel] : [`pve-${channel}`, `pve${channel}`];
  const release = DEBIAN_RELEASES[parseInt((await pve.version()).version, 10)];
  return entriesOf(all).filter(
    (entry) =>
      entry.Types.includes("deb") &&
      entry.Components?.some((component) => components.includes(component)) &&
      (release === undefined || entry.Suites.includes(release)) &&
      (!ceph || isOfCeph(all, entry, ceph)),
  );
}

/** Of several entries for one repository, such as a mirror and its origin, those come back on that we turned off. */
async function setEnabled(pve: Pve, name: string, which: Which, enabled: boolean, memo: Record<string, string>) {
  const all = await pve.get<Repositories>(pathOf(name));
  const entries = await entriesMeant(pve, all, which);
  if (enabled && entries.length === 0)
    return void (await pve.put(pathOf(name), { handle: which.handle, digest: all.digest }));
  const turnedOff = entries.filter((entry) => memo[TURNED_OFF]?.split("\n").includes(placeOf(entry)));
  const toTurnOn = turnedOff.length > 0 ? turnedOff : entries.slice(0, 1);
  const wrong = enabled ? toTurnOn : entries.filter(({ Enabled }) => Enabled);
  if (!enabled) memo[TURNED_OFF] = [...new Set([...turnedOff, ...wrong])].map(placeOf).join("\n");
  for (const [position, { path, index }] of wrong.entries()) {
    // Our own first write outdates the digest.
    await pve.post(pathOf(name), { path, index, enabled, digest: position === 0 ? all.digest : undefined });
  }
  if (enabled) delete memo[TURNED_OFF];
}

export const aptRepository = resource("node:AptRepository", {
  description:
    "Turns one of a node's package repositories on or off. A standard one is added if it is missing. " +
    "Deleting the resource puts the earlier state back; PVE cannot remove an entry, so an added one stays, turned off.",
  example: `new proxmox.node.AptRepository("free", { node: "pve1", handle: "no-subscription", enabled: true });
new proxmox.node.AptRepository("paid", { node: "pve1", handle: "enterprise", enabled: false });`,
  importId: "pve1/no-subscription",
  alwaysExists: true,
  fields: {
    node,
    handle: scope(
      "handle",
      matching(/^[a-z][a-z-]*$/, 'a handle such as "no-subscription"'),
      "A standard repository: `enterprise`, `no-subscription`, `test`, `ceph-squid-enterprise` and so on. Give this, or `file` and `index`.",
      { required: false },
    ),
    file: scope(
      "path",
      matching(/^\/etc\/apt\/\S+$/, "a path under /etc/apt/"),
      "The file that holds any other entry.",
      {
        required: false,
      },
    ),
    index: scope("index", int(0), "The entry's position in that file, from 0.", { required: false }),
    enabled: field("enabled", flag, "Whether APT uses it.", { required: true, keep: false }),
    url: output("@url", text, "Where its packages come from, if the node has an entry for it."),
  },
  id: {
    format: (key) => (key.handle === undefined ? `${key.node}${key.file}:${key.index}` : `${key.node}/${key.handle}`),
    parse(id) {
      const [, name, file, index, handle] = /^([^/]+)(?:(\/.+):(\d+)|\/([^/]+))$/.exec(id) ?? [];
      if (name === undefined) return undefined;
      return handle === undefined ? { node: name, file, index: Number(index) } : { node: name, handle };
    },
  },
  validate({ isStated, refuse }) {
    if (isStated("handle") === isStated("file")) refuse("handle", "or file must be given, but not both.");
    else if (isStated("file") !== isStated("index")) refuse("index", "and file go together.");
  },
  api: (pve) => ({
    async read(key) {
      const all = await pve.getShared<Repositories>(pathOf(key.node));
      const entries = await entriesMeant(pve, all, key);
      const isStandard = all["standard-repos"].some(({ handle }) => handle === key.handle);
      if (key.handle === undefined ? entries.length === 0 : !isStandard) return undefined;
      const enabled = entries.find(({ Enabled }) => Enabled);
      return { enabled: enabled !== undefined, "@url": (enabled ?? entries[0])?.URIs[0] };
    },
    update: (key, { after, memo }) =>
      pve.exclusive(`repositories of ${key.node}`, () => setEnabled(pve, key.node, key, after.enabled === "1", memo)),
    list: () =>
      onEachNode(pve, async (name) => {
        const all = await pve.getShared<Repositories>(pathOf(name));
        const written = all["standard-repos"].map(async ({ handle }) =>
          (await entriesMeant(pve, all, { handle })).length > 0 ? [{ handle }] : [],
        );
        return (await Promise.all(written)).flat();
      }),
    async review({ inputs: { node: name, handle, file, index }, creating, plan, markUnknown, refuse }) {
      if (plan.changes.length > 0) markUnknown("url");
      if (!creating || name === undefined) return;
      const all = await pve.getShared<Repositories>(pathOf(name));
      const handles = all["standard-repos"].map((standard) => standard.handle);
      if (handle !== undefined && !handles.includes(handle)) {
        refuse("handle", `is "${handle}", which ${name} does not know. It has: ${handles.join(", ")}.`);
      }
      if (file !== undefined && index !== undefined && (await entriesMeant(pve, all, { file, index })).length === 0) {
        const places = entriesOf(all).map(placeOf);
        refuse("file", `has no entry ${index} on ${name}. The entries are: ${places.join(", ")}.`);
      }
    },
  }),
});
