import { type Config, type Format, isVirtual } from "./formats";
import { type ValueType, text } from "./types";

/** What may be said of a field, or of a group or device for all the fields in it. */
export interface Traits {
  /** What a change takes. With `liveWith`, it is live where the object has that feature, and else takes a restart. */
  effect?: "live" | "restart" | "replace" | { liveWith: string };
  /** The first PVE release that has it: "9.0". */
  since?: string;
  /** Only a password login as root@pam may write it; a function decides by the key's whole text. */
  rootOnly?: boolean | ((raw: string) => boolean);
}

export interface LeafOptions<T> extends Traits {
  /** A program must state it. Never for secrets, which an import cannot read. */
  required?: boolean;
  /** What PVE assumes when the key is absent. Compared and reported, never written unasked. */
  absent?: T;
  /** Like `absent`, but only compared. The output stays optional, as a required one has another type in Go. */
  assumed?: T;
  /** PVE always reports it, so the output is never undefined. */
  always?: boolean;
  /** Keeps its current value when a program stops declaring it. */
  keep?: boolean;
  /** PVE requires it: a new object or device must have it, and it is kept like `keep`. */
  needed?: boolean;
  /** PVE makes it up when it is omitted: unknown in preview, and left out of imports. */
  generated?: boolean;
  /** Whether an import writes it into the program, where the default is wrong. */
  imported?: boolean | ((raw: string, config: Config, key: string) => boolean);
  secret?: boolean;
  /** For the entries of a map: the keys whose values are secret in outputs, and left out of an import. */
  secretKeys?: RegExp;
  /** For a top-level output: the inputs that it may reveal. It is secret when a part of one of them is. */
  reveals?: readonly string[];
  /** PVE returns a mask for it, or nothing at all. State remembers what was written. Implies `secret`. */
  writeOnly?: "masked" | "hidden";
  /** Sent to unset it, where the route has no `delete`. */
  unsetWith?: string;
  /** Parts of the same property string that cannot stand beside it. */
  clears?: readonly string[];
  /** Replaces the comparison, for a value that others can fulfil: a larger disk, a pinned machine type. */
  satisfiedBy?(live: string, wanted: string, config: Config): boolean;
  /** For a size that cannot be lowered: what has it, for the refusal. Set it with `growsOnly`. */
  neverShrinks?: string;
  /** For a field that only some changes replace. `to` is undefined when it is not known yet. */
  replaces?(from: string | undefined, to: string | undefined): boolean;
  /** Adapts a baseline value to the object as it will be. */
  restore?(baseline: string | undefined, config: Config): string | undefined;
  /** The value of a name that a program omits, from the Pulumi name and the other inputs, which are not yet checked. */
  autoName?: (pulumiName: string, inputs: Readonly<Record<string, unknown>>) => string;
  /** A setting that matters at create only. */
  source?: boolean;
  /** A setting whose change is work for `update`, not just a note in state. */
  acts?: boolean;
}

export interface Leaf<T = unknown> {
  readonly kind: "leaf";
  /** An option lives in PVE; a setting only steers the provider; an output is only reported. */
  readonly role: "option" | "identifier" | "setting" | "output";
  readonly type: ValueType<T>;
  readonly description: string;
  readonly options: LeafOptions<T>;
  /** PVE's name for it: a key, or a part when it lies inside a property string. */
  readonly name?: string;
  readonly holder?: { key: string; format: Format };
  readonly value?: T;
}

export interface Group<T = unknown> {
  readonly kind: "group";
  readonly description: string;
  readonly fields: Fields;
  readonly options: Traits & { format?: Format; source?: boolean };
  readonly value?: T;
}

export interface DeviceOptions extends Traits {
  format: Format;
  /** Parts, by PVE's names, for a device that we make from nothing. */
  startingValues?: Config;
  /** Whether a key's text is this kind of device, where kinds share slots. */
  holds?(raw: string): boolean;
  /** For a device that holds data: its name. Such a device is never restored or reverted, and is ours only while it holds that. */
  dataOf?(raw: string): string;
}

/** A property string whose very presence a program can declare. */
export interface Device<T = unknown> {
  readonly kind: "device";
  readonly description: string;
  readonly key?: string;
  readonly fields: Fields;
  readonly options: DeviceOptions;
  readonly value?: T;
}

export interface Slots {
  /** "net0 to net31" */
  readonly summary: string;
  keyOf(slot: string): string | undefined;
  slotOf(key: string): string | undefined;
}

export interface SlotMap<T = unknown> {
  readonly kind: "map";
  readonly description: string;
  /** Names the element's type in the SDKs. */
  readonly name: string;
  readonly slots: Slots;
  readonly element: Leaf | Group | Device;
  readonly options: Traits;
  readonly value?: Record<string, T>;
}

export type FieldNode = Leaf | Group | Device | SlotMap;
export type Fields = Readonly<Record<string, FieldNode>>;

type ValueOf<N extends FieldNode> = NonNullable<N["value"]>;
type Marked<F extends Fields, Mark> = { [K in keyof F as F[K] extends Mark ? K : never]: ValueOf<F[K]> };
type Required = { readonly options: { required: true } };
type Identifying = { readonly role: "identifier" };
type Always = { readonly options: { always: true } };

/** Any of the fields, as in a preview, where some may not be known yet. */
export type Values<F extends Fields> = { [K in keyof F]?: ValueOf<F[K]> };
/** The fields that say which object is meant. */
export type Key<F extends Fields> = Partial<Marked<F, Identifying>> & Marked<F, Identifying & Always>;
export type Inputs<F extends Fields> = Values<F> & Marked<F, Required>;

type LeafWith<T, O> = O extends { required: true } ? Leaf<T> & Required : Leaf<T>;

/** An option of the object in PVE. */
export function field<T, const O extends LeafOptions<NoInfer<T>> = LeafOptions<T>>(
  name: string,
  type: ValueType<T>,
  description: string,
  options?: O & LeafOptions<NoInfer<T>>,
): LeafWith<T, O> {
  return { kind: "leaf", role: "option", name, type, description, options: options ?? {} } as LeafWith<T, O>;
}

/** An input that steers the provider and that PVE does not hold. Also a function's argument. */
export function setting<T, const O extends LeafOptions<NoInfer<T>> = LeafOptions<T>>(
  type: ValueType<T>,
  description: string,
  options?: O & LeafOptions<NoInfer<T>>,
): LeafWith<T, O> {
  return { kind: "leaf", role: "setting", type, description, options: options ?? {} } as LeafWith<T, O>;
}

/** A value that is only reported, read from the key of that name. */
export function output<T>(
  name: string,
  type: ValueType<T>,
  description: string,
  options: LeafOptions<NoInfer<T>> = {},
): Leaf<T> {
  return { kind: "leaf", role: "output", name, type, description, options };
}

/** A part of the object's id that a program must state, such as its node. Changing it replaces the object. */
export function scope<T, const O extends LeafOptions<NoInfer<T>> = LeafOptions<T>>(
  name: string,
  type: ValueType<T>,
  description: string,
  options?: O & LeafOptions<NoInfer<T>>,
): Leaf<T> & Identifying & (O extends { required: false } ? unknown : Always & Required) {
  const required = options?.required ?? true;
  const all: LeafOptions<T> = { required, always: required, keep: true, effect: "replace", ...options };
  return { kind: "leaf", role: "identifier", name, type, description, options: all } as Leaf<T> &
    Identifying &
    Always &
    Required;
}

/** The object's own name, which defaults to its Pulumi name. */
export function identifier(
  name: string,
  description: string,
  type = text,
): Leaf<string> & Identifying & Always & Required {
  const options = { required: false, always: true, autoName: (pulumiName: string) => pulumiName };
  return scope(name, type, `${description} Defaults to the resource's Pulumi name.`, options);
}

/** Puts fields inside the property string of a key; their PVE names become its parts. */
export function within<F extends Readonly<Record<string, Leaf>>>(key: string, format: Format, fields: F): F {
  const entries = Object.entries(fields).map(([name, leaf]) => [name, { ...leaf, holder: { key, format } }]);
  return Object.fromEntries(entries) as F;
}

export function group<F extends Fields>(
  description: string,
  fields: F,
  options: Group["options"] = {},
): Group<Values<F>> {
  return { kind: "group", description, fields, options };
}

/** A device of which there is at most one. */
export function device<F extends Fields>(
  key: string,
  description: string,
  fields: F,
  options: DeviceOptions,
): Device<Values<F>> {
  return { kind: "device", description, key, fields, options };
}

/** Numbered devices, keyed by PVE's slot. */
export function devices<F extends Fields>(
  name: string,
  description: string,
  { slots, fields, ...options }: DeviceOptions & { slots: Slots; fields: F },
): SlotMap<Values<F>> {
  return {
    kind: "map",
    name,
    description,
    slots,
    element: { kind: "device", description, fields, options },
    options: {},
  };
}

/** Numbered keys that are no devices: each holds one value, or one group with a `format`. */
export function slotMap<T>(name: string, slots: Slots, element: Leaf<T> | Group<T>): SlotMap<T> {
  return { kind: "map", name, description: element.description, slots, element, options: {} };
}

/** `numbered({ net: 32 })` is net0 to net31. With a `keyPrefix`, net0 stands for the key `ipconfig0`. */
export function numbered(counts: Readonly<Record<string, number>>, keyPrefix?: string): Slots {
  const keys = new Map<string, string>();
  for (const [prefix, count] of Object.entries(counts)) {
    for (let index = 0; index < count; index++) keys.set(`${prefix}${index}`, `${keyPrefix ?? prefix}${index}`);
  }
  const slots = new Map([...keys].map(([slot, key]) => [key, slot]));
  return {
    summary: Object.entries(counts)
      .map(([prefix, count]) => `${prefix}0 to ${prefix}${count - 1}`)
      .join(", "),
    keyOf: (slot) => keys.get(slot),
    slotOf: (key) => slots.get(key),
  };
}

/** Whether one of the fields stands for the key. */
export function ownsKey(fields: Fields, key: string): boolean {
  return Object.values(fields).some((node) => {
    if (node.kind === "leaf") return (node.holder?.key ?? node.name) === key;
    if (node.kind === "map") return node.slots.slotOf(key) !== undefined;
    return node.kind === "device" ? node.key === key : ownsKey(node.fields, key);
  });
}

/** Every key that the fields do not stand for and that is not `reserved`: the slots of `extraConfig`. */
export function otherKeys(fields: Fields, reserved: RegExp): Slots {
  const free = new Map<string, boolean>();
  const ifFree = (key: string): string | undefined => {
    if (!free.has(key))
      free.set(
        key,
        /^[a-z][\w-]*$/.test(key) &&
          !(key in Object.prototype) &&
          !isVirtual(key) &&
          !reserved.test(key) &&
          !ownsKey(fields, key),
      );
    return free.get(key) ? key : undefined;
  };
  return {
    summary: "a PVE option that is no drive and that the program does not also declare as a field",
    keyOf: ifFree,
    slotOf: ifFree,
  };
}
