import { type Config, isOption } from "../../../fields";
import { goalOf } from "../goal";
import type { GuestModel } from "../model";
import { currentOf } from "../pending";
import type { Goal, Subject } from "../step";

/** A tie that the plan undoes is no obstacle. A running guest goes down if it cannot let go of one. */
export function sortTies(
  model: GuestModel,
  subject: Subject,
  wish: NonNullable<Goal["migration"]>,
  isLocal: (volume: string) => boolean,
  /** The keys of the mapped devices that some node lacks. */
  unmapped: readonly string[],
) {
  const { live, plan } = subject;
  const tiesIn = (config: Config) => model.mobility.ties(config, wish.from, isLocal);
  const [now, then] = [tiesIn(currentOf(live)), tiesIn(plan.target)];
  // One that gets another device, image or volume needs that only on the other node.
  const isExchanged = (key: string): boolean =>
    plan.changes.some(
      (change) =>
        change.key === key &&
        change.edits.some(
          ({ spot }) => isOption(spot) && /^(file|volume|host|hostPath|mapping|dirid|)$/.test(spot.part ?? ""),
        ),
    );
  const released = [
    ...[...now.keys()].filter((key) => !then.has(key) || isExchanged(key)),
    ...new Set(unmapped.filter((key) => !now.has(key) && (plan.target[key] === undefined || isExchanged(key)))),
  ];
  const { pendingFor } = goalOf(model, subject, wish);
  const waits = (key: string): boolean =>
    currentOf(live)[key] !== live[key] ||
    plan.changes.some(
      (change) =>
        change.key === key &&
        !change.before?.includes("media=cdrom") &&
        change.edits.some(({ spot }) => pendingFor.includes(spot.path)),
    );
  const stubborn = released.find(waits);
  return {
    kept: [...now].flatMap(([key, tie]) => (released.includes(key) ? [] : tie)),
    released,
    stopFor:
      stubborn === undefined
        ? undefined
        : { path: [], message: `The move needs ${stubborn} gone, which a running ${model.noun} holds on to` },
  };
}
