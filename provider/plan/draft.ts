import {
  type Bound,
  type Config,
  type Device,
  type Format,
  type Leaf,
  type Parts,
  type Spot,
  isPresent,
  isSatisfied,
  rawAt,
} from "../fields";

/** Why a spot changes. */
export type Cause = "declared" | "undeclared" | "removed" | "restored" | "reverted";

/** One change in the user's coordinates: a field, or a whole device. */
export interface Edit {
  readonly spot: Spot;
  readonly cause: Cause;
  readonly from?: string;
  readonly to?: string;
}

/** One change in PVE's coordinates. */
export interface Change {
  readonly key: string;
  readonly before?: string;
  /** Undefined when the key goes. */
  readonly after?: string;
  /** The device that is new in this slot. If there is a `before` too, that one makes way. */
  readonly added?: Bound<Device>;
  readonly edits: readonly Edit[];
}

interface Entry {
  /** A property string stays in parts until the end, so that it is printed once. */
  value: string | undefined | { parts: Parts; format: Format };
  added?: Bound<Device>;
  edits: Edit[];
}

/** The live object with edits laid over it. An edit that would mean nothing is dropped. */
export class Draft {
  private readonly entries = new Map<string, Entry>();
  private readonly current: Record<string, string>;

  constructor(private readonly live: Config) {
    this.current = { ...live };
  }

  get config(): Config {
    return this.current;
  }

  has(spot: Spot): boolean {
    return this.isNew(spot) || isPresent(spot, this.current);
  }

  isNew({ key = "", device }: Spot): boolean {
    return device !== undefined && this.entries.get(key)?.added?.node === device;
  }

  set(spot: Bound<Leaf>, wanted: string | undefined, cause: Cause): void {
    const from = rawAt(spot, this.current);
    if (isSatisfied(spot.node, from, wanted, this.current)) return;
    const to = wanted === "" ? undefined : wanted;
    const { key, part, format } = spot;
    if (part === undefined || format === undefined) {
      // An overlay can undo an earlier edit, and the text may then differ from the live one by its spelling alone.
      const isBackToLive = isSatisfied(spot.node, this.live[key], wanted, this.live);
      return this.record(key, isBackToLive ? this.live[key] : to, { spot, cause, from, to });
    }

    const pending = this.entries.get(key)?.value;
    const parts = typeof pending === "object" ? pending.parts : format.parse(this.current[key] ?? "");
    if (to === undefined) {
      delete parts[part];
    } else {
      parts[part] = to;
      for (const rival of spot.node.options.clears ?? []) delete parts[rival];
    }
    this.record(key, { parts, format }, { spot, cause, from, to });
  }

  add(spot: Bound<Device>, parts: Parts, cause: Cause): void {
    const { format } = spot.node.options;
    this.record(spot.key, { parts: { ...parts }, format }, { spot, cause, to: format.print(parts) }, spot);
  }

  /** Deletes a whole key: a device, or a property string with the parts that we do not know. */
  drop(spot: Spot, cause: Cause): void {
    const { key = "" } = spot;
    const from = this.current[key];
    if (from !== undefined && isPresent(spot, this.current)) this.record(key, undefined, { spot, cause, from });
  }

  changes(): Change[] {
    return [...this.entries]
      .map(([key, { added, edits }]) => ({ key, before: this.live[key], after: this.current[key], added, edits }))
      .filter(({ before, after }) => before !== after);
  }

  private record(key: string, value: Entry["value"], edit: Edit, added?: Bound<Device>): void {
    const earlier = this.entries.get(key);
    const entry = { value, added: added ?? earlier?.added, edits: [...(earlier?.edits ?? []), edit] };
    this.entries.set(key, entry);
    const raw = typeof value === "object" ? value.format.print(value.parts) : value;
    if (raw === undefined || (raw === "" && !entry.added)) delete this.current[key];
    else this.current[key] = raw;
  }
}
