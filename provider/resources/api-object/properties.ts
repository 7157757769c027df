import { type Config, MASK, type ValueType, exactText, field, json, toConfig } from "../../fields";
import type { Change } from "../../plan";
import { Entries } from "../cluster/values";

/** A property as PVE takes it. */
export type Text = string | string[];
type Memo = Record<string, string>;

/** What is remembered of one property. */
interface Written {
  secret: boolean;
  /** As the program spelled it, in JSON. */
  sent?: string;
  /** What PVE showed for it right afterwards: null for nothing, and undefined until it has been read. */
  shown?: Text | null;
}

export const PARAMETER = /^[a-z][\w-]*$/i;
const names = {
  pattern: /^(?!(delete|digest)$)[a-zA-Z][\w-]*$/,
  summary: "PVE's names for its parameters, apart from `delete` and `digest`",
};
/** An import cannot know which properties are secrets, so it goes by their names. */
const LOOKS_SECRET = /pass(word|wd|phrase)|secret|token|keyring|headers?$|(^|[-_])keys?$|^(data|tfa)$/i;

const plain = new Entries("property");
const secret = new Entries("secret");
const WRITTEN = "@written:";

const scalarText = (value: unknown): string => toConfig({ value }).value ?? "";
const textOf = (value: unknown): Text => (Array.isArray(value) ? value.map(scalarText) : scalarText(value));
const isScalar = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);
const isSendable = (value: unknown): boolean => (Array.isArray(value) ? value.every(isScalar) : isScalar(value));
const isBlank = (value: unknown): boolean => value === "" || (Array.isArray(value) && value.length === 0);

/** Kept as JSON, so that a list and a text that looks like one stay apart. */
const anyValue: ValueType<unknown> = {
  ...json({ kind: "any" }),
  problem: (value) =>
    isSendable(value)
      ? undefined
      : 'must be a text, a number, a boolean or a list of those. Write a property string as text: "a=1,b=2"',
  encode: (value) => (isBlank(value) ? "" : JSON.stringify(value)),
  canonical: (raw) => JSON.stringify(textOf(JSON.parse(raw))),
};
const secretText: ValueType<string> = { ...(anyValue as ValueType<string>), shape: exactText.shape };

/** The baseline of a password is only its mask, which must never be written. */
const satisfiedBy = (live: string, wanted: string): boolean =>
  wanted === JSON.stringify(MASK) || anyValue.canonical?.(live) === anyValue.canonical?.(wanted);

export const propertyFields = {
  properties: plain.field(
    "Property",
    names,
    field(
      "property",
      anyValue,
      "Its parameters: texts, numbers, booleans, or lists for those that PVE takes as arrays.",
    ),
  ),
  secretProperties: secret.field(
    "SecretProperty",
    names,
    field("secret", secretText, "Parameters that are secret, whether or not PVE returns them.", {
      secret: true,
      satisfiedBy,
    }),
  ),
};

export interface Declared {
  properties?: Record<string, unknown>;
  secretProperties?: Record<string, unknown>;
}

const recall = (memo: Memo, name: string): Written | undefined =>
  JSON.parse(memo[WRITTEN + name] ?? "null") as Written | undefined;
const remember = (memo: Memo, name: string, written: Written): void =>
  void (memo[WRITTEN + name] = JSON.stringify(written));
const states = (map: object = {}, name: string): boolean => Object.hasOwn(map, name);

/** PVE prints many lists in an order that changes from one request to the next. */
const inAnyOrder = (shown: Text | null): string =>
  JSON.stringify(typeof shown === "string" ? shown.split(",").sort() : shown);

/**
 * The properties of a reply. We cannot know what PVE respells, drops as a default or hides, so a property counts as
 * what was written for as long as PVE shows what it showed right after that write.
 */
export function readProperties(reply: object, inputs: Declared, memo: Memo, warn: (message: string) => void): Config {
  const values = new Map(Object.entries(reply).filter(([name, value]) => names.pattern.test(name) && value !== null));
  const remembered = Object.keys(memo).flatMap((key) => (key.startsWith(WRITTEN) ? key.slice(WRITTEN.length) : []));
  const entries = [...new Set([...values.keys(), ...remembered])].flatMap((name) => {
    const value: unknown = values.get(name);
    const shown = value === undefined ? null : textOf(value);
    const live = shown === null ? "" : anyValue.encode(isSendable(value) ? value : shown);
    const written = recall(memo, name) ?? { secret: LOOKS_SECRET.test(name) || value === MASK };
    if (states(inputs.secretProperties, name)) written.secret = true;
    else if (states(inputs.properties, name)) written.secret = false;

    if (written.sent !== undefined && written.shown === undefined) {
      written.shown = shown;
      // The warning quotes nothing: a respelled `pulumi.secret` would get past the redaction.
      if (!written.secret && shown !== null && inAnyOrder(shown) !== inAnyOrder(textOf(JSON.parse(written.sent))))
        warn(
          `PVE shows properties.${name} otherwise than it was sent. That counts as the declared value; check it in PVE.`,
        );
    } else if (written.sent === undefined && typeof shown === "string" && shown.includes(",")) {
      Object.assign(written, { sent: live, shown });
    }
    if (written.sent !== undefined || written.secret) remember(memo, name, written);

    const raw =
      written.sent !== undefined && inAnyOrder(written.shown ?? null) === inAnyOrder(shown) ? written.sent : live;
    const asSecret = raw && typeof JSON.parse(raw) !== "string" ? JSON.stringify(scalarText(JSON.parse(raw))) : raw;
    return raw === ""
      ? []
      : Object.entries(written.secret ? secret.spread([[name, asSecret]]) : plain.spread([[name, raw]]));
  });
  return Object.fromEntries(entries);
}

/** A property's text in a config, in whichever of the two maps it is. */
export function textIn(config: Config, name: string): Text | undefined {
  const raw = [...secret.gather(config), ...plain.gather(config)].find(([other]) => other === name)?.[1];
  return raw === undefined || raw === JSON.stringify(MASK) ? undefined : textOf(JSON.parse(raw));
}

export interface Edits {
  set: Record<string, Text>;
  unset: string[];
  /** To be called once PVE has taken them. */
  done(): void;
}

/** What a write sends. A property that moves from one map to the other is set, not unset. */
export function editsOf({
  changes,
  inputs,
  memo,
}: {
  changes: readonly Change[];
  inputs: Declared;
  memo: Memo;
}): Edits {
  const changed = Object.fromEntries(changes.map(({ key, after }) => [key, after ?? ""]));
  const edits = [
    ...plain
      .gather(changed)
      .flatMap(([name, raw]) => (states(inputs.secretProperties, name) ? [] : { name, raw, secret: false })),
    ...secret
      .gather(changed)
      .flatMap(([name, raw]) => (states(inputs.properties, name) ? [] : { name, raw, secret: true })),
  ];
  return {
    set: Object.fromEntries(edits.flatMap(({ name, raw }) => (raw ? [[name, textOf(JSON.parse(raw))]] : []))),
    unset: edits.flatMap(({ name, raw }) => (raw ? [] : name)),
    done: () => edits.forEach(({ name, raw, secret }) => remember(memo, name, { secret, sent: raw || undefined })),
  };
}
