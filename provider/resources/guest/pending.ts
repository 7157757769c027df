import {
  type Config,
  type Fields,
  formatPath,
  isDevice,
  isOption,
  isPresent,
  rawAt,
  rootOf,
  spotsIn,
  toConfig,
} from "../../fields";
import { PveError } from "../../pve";

/** For each pending key, what the running guest still has; null if it has nothing. */
const CURRENT = "@current";

interface PendingRow {
  key: string;
  value?: unknown;
  pending?: unknown;
  delete?: number;
}

/** The config as it will be after a restart. Diffs go against that, so a change that waits is not planned again. */
export function mergePending(reply: unknown): Config {
  if (!Array.isArray(reply))
    throw new PveError("PVE's list of a guest's options is not a list. Check that the endpoint is PVE's API.");
  const rows = reply as PendingRow[];
  const merged = toConfig(
    Object.fromEntries(rows.filter((row) => !row.delete).map((row) => [row.key, row.pending ?? row.value])),
  );
  const waiting = rows.filter((row) => row.delete || row.pending !== undefined);
  if (waiting.length === 0) return merged;
  const now = toConfig(Object.fromEntries(rows.map((row) => [row.key, row.value])));
  return {
    ...merged,
    [CURRENT]: JSON.stringify(Object.fromEntries(waiting.map(({ key }) => [key, now[key] ?? null]))),
  };
}

/** The keys that wait for a restart, by PVE's list of a guest's options. */
export const pendingKeysIn = (reply: unknown): string[] => pendingKeys(mergePending(reply));

const waitingIn = (config: Config): Record<string, string | null> =>
  JSON.parse(config[CURRENT] ?? "{}") as Record<string, string | null>;

export const pendingKeys = (config: Config): string[] => Object.keys(waitingIn(config));

/** The config that the running guest has. */
export const currentOf = (config: Config): Config =>
  config[CURRENT] === undefined ? config : toConfig({ ...config, ...waitingIn(config) });

/** The fields and devices in which two configs differ. */
export function differingPaths(fields: Fields, before: Config, after: Config): string[] {
  const spots = [after, before].flatMap((config) => spotsIn(rootOf(fields), config));
  const differing = spots.filter((spot) => {
    const inBoth = isPresent(spot, before) && isPresent(spot, after);
    return isDevice(spot) ? !inBoth : isOption(spot) && inBoth && rawAt(spot, before) !== rawAt(spot, after);
  });
  return [...new Set(differing.map(({ path }) => formatPath(path)))].sort();
}
