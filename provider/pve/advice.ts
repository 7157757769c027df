import type { RequestSummary } from "./errors";
import { permissionAdvice } from "./privileges";

/** The engine hands `refresh` and `destroy` the configuration of the last `up`, whatever the stack says now. */
export const STORED_CONFIGURATION =
  "The stack's configuration outranks the environment, and refresh and destroy use the one that the last `pulumi up` " +
  "stored. After changing it, run `pulumi up` once without --refresh, or add --run-program.";

const REMEDIES: readonly (readonly [wording: RegExp, remedy: string])[] = [
  [/hostname lookup '.*' failed|no such cluster node/, "The cluster has no such node. `pvecm nodes` lists the names."],
  [/^unexpected status$/, "The task was killed, or its node went down. See the node's journal, and run again."],
  // Without quorum /etc/pve is read-only.
  [
    /no quorum|unable to open file '\/etc\/pve\/.*Permission denied/,
    "The cluster has lost quorum and takes no changes. Bring its nodes back; `pvecm status` shows them.",
  ],
  [/VM( \d+)? is locked \(/, "Let the task that holds the lock end. If none is running, clear it: qm unlock VMID"],
  [/CT( \d+)? is locked \(/, "Let the task that holds the lock end. If none is running, clear it: pct unlock VMID"],
  [
    /can't lock file .* got timeout|got lock request timeout/,
    "Another task holds the lock. See PVE's task list, and run again when it has ended or with a lower `concurrency`.",
  ],
  [/for data too large/, "PVE takes 512 KiB in one request, and 64 KiB before 8.4. Shorten the longest values."],
  [/^Method '.*' not implemented/, "This version of PVE has no such call. Check the version and the endpoint's path."],
];

/** The remedy for a failure that PVE describes without one. */
export function adviceFor(reason: string, principal: string, request?: RequestSummary): string | undefined {
  return permissionAdvice(reason, principal, request) ?? REMEDIES.find(([wording]) => wording.test(reason))?.[1];
}
