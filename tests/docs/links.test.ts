import { existsSync } from "node:fs";
import { posix } from "node:path";
import { inRoot } from "../../tools/paths";
import { pages, withoutFences } from "./pages";

/** As GitHub makes them from headings. */
const anchorsOf = (text: string) =>
  [...withoutFences(text).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

const links = [...pages].flatMap(([from, text]) =>
  [...withoutFences(text).matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(([, file, anchor]) => {
    const path = file ? posix.join(posix.dirname(from), file).replace(/\/$/, "") : from;
    return { from, path: pages.has(`${path}/README.md`) ? `${path}/README.md` : path, anchor };
  }),
);

test("every relative link and anchor resolves", () => {
  const broken = links.filter(({ path, anchor }) =>
    pages.has(path) ? anchor !== undefined && !anchorsOf(pages.get(path)).includes(anchor) : !existsSync(inRoot(path)),
  );
  expect(broken).toEqual([]);
});

test("every page can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) for (const { from, path } of links) if (from === page) reached.add(path);
  expect([...pages.keys()].filter((path) => !reached.has(path))).toEqual([]);
});
