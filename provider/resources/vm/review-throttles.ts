import type { Review } from "../../lifecycle";
import { THROTTLE_DIRECTIONS } from "./disks";
import { driveString, isCdrom, isDriveKey } from "./drive-format";
import type { VmFields } from "./fields";

/** A throttle's field, and its name in PVE. */
type Throttle = readonly [field: string, part: string];

const NEEDS = THROTTLE_DIRECTIONS.flatMap(([name, key]): [Throttle, Throttle][] => {
  const burst: Throttle = [`mbps${name}Max`, `mbps${key}_max`];
  return [
    [burst, [`mbps${name}`, `mbps${key}`]],
    [[`bps${name}MaxLength`, `bps${key}_max_length`], burst],
    [
      [`iops${name}MaxLength`, `iops${key}_max_length`],
      [`iops${name}Max`, `iops${key}_max`],
    ],
  ];
});

const EXCLUDES = THROTTLE_DIRECTIONS.slice(1).flatMap(([name, key]) =>
  ["mbps", "iops"].map((unit): [Throttle, Throttle] => [
    [unit + name, unit + key],
    [unit, unit],
  ]),
);

/** To these, PVE says only "unable to parse drive options". */
export function reviewThrottles({ plan, complete, isUnknown, refuse }: Review<VmFields>): void {
  for (const { key, after } of plan.changes) {
    if (!isDriveKey(key) || after === undefined || isCdrom(after) || isUnknown(["disks", key])) continue;
    const parts = driveString.parse(after);
    // PVE reads an old config's `bps` as `mbps`.
    const isSet = ([, part]: Throttle): boolean => Number(parts[part] ?? parts[part.replace(/^m/, "")]) > 0;
    for (const [one, other] of complete ? NEEDS : []) {
      if (isSet(one) && !isSet(other)) refuse(["disks", key, one[0]], `needs ${other[0]} beside it. Declare that too.`);
    }
    for (const [one, other] of EXCLUDES.filter((pair) => pair.every(isSet))) {
      refuse(["disks", key, one[0]], `cannot stand beside ${other[0]}. Keep one; list an inherited one in remove.`);
    }
  }
}
