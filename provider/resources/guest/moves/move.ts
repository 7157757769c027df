import type { Finding } from "../../../fields";
import type { Passage } from "./survey";

/** A migration that the program or the provider asks for. */
export interface Move {
  readonly from: string;
  /** The input that asks for it. Empty for the provider's `avoidNodes`. */
  readonly path: readonly string[];
  /** Undefined if it cannot be made. */
  readonly to?: string;
  readonly passage?: Passage;
  /** The keys that tie the guest to its node and that the plan lets go of. */
  readonly released: readonly string[];
  /** Why the guest must be down to let go of them. */
  readonly stopFor?: Finding;
  readonly obstacles: readonly Finding[];
  /** An obstacle does not stop the update: the guest stays where it is, with a warning. */
  readonly mayStay: boolean;
}

/** What the preview says of a guest that stays though it should move. */
export const stayNotices = ({ from, obstacles }: Move): Finding[] =>
  obstacles.map(({ path, message }) =>
    path.length === 0
      ? { path, message: `avoidNodes ${message}` }
      : { path, message: message.includes(from) ? message : `${message} It stays on ${from}.` },
  );
