import { type Fields, type Key, type Leaf, type Tree, encodeParts, validate } from "../fields";

/** How the identifying fields of a kind make its id, and back. */
export interface IdFormat<K> {
  format(key: K): string;
  /** Undefined for text that is no such id. */
  parse(id: string): K | undefined;
}

/** The id of something of which each cluster has one. */
const CLUSTER = "cluster";

export class Identity<F extends Fields> {
  readonly fields: Record<string, Leaf>;
  private readonly spelling: IdFormat<Key<F>>;

  constructor(all: F, spelling?: IdFormat<Key<F>>) {
    const entries = Object.entries(all).filter(
      (entry): entry is [string, Leaf] => entry[1].kind === "leaf" && entry[1].role === "identifier",
    );
    this.fields = Object.fromEntries(entries);
    this.spelling = spelling ?? (slashed(entries) as IdFormat<Key<F>>);
  }

  keyIn(values: Tree): Key<F> {
    const entries = Object.entries(this.fields).map(([name, { options }]) => [name, values[name] ?? options.absent]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Key<F>;
  }

  idOf(key: Key<F>): string {
    return this.spelling.format(key);
  }

  keyOf(id: string): Key<F> {
    const key = this.spelling.parse(id);
    if (key === undefined) throw new Error(`"${id}" is not an id of this kind of resource.`);
    return key;
  }

  configOf(key: Key<F>): Record<string, string> {
    return encodeParts(this.fields, key);
  }

  /** Older engines delete a resource whose import id and stored id differ, so only one spelling is accepted. */
  check(id: string, example: string): void {
    const key = this.spelling.parse(id);
    if (key === undefined || validate(this.fields, key).length > 0) {
      throw new Error(
        `"${id}" is not an id of this kind of resource. One looks like "${example}"; "pulumi-proxmox discover" lists them.`,
      );
    }
    if (this.idOf(key) !== id) throw new Error(`Use the id "${this.idOf(key)}" rather than "${id}".`);
  }
}

/** The fields in the order of their declaration, joined by slashes. Only the last may hold a slash itself. */
function slashed(fields: [string, Leaf][]): IdFormat<Tree> {
  return {
    format: (key) => fields.map(([name, { type }]) => type.encode(key[name])).join("/") || CLUSTER,
    parse(id) {
      if (fields.length === 0) return id === CLUSTER ? {} : undefined;
      const steps = id.split("/");
      const texts = [...steps.slice(0, fields.length - 1), steps.slice(fields.length - 1).join("/")];
      if (texts.length < fields.length || texts.includes("")) return undefined;
      return Object.fromEntries(fields.map(([name, { type }], index) => [name, type.decode(texts[index] ?? "")]));
    },
  };
}
