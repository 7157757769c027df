import { checkDigest, digestOf, failure, flag, int, type Major, required, route, text } from "../core";
import { defineNodeState, mayAudit, mayModify } from "./settings";

interface Source {
  path: string;
  uri: string;
  suite: string;
  component: string;
}

interface Repository extends Source {
  enabled: boolean;
  /** APT has its index, and Proxmox signed that. */
  signedByProxmox?: boolean;
}

const RELEASES = {
  8: { suite: "bookworm", extension: "list", ceph: ["quincy", "reef", "squid"], test: "pvetest" },
  9: { suite: "trixie", extension: "sources", ceph: ["squid"], test: "pve-test" },
};
const FOLDER = "/etc/apt/sources.list.d";

function standardSources(pve: Major): Map<string, Source> {
  const { suite, extension, ceph, test } = RELEASES[pve];
  const sources = new Map<string, Source>();
  for (const channel of ["enterprise", "no-subscription", "test"]) {
    const isPaid = channel === "enterprise";
    const site = isPaid ? "https://enterprise.proxmox.com/debian" : "http://download.proxmox.com/debian";
    const freePath = pve === 8 ? "/etc/apt/sources.list" : `${FOLDER}/proxmox.sources`;
    const path = isPaid ? `${FOLDER}/pve-enterprise.${extension}` : freePath;
    sources.set(channel, { path, suite, uri: `${site}/pve`, component: channel === "test" ? test : `pve-${channel}` });
    for (const release of ceph) {
      const source = { path: `${FOLDER}/ceph.${extension}`, suite, uri: `${site}/ceph-${release}`, component: channel };
      sources.set(`ceph-${release}-${channel}`, source);
    }
  }
  return sources;
}

export const repositoriesOf = defineNodeState((_, { pve }): Repository[] => {
  const debian = {
    path: pve === 8 ? "/etc/apt/sources.list" : `${FOLDER}/debian.sources`,
    uri: "http://deb.debian.org/debian",
    suite: RELEASES[pve].suite,
    component: "main",
  };
  const paid = [...standardSources(pve)].filter(([handle]) => /^(ceph-squid-)?enterprise$/.test(handle));
  return [debian, ...paid.map(([, source]) => source)].map((source) => ({ ...source, enabled: true }));
});

const entriesFor = (all: Repository[], { uri, component }: Source): Repository[] =>
  all.filter((entry) => (entry.uri === uri || entry.signedByProxmox) && entry.component === component);

function describeFile(all: Repository[], path: string): object {
  const type = path.endsWith(".sources") ? "sources" : "list";
  const entries = all.filter((entry) => entry.path === path);
  return {
    path,
    "file-type": type,
    digest: [...Buffer.from(digestOf(entries), "hex")],
    repositories: entries.map(({ uri, suite, component, enabled }) => ({
      Types: ["deb"],
      URIs: [uri],
      Suites: [suite],
      Components: [component],
      FileType: type,
      Enabled: Number(enabled),
    })),
  };
}

const digest = text({ maxLength: 80 });

export const aptRoutes = [
  route("GET /nodes/{node}/apt/repositories", { allow: mayAudit }, ({ cluster, node }) => {
    const all = repositoriesOf(cluster, node);
    const standard = [...standardSources(cluster.pve)].map(([handle, source]) => {
      const entries = entriesFor(all, source);
      const status = entries.length > 0 ? Number(entries.some(({ enabled }) => enabled)) : undefined;
      return { handle, name: handle, status };
    });
    const files = [...new Set(all.map(({ path }) => path))].map((path) => describeFile(all, path));
    const infos = all.flatMap((entry) => {
      const index = all.filter(({ path }) => path === entry.path).indexOf(entry);
      const isProxmox = entry.signedByProxmox ?? entry.uri.includes(".proxmox.com/");
      return isProxmox ? { path: entry.path, index, kind: "origin", message: "Proxmox" } : [];
    });
    return { digest: digestOf(all), errors: [], infos, files, "standard-repos": standard };
  }),

  route(
    "PUT /nodes/{node}/apt/repositories",
    { params: { handle: required(text()), digest }, allow: mayModify },
    ({ cluster, node, params }) => {
      const all = repositoriesOf(cluster, node);
      const source = standardSources(cluster.pve).get(params.handle);
      if (!source) throw failure(`unknown variant \`${params.handle}\``);
      checkDigest(params.digest, digestOf(all));
      const [existing] = entriesFor(all, source);
      if (existing) existing.enabled = true;
      else all.push({ ...source, enabled: true });
    },
  ),

  route(
    "POST /nodes/{node}/apt/repositories",
    { params: { path: required(text()), index: required(int()), enabled: flag(), digest }, allow: mayModify },
    ({ cluster, node, params: { path, index, enabled, digest: sent } }) => {
      const all = repositoriesOf(cluster, node);
      checkDigest(sent, digestOf(all));
      const entries = all.filter((entry) => entry.path === path);
      if (entries.length === 0) throw failure(`invalid path - ${path}`);
      const entry = entries[index];
      if (!entry) throw failure(`invalid index - ${index}`);
      if (enabled !== undefined) entry.enabled = enabled === 1;
    },
  ),
];
