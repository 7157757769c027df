import type { Fields, Tree, Values } from "../fields";
import { parseUrn } from "../plugin/protocol";
import type { ResourceKind } from "./kind";
import type { ClusterMark, Ledger } from "./ledger";

/** A resource of the program, with the object that it manages. */
export interface Holder {
  readonly urn: string;
  readonly kind: ResourceKind;
  readonly inputs: Tree;
  readonly ledger: Readonly<Ledger>;
}

/** What state holds under a URN for which the engine may go on to ask for a create. */
export interface Stored extends Holder {
  /** Whether we told the engine that a successor cannot exist beside it. */
  readonly goesFirst: boolean;
}

interface Entry {
  readonly kind: ResourceKind;
  /** From its latest Check. Undefined while the program has not registered it. */
  inputs?: Tree;
  /** A Check without old inputs announces a create. */
  awaitsCreate?: boolean;
  /** The same, but it stays after the create. */
  isNew?: boolean;
  oldInputs?: Tree;
  hasDeleted?: boolean;
  stored?: Stored;
  isStoredDeleted?: boolean;
  /** Of the object that it keeps when the run ends. */
  kept?: Readonly<Ledger>;
  uses?: readonly string[];
}

/** A resource's Pulumi name. */
export const nameIn = (urn: string): string => parseUrn(urn).name;

const objectName = (kind: Pick<ResourceKind, "token" | "family">, id: string): string =>
  `${kind.family ?? kind.token} ${id}`;

/**
 * What one run of the engine has shown of the program. The engine tells a provider neither that a create is a
 * replacement nor that a delete has a successor. Both follow from the order of its calls, and are worked out here alone.
 */
export class Run {
  private readonly entries = new Map<string, Entry>();
  /** By object, the URNs that have held it. */
  private readonly urnsOf = new Map<string, Set<string>>();
  private readonly marks = new Map<string, ClusterMark>();
  private readonly deleting = new Set<string>();

  noteCheck(urn: string, kind: ResourceKind, inputs: Tree, oldInputs: Tree | undefined): void {
    const entry = this.entry(urn, kind);
    const isNew = oldInputs === undefined;
    Object.assign(entry, { inputs, isNew, awaitsCreate: isNew, kept: undefined, uses: undefined });
    entry.oldInputs ??= oldInputs;
  }

  noteDiff(stored: Stored): void {
    const entry = this.entry(stored.urn, stored.kind);
    entry.stored = stored;
    const { cluster } = stored.ledger;
    if (cluster) this.marks.set(cluster.endpoint, cluster);
    if (entry.inputs) this.keep(stored.urn, entry, stored.ledger);
  }

  noteSaved(urn: string, kind: ResourceKind, ledger: Ledger): void {
    const entry = this.entry(urn, kind);
    entry.awaitsCreate = false;
    if (ledger.id !== "") this.keep(urn, entry, ledger);
  }

  noteDelete(urn: string, kind: ResourceKind, id: string): void {
    const entry = this.entry(urn, kind);
    if (entry.stored?.ledger.id === id) entry.isStoredDeleted = true;
    entry.hasDeleted = true;
    this.deleting.add(objectName(kind, id));
  }

  /** The clusters that the stack's state has named so far. */
  get clusters(): ClusterMark[] {
    return [...this.marks.values()];
  }

  /** A Diff that follows no Check belongs to a refresh, or asks what must go with a dependency. */
  isChecked(urn: string): boolean {
    return this.entries.get(urn)?.inputs !== undefined;
  }

  /** Whether an update of the object with this id could end this resource's, as a guest's ends its place in a pool. */
  mayEndWith(urn: string, id: string): boolean {
    const { kind, inputs = {} } = this.entries.get(urn) ?? {};
    return !kind?.outlastsUpdates && Object.values(inputs).some((value) => value === id || value === Number(id));
  }

  /** Whether the engine has announced a create under this URN. */
  isMadeAnew(urn: string): boolean {
    return this.entries.get(urn)?.isNew ?? false;
  }

  /** Whether the engine has shown a replacement so far. */
  get hasReplacement(): boolean {
    return [...this.entries.values()].some(({ isNew, stored, oldInputs }) => isNew && (stored ?? oldInputs));
  }

  /** What a create under this URN replaces. Under `--replace` the engine never shows it. */
  replacedBy(urn = ""): (Stored & { isDeleted: boolean }) | undefined {
    const { stored, isStoredDeleted = false } = this.entries.get(urn) ?? {};
    return stored && { ...stored, isDeleted: isStoredDeleted };
  }

  /** The old inputs of what a `replacementTrigger` replaces. The engine asks for no Diff then, so it shows no state. */
  triggeredFrom(urn = ""): Tree | undefined {
    const { isNew, stored, oldInputs } = this.entries.get(urn) ?? {};
    return isNew && !stored ? oldInputs : undefined;
  }

  /** Whether what a `replacementTrigger` replaces is still there. */
  outlivesTrigger(urn = ""): boolean {
    return this.triggeredFrom(urn) !== undefined && !this.entries.get(urn)?.hasDeleted;
  }

  /** Whether the engine has shown a resource whose state is this object. */
  hasSeen(token: string, id: string): boolean {
    return this.entryStoring(token, id) !== undefined;
  }

  isReplacing(token: string, id: string): boolean {
    return this.entryStoring(token, id)?.isNew ?? false;
  }

  /** Whether the program makes a guest with this id anew, so that what PVE has under the id is about to go. */
  createsGuest(vmId: unknown): boolean {
    return [...this.entries.values()].some(
      ({ kind, isNew, inputs }) => isNew && "clone" in kind.fields && inputs?.vmId === vmId,
    );
  }

  /** In a delete that makes way for a replacement: the inputs of the object that is created next. */
  successorOf(urn = ""): Tree | undefined {
    const entry = this.entries.get(urn);
    return entry?.awaitsCreate ? entry.inputs : undefined;
  }

  /** The resources that the program keeps, and that manage the object with this id. */
  holdersOf(kind: Pick<ResourceKind, "token" | "family">, id: string): Holder[] {
    return [...(this.urnsOf.get(objectName(kind, id)) ?? [])].flatMap((urn) => {
      const entry = this.entries.get(urn);
      return entry?.kept?.id === id ? [{ urn, kind: entry.kind, inputs: entry.inputs ?? {}, ledger: entry.kept }] : [];
    });
  }

  /** The resources shown so far that the program keeps, and that declare this value. */
  declaring(input: string, value: string): Holder[] {
    return [...this.entries].flatMap(([urn, { kind, inputs, kept }]) =>
      kept && inputs?.[input] === value ? [{ urn, kind, inputs, ledger: kept }] : [],
    );
  }

  /** The URNs of the resources that name something as their kind's `uses`. */
  usersOf(name: string): string[] {
    return [...this.entries].flatMap(([urn, entry]) => {
      if (!entry.inputs) return [];
      entry.uses ??= entry.kind.uses?.(entry.inputs as Values<Fields>, entry.kept?.id, entry.kept?.live ?? {}) ?? [];
      return entry.uses.includes(name) ? [urn] : [];
    });
  }

  /** The delete of a resource spares an object that another one manages. */
  isDeleting(token: string, id: string): boolean {
    return this.deleting.has(objectName({ token }, id)) && this.holdersOf({ token }, id).length === 0;
  }

  private entryStoring(token: string, id: string): Entry | undefined {
    return [...this.entries.values()].find(({ kind, stored }) => stored?.ledger.id === id && kind.token === token);
  }

  private entry(urn: string, kind: ResourceKind): Entry {
    const entry = this.entries.get(urn) ?? { kind };
    this.entries.set(urn, entry);
    return entry;
  }

  private keep(urn: string, entry: Entry, ledger: Readonly<Ledger>): void {
    Object.assign(entry, { kept: ledger, uses: undefined });
    const name = objectName(entry.kind, ledger.id);
    this.urnsOf.set(name, (this.urnsOf.get(name) ?? new Set<string>()).add(urn));
  }
}
