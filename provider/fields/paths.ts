/** The way to a value in a resource's inputs or outputs. Numbers are list positions. */
export type Path = readonly (string | number)[];
export type Tree = Record<string, unknown>;

export const isTree = (value: unknown): value is Tree =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Pulumi's spelling: `disks.scsi0.size`, `extraConfig["a.b"]`, `rules[0]`. */
export function formatPath(path: Path): string {
  return path
    .map((step, index) => {
      if (typeof step === "number" || !/^[A-Za-z_]\w*$/.test(step)) return `[${JSON.stringify(step)}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join("");
}

export function parsePath(text: string): Path {
  const steps = text.matchAll(/\["((?:[^"\\]|\\.)*)"\]|\[(\d+)\]|([^.[\]]+)/g);
  return [...steps].map(([, quoted, position, plain]) =>
    position === undefined ? (plain ?? unescaped(quoted ?? "")) : Number(position),
  );
}

/** JSON's escapes, as `formatPath` writes them. In a path that a person wrote, a backslash may precede anything. */
const unescaped = (quoted: string): string =>
  quoted.replace(/\\([bfnrt]|u[0-9a-f]{4})|\\(.)/g, (escape, known?: string, other?: string) =>
    known ? (JSON.parse(`"${escape}"`) as string) : (other ?? ""),
  );

/** Whether `path` is `parent` or lies below it. A `*` in the parent fits any step. */
export const isWithin = (path: Path, parent: Path): boolean =>
  parent.length <= path.length && parent.every((step, index) => step === "*" || step === path[index]);

export const isWithinAny = (path: Path, parents: readonly Path[]): boolean =>
  parents.some((parent) => isWithin(path, parent));

export function valueAt(tree: unknown, path: Path): unknown {
  return path.reduce<unknown>((node, step) => {
    if (Array.isArray(node) && typeof step === "number") return node[step];
    return isTree(node) && Object.hasOwn(node, step) ? node[step] : undefined;
  }, tree);
}

/** A copy with the value at the path, or without the path if the value is undefined. */
export function withValue(tree: Tree, path: Path, value: unknown): Tree {
  const [step, ...rest] = path;
  if (step === undefined) return tree;
  const { [step]: current, ...others } = tree;
  if (rest.length === 0) return value === undefined ? others : { ...tree, [step]: value };
  if (value === undefined && !isTree(current)) return tree;
  return { ...tree, [step]: withValue(isTree(current) ? current : {}, rest, value) };
}
