/** Properties as Pulumi sends them: JSON, with markers for secrets and for values that are not known yet. */
export type WireObject = Record<string, unknown>;
type Path = readonly (string | number)[];

export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/** Unknown booleans, numbers, lists, assets, archives and objects have markers of their own. */
const UNKNOWN_MARKERS = new Set([
  UNKNOWN,
  "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
  "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
  "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
  "030794c1-ac77-496b-92df-f27374a8bd58",
  "e48ece36-62e2-4504-bad9-02848725956a",
  "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
]);
const SIGNATURE = "4dabf18193072939515e22adb298388d";
const SECRET = "1b47061264138c4ac30d75fd1eb44270";

/** Plain values, with the markers kept aside as paths. A list is one value: it is secret or unknown as a whole. */
export interface Properties {
  readonly values: Record<string, unknown>;
  readonly secret: readonly Path[];
  /** These are absent from `values`. */
  readonly unknown: readonly Path[];
}

const isObject = (value: unknown): value is WireObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const isSecret = (value: unknown): value is { value: unknown } => isObject(value) && value[SIGNATURE] === SECRET;
export const asSecret = (value: unknown): WireObject => ({ [SIGNATURE]: SECRET, value });

export function unwrap(wire: WireObject): Properties {
  const secret: Path[] = [];
  const unknown: Path[] = [];
  /** `whole` is the path of the list or asset that the value lies in. */
  const plain = (value: unknown, path: Path, whole?: Path): unknown => {
    if (isSecret(value)) {
      secret.push(whole ?? path);
      return plain(value.value, path, whole);
    }
    if (typeof value === "string" && UNKNOWN_MARKERS.has(value)) {
      unknown.push(whole ?? path);
      return undefined;
    }
    if (!Array.isArray(value) && !isObject(value)) return value ?? undefined;
    const unknownBefore = unknown.length;
    const inner = whole ?? (Array.isArray(value) || SIGNATURE in value ? path : undefined);
    const result = Array.isArray(value)
      ? value.map((item, index) => plain(item, [...path, index], inner))
      : Object.fromEntries(
          Object.entries(value)
            .map(([name, item]) => [name, plain(item, [...path, name], inner)] as const)
            .filter(([, item]) => item !== undefined),
        );
    return inner && unknown.length > unknownBefore ? undefined : result;
  };
  return { values: plain(wire, []) as WireObject, secret, unknown };
}

/** Puts the markers back. A secret path that holds nothing is passed over. */
export function wrap({ values, secret, unknown }: Properties): WireObject {
  const withUnknowns = unknown.reduce((tree, path) => replace(tree, path, () => UNKNOWN), values);
  return secret.reduce((tree, path) => markSecret(tree, path), withUnknowns);
}

export const markSecret = (tree: WireObject, path: Path): WireObject =>
  replace(tree, path, (value) =>
    value === undefined || value === UNKNOWN || isSecret(value) ? value : asSecret(value),
  );

function replace(tree: WireObject, [step, ...rest]: Path, change: (value: unknown) => unknown): WireObject {
  if (step === undefined) return tree;
  const current = Object.hasOwn(tree, step) ? tree[step] : undefined;
  if (rest.length === 0) {
    const next = change(current);
    return next === undefined ? tree : { ...tree, [step]: next };
  }
  // What lies in a secret or an unknown is already covered.
  if (isSecret(current) || (current !== undefined && !isObject(current))) return tree;
  const inner = replace(current ?? {}, rest, change);
  return current === undefined && Object.keys(inner).length === 0 ? tree : { ...tree, [step]: inner };
}
