/** Every kind that the simulator serves through `sectionRoutes` is copied without a line of its own. */
import type { Major, SectionKind } from "../core";
import { modules } from "../modules";
import { asText, at, type Part, type Row, rowsIn, settingsIn } from "./format";
import { each, type Reader } from "./reader";

/** These lists hold every setting, which saves a request for each item. */
const COMPLETE_LIST = /^\/cluster\/(sdn|ha|replication)\b/;

function kindsOf(pve: Major): SectionKind[] {
  const kinds = modules.flatMap(({ routes }) => routes.flatMap(({ sections }) => sections ?? []));
  return [...new Set(kinds)].filter(({ only = pve }) => only === pve);
}

/** SDN keeps what is applied apart from what is staged. */
const viewsOf = (kind: SectionKind): string[] => (kind.extraParams?.list?.running ? ["", "?running=1"] : [""]);
const idOf = (row: Row, idName: string): string => asText(row[idName] ?? row.plugin ?? row.id);

/** The paths that a template stands for: `{node}` is each node, and any other name each item of the list before it. */
async function expand(reader: Reader, template: string): Promise<string[]> {
  const [, parent, name = "", rest] = /^(.*?)\/\{(\w+)\}(.*)$/.exec(template) ?? [];
  if (parent === undefined) return [template];
  const ids = name === "node" ? reader.nodes : (await reader.rows(parent, parent)).map((row) => idOf(row, name));
  return (await Promise.all(ids.map((id) => expand(reader, parent + at`/${id}` + rest)))).flat();
}

async function readList(reader: Reader, kind: SectionKind, path: string): Promise<void> {
  const [rows = []] = await Promise.all(viewsOf(kind).map((view) => reader.rows(path + view, kind.path)));
  if (COMPLETE_LIST.test(path) || kind.omit?.includes("read")) return;
  const ids = rows.map((row) => idOf(row, kind.idName));
  await each(ids, (id) => reader.get(path + at`/${id}`, kind.path, id));
}

export const sectionsPart: Part = {
  read: (reader) =>
    each(kindsOf(reader.pve), async (kind) =>
      each(await expand(reader, kind.path), (path) => readList(reader, kind, path)),
    ),

  load(cluster, replies) {
    for (const kind of kindsOf(cluster.pve)) {
      for (const view of viewsOf(kind)) {
        for (const { path, params, data } of replies.matching(kind.path + view)) {
          const store = kind.store(cluster, { ...params, ...(view && { running: 1 }) });
          for (const row of rowsIn(data).sort((a, b) => Number(a.order ?? 0) - Number(b.order ?? 0))) {
            const id = idOf(row, kind.idName);
            const settings = settingsIn(replies.row(path + at`/${id}`) ?? row, "errors", "order", "next-run");
            store.set(id, { ...settingsIn({ type: row.type ?? null }), ...settings, [kind.idName]: id });
          }
        }
      }
    }
  },
};
