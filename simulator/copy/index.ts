/**
 * A copy of a real cluster: what its API answered to reads, and a simulator that starts from those answers. Each part
 * names its reads and loads them into one module's state. The caller brings the HTTP client.
 */
import type { Cluster, ClusterOptions, Route } from "../core";
import { accessPart } from "./access";
import { datacenterPart } from "./datacenter";
import { disksPart } from "./disks";
import { firewallPart } from "./firewall";
import { type ClusterCopy, COPY_FORMAT, type Part, Replies } from "./format";
import { guestsPart } from "./guests";
import { haPart } from "./ha";
import { withKnownLeases } from "./leases";
import { loadOutages, membersOf, readMembers } from "./members";
import { networkPart } from "./network";
import { nodesPart } from "./nodes";
import { withPretendedDownloads } from "./pretended-downloads";
import { Reader, type Source } from "./reader";
import { recordedPart, withRecordedReplies } from "./recorded";
import { sectionsPart } from "./sections";
import { storagesPart } from "./storages";
import { withUnreadGuests } from "./unread-guests";

export { admit, knowsSecret } from "./access";
export { type ClusterCopy, parseCopy } from "./format";
export { type GuestEvent, Journal } from "./journal";
export { withKnownSecrets } from "./known-secrets";
export { knownLeases } from "./leases";
export { failNodes } from "./outage";
export { ReadFailure, type Source } from "./reader";
export { withoutSecrets } from "./secrets";

/** In the order of loading: guests come after the storages and bridges that they use. */
const parts: readonly Part[] = [
  accessPart,
  datacenterPart,
  nodesPart,
  storagesPart,
  sectionsPart,
  networkPart,
  firewallPart,
  guestsPart,
  disksPart,
  haPart,
  recordedPart,
];

export async function readCopy(source: Source): Promise<ClusterCopy> {
  const reader = new Reader(source);
  await readMembers(reader);
  await Promise.all(parts.map((part) => part.read(reader)));
  const replies = Object.fromEntries(Object.entries(reader.replies).sort(([a], [b]) => (a < b ? -1 : 1)));
  return { format: COPY_FORMAT, takenAt: new Date().toISOString(), login: source.login, gaps: reader.gaps(), replies };
}

/** The version and the nodes, which a cluster needs before anything is loaded into it. */
export const optionsOfCopy = (copy: ClusterCopy): ClusterOptions => membersOf(new Replies(copy));

/** Replaces a fresh cluster's state. Returns what the simulator could not take over. */
export function loadCopy(cluster: Cluster, copy: ClusterCopy): string[] {
  const replies = new Replies(copy);
  for (const part of parts) part.load?.(cluster, replies);
  loadOutages(cluster, replies);
  return replies.gaps;
}

export const routesOfCopy = (routes: readonly Route[], copy: ClusterCopy): Route[] =>
  withPretendedDownloads(withRecordedReplies(withKnownLeases(withUnreadGuests(routes)), new Replies(copy)));
