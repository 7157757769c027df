/** How long things take. PVE's fixed waits, such as lock timeouts and the delay before a 401, are not part of it. */
export interface Profile {
  /** The network's round trip, added to every request. */
  roundTripMs?: number;
  /** How long a read and a write keep one of the node's three workers busy. */
  readMs?: number;
  writeMs?: number;
  /** Replaces the length of named pieces of work, such as `qmstart`. */
  durations?: Readonly<Record<string, number>>;
  /** Multiplies every duration that `durations` does not name. */
  scale?: number;
  /** Answer 596 to a request that waited and ran for over 30 s, and drop an upload after 5 s, as PVE does. */
  proxyTimeout?: boolean;
}

/** A connection that has sent a file is closed, and the file deleted, if the handler takes longer than this. */
export const UPLOAD_HANDLER_MS = 5000;
