import type { Path } from "../../../fields";
import { canSend, carriesSnapshots } from "../../shared/storage-types";
import type { StorageEntry } from "../../shared/storages";
import { formatOf, storageOf } from "../../shared/volumes";

/*
 * How a guest's volumes get to another node. PVE maps whole storages, not disks; HA takes no map at all; and two types
 * of storage may have no stream in common. So a disk may have to move before the migration, or after it.
 */

/** A volume of the guest. */
export interface Cargo {
  readonly volume: string;
  /** Absent for one that is unused, or that only a snapshot has. */
  readonly slot?: string;
  readonly path?: Path;
  readonly bytes: number;
  /** The storage on which it is to end, if anything says so. */
  readonly wanted?: string;
  /** The running VM copies it, to any type of storage. */
  readonly isMirrored: boolean;
  /** It can be moved to another storage of the node that it is on. */
  readonly isMovable: boolean;
  /** It shares its data with a template, and cannot leave the node as it is. */
  readonly isLinked: boolean;
  /** The names of the snapshots that hold it. */
  readonly snapshots: readonly string[];
}

export interface Terrain {
  readonly source: ReadonlyMap<string, StorageEntry>;
  readonly target: ReadonlyMap<string, StorageEntry>;
  /** The storages of the guest that the login cannot see. */
  readonly hidden: readonly string[];
  /** "images" or "rootdir" */
  readonly content: string;
  /** False under HA and for replicated volumes, which keep the names of their storages. */
  readonly takesMap: boolean;
  /** The format that a volume has after a move to a storage. */
  formatOn(storage: StorageEntry, format: string): string;
}

/** The way of one volume. */
export interface Leg {
  readonly cargo: Cargo;
  /** Where it goes first, on the node that it leaves. */
  readonly first?: { storage: string; format: string };
  /** The storage on which the migration leaves it, and the one on which it ends. */
  readonly arrives: string;
  readonly ends: string;
  readonly copies: number;
}

export interface Route {
  readonly legs: readonly Leg[];
  /** For each local storage that is migrated, the one on the other node. */
  readonly map: ReadonlyMap<string, string>;
}

/** The cheapest route, or else what is wrong with the target, to follow its name. */
export function findRoute(cargoes: readonly Cargo[], terrain: Terrain): Route | string {
  const origins = [...new Set(cargoes.map(originOf))];
  let route: Route = { legs: [], map: new Map() };
  for (const origin of origins) {
    const group = cargoes.filter((cargo) => originOf(cargo) === origin);
    const undecided = origins.filter((other) => other !== origin && !route.map.has(other));
    const tries = arrivals(origin, group, terrain).map((arrives) =>
      extend(route, group, [origin, arrives], undecided, terrain),
    );
    const [best] = tries.filter((tried) => "legs" in tried).sort((a, b) => costOf(a) - costOf(b));
    if (!best) return whyNot((tries[0] as { stuck: Cargo }).stuck, terrain);
    route = best;
  }
  return route;
}

const originOf = ({ volume }: Cargo): string => storageOf(volume) ?? "";

/** A copy counts for more than its size, so that no small disk takes a detour for nothing. */
const costOf = ({ legs }: Route): number =>
  legs.reduce((sum, { cargo, copies, first }) => sum + (cargo.bytes + 2 ** 20) * copies + (first ? 1 : 0), 0);

/** A storage that the login cannot see is taken to be on both nodes, and PVE decides. */
function entryOf(storages: Terrain["source"], name: string, { hidden, content }: Terrain): StorageEntry | undefined {
  const entry = storages.get(name) ?? (hidden.includes(name) ? unseen(name, content) : undefined);
  return entry?.content.split(",").includes(content) && entry.active !== 0 ? entry : undefined;
}

const unseen = (storage: string, content: string): StorageEntry => ({ storage, type: "unknown", content });

/** What a storage could be mapped to, the likeliest first. */
function arrivals(origin: string, group: readonly Cargo[], { source, target, takesMap }: Terrain): string[] {
  if (!takesMap || source.get(origin)?.shared) return [origin];
  return [...new Set([...group.flatMap(({ wanted }) => wanted ?? []), origin, ...target.keys()])];
}

function extend(
  route: Route,
  group: readonly Cargo[],
  [origin, arrives]: [string, string],
  undecided: readonly string[],
  terrain: Terrain,
): Route | { stuck: Cargo } {
  const map = new Map([...route.map, [origin, arrives]]);
  const legs = [...route.legs];
  const named = group.flatMap(({ wanted }) => wanted ?? []);
  for (const cargo of group) {
    // One that declares nothing stays on its storage. Where the target lacks that, it goes with the disks beside it.
    const ends = cargo.wanted ?? (entryOf(terrain.target, origin, terrain) ? origin : named[0]);
    const [leg] =
      ends === undefined
        ? []
        : legsFor(cargo, ends, named, map, undecided, terrain).sort((a, b) => a.copies - b.copies);
    if (!leg) return { stuck: cargo };
    if (leg.first) map.set(leg.first.storage, leg.arrives);
    legs.push(leg);
  }
  const used = legs.map(({ cargo, first }) => first?.storage ?? originOf(cargo));
  return { legs, map: new Map([...map].filter(([from]) => used.includes(from))) };
}

/** `named` are the storages that the program names for the disks beside it. */
function legsFor(
  cargo: Cargo,
  ends: string,
  named: readonly string[],
  map: Route["map"],
  undecided: readonly string[],
  terrain: Terrain,
): Leg[] {
  const { source, target, takesMap } = terrain;
  const [origin, format] = [originOf(cargo), formatOf(cargo.volume)];
  const hasRoom = ({ storage, avail = Infinity }: StorageEntry): boolean =>
    storage === ends || storage === origin || avail > cargo.bytes;

  const leg = (from: StorageEntry | undefined, arrives: string, sentAs: string, first?: Leg["first"]): Leg[] => {
    const to = entryOf(target, arrives, terrain);
    if (!from || !to || !hasRoom(from) || !hasRoom(to) || (cargo.isLinked && !first && !from.shared)) return [];
    if (!from.shared && !cargo.isMirrored && !canSend(from, to, sentAs, cargo.snapshots.length > 0)) return [];
    // What cannot be moved afterwards stays where the migration leaves it, unless the program says otherwise.
    const final = cargo.isMovable || cargo.wanted ? ends : arrives;
    if (final !== arrives && (!cargo.isMovable || !entryOf(target, final, terrain))) return [];
    const copies = Number(Boolean(first)) + Number(!from.shared) + Number(final !== arrives);
    return final === ends || named.includes(final) ? [{ cargo, first, arrives, ends: final, copies }] : [];
  };

  const direct = leg(source.get(origin) ?? unseen(origin, terrain.content), map.get(origin) ?? origin, format);
  const stops = cargo.isMovable ? [...source.keys()].flatMap((name) => entryOf(source, name, terrain) ?? []) : [];
  const indirect = stops
    .filter(({ storage, shared }) => shared || !undecided.includes(storage))
    .flatMap((stop) => {
      const arrives = stop.shared || !takesMap ? stop.storage : (map.get(stop.storage) ?? ends);
      return [...new Set([format, "raw"].map((wish) => terrain.formatOn(stop, wish)))]
        .filter((sentAs) => stop.storage !== origin || sentAs !== format)
        .flatMap((sentAs) => leg(stop, arrives, sentAs, { storage: stop.storage, format: sentAs }));
    });
  return [...direct, ...indirect];
}

function whyNot({ volume, slot, wanted, snapshots, isMovable }: Cargo, terrain: Terrain): string {
  const origin = storageOf(volume) ?? "";
  const ends = wanted ?? origin;
  const [from, to] = [terrain.source.get(origin), entryOf(terrain.target, ends, terrain)];
  if (!to)
    return `lacks the storage ${ends}${slot ? "" : ` for the unused ${volume}`}${wanted ? "" : " (migration.storage names another)"}`;
  const format = formatOf(volume);
  if (snapshots.length > 0) {
    const cause = from && carriesSnapshots(from, format) ? `to ${ends}` : `from ${origin}`;
    return `cannot be sent ${volume}, as its snapshots do not travel ${cause}. Delete them first: ${snapshots.join(", ")}`;
  }
  const cause = terrain.takesMap
    ? `PVE has no way to send ${format} from ${from?.type} to ${to.type}`
    : `HA and replication keep each volume on its storage, ${origin}`;
  const remedy = isMovable
    ? "a storage that both nodes share would carry it"
    : "remove it, or move it to shared storage first";
  return `cannot be sent ${volume} for ${ends}, as ${cause} (${remedy})`;
}
