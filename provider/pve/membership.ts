import type { Clock, Operation } from "./api";
import { isForbidden } from "./classify";
import { ApiError, isRecord, lines, NodeOfflineError, NoQuorumError, unexpectedReply } from "./errors";
import { Backoff, OUTAGE_PATIENCE_MS, type Outages } from "./faults";
import { Joint } from "./joint";
import { nodeOf } from "./reply";
import type { Request } from "./request";

/** How old a view may be for a write, and for a read once this process writes. Until then one view serves all reads. */
const MAX_AGE_MS = { write: 2000, read: 10_000 };
/** Long enough for a cluster to form again after it has lost a node. */
const FIRST_QUORUM_PATIENCE_MS = 30_000;
/** What a node knows by itself. */
const NODE_LOCAL = /^\/(version|access\/ticket|nodes\/[^/]+\/tasks(\/.*)?)$/;

/** What one endpoint says about the cluster. */
interface View {
  endpoint: string;
  at: number;
  quorate: boolean;
  /** The login may not read the quorum, so it was judged from the number of nodes. */
  counted: boolean;
  /** HA's status agrees that there is quorum. */
  confirmed?: boolean;
  /** The node that answered, if the login may know. */
  local?: string;
  online: string[];
  offline: string[];
}

export interface Asker {
  readonly endpointCount: number;
  currentEndpoint(): string;
  moveOnFrom(endpoint: string): void;
  ask(path: string, operation: Operation): Promise<{ data: unknown; from: string }>;
}

/**
 * Which endpoint has quorum, and which nodes it can see. A node without quorum answers from stale data, and does the
 * storage work of a write before it fails, so no request goes to one.
 */
export class Membership {
  /** How often an endpoint that claimed quorum has turned out to have none. */
  disproved = 0;
  private confirms = false;
  private view?: View;
  private looking?: Joint<View>;
  private hasWritten = false;
  private hadQuorum = false;
  private mayReadQuorum = true;
  private readonly seenOnline = new Set<string>();
  private readonly warnedOf = new Set<string>();

  constructor(
    private readonly asker: Asker,
    private readonly clock: Clock,
    private readonly outages: Outages,
  ) {}

  /** The endpoint that a request may go to, or undefined for any. It waits out what may pass, and else throws. */
  async admit(request: Request, operation: Operation): Promise<string | undefined> {
    return NODE_LOCAL.test(request.path) ? undefined : (await this.viewFor(request, operation)).endpoint;
  }

  private async viewFor(request: Request, operation: Operation): Promise<View> {
    const node = nodeOf(request) ?? "";
    const backoff = new Backoff(this.clock, operation, this.outages);
    const isWrite = request.method !== "GET";
    let maxAgeMs = isWrite ? MAX_AGE_MS.write : this.hasWritten ? MAX_AGE_MS.read : Infinity;
    for (; ; maxAgeMs = 0) {
      const view = await this.current(operation, maxAgeMs);
      if (!view.quorate) {
        const patienceMs = this.hadQuorum ? OUTAGE_PATIENCE_MS : FIRST_QUORUM_PATIENCE_MS;
        const fault = { what: "the cluster has no quorum", patienceMs, outage: "quorum" };
        if (!(await backoff.pause(fault))) throw noQuorum(view);
      } else if (view.offline.includes(node)) {
        // A node that went away in the middle of our work may be rebooting.
        const mayReturn = this.seenOnline.has(node) && !request.impatient;
        const fault = { what: `node ${node} is unreachable`, patienceMs: OUTAGE_PATIENCE_MS, outage: `node ${node}` };
        if (!mayReturn || !(await backoff.pause(fault))) throw new NodeOfflineError(node);
      } else {
        this.hasWritten ||= isWrite;
        return view;
      }
    }
  }

  async offlineNodes(operation: Operation): Promise<readonly string[]> {
    return (await this.viewFor({ method: "GET", path: "/nodes" }, operation)).offline;
  }

  async endpointNode(operation: Operation): Promise<string | undefined> {
    return (await this.viewFor({ method: "GET", path: "/nodes" }, operation)).local;
  }

  /**
   * When corosync stops on a node, PVE's cluster status there goes on claiming quorum. HA's status does not, but lists no
   * members. So it is asked too, from the first time that anything is to be changed or seems gone.
   */
  async confirm(operation: Operation): Promise<void> {
    this.confirms = true;
    await this.viewFor({ method: "GET", path: "/nodes" }, operation);
  }

  /** Something has failed that the last view did not foretell. */
  forget(): void {
    this.view = undefined;
  }

  private async current(operation: Operation, maxAgeMs: number): Promise<View> {
    const { view } = this;
    const isRecent =
      view?.quorate &&
      view.endpoint === this.asker.currentEndpoint() &&
      (isAlone(view) || this.clock.now() - view.at < maxAgeMs);
    if (isRecent && !this.needsConfirming(view)) return view;
    if (!this.looking?.running)
      this.looking = new Joint((joint) => this.findQuorum(joint, isRecent ? view : undefined));
    const found = await this.looking.join(operation);
    // The look that it joined may have begun before confirming did.
    return this.needsConfirming(found) ? this.current(operation, maxAgeMs) : found;
  }

  private needsConfirming(view: View): boolean {
    return this.confirms && view.quorate && !view.confirmed && !view.counted && !isAlone(view);
  }

  /** Asks each endpoint in turn until one has quorum. */
  private async findQuorum(operation: Operation, recent?: View): Promise<View> {
    const without: string[] = [];
    let view = await (recent ? this.confirmed(recent, operation) : this.look(operation));
    while (!view.quorate && without.push(view.endpoint) < this.asker.endpointCount) {
      this.asker.moveOnFrom(view.endpoint);
      view = await this.look(operation);
    }
    if (!view.quorate) return (this.view = view);
    for (const endpoint of without.filter((other) => other !== view.endpoint && !this.warnedOf.has(other))) {
      this.warnedOf.add(endpoint);
      operation.warn(`Using ${view.endpoint} instead of ${endpoint}, which has no quorum.`);
    }
    // A claim that HA may still disprove earns no longer wait.
    this.hadQuorum ||= this.confirms;
    this.outages.delete("quorum");
    for (const node of view.online) this.seenOnline.add(node);
    return (this.view = view);
  }

  private async confirmed(view: View, operation: Operation): Promise<View> {
    if (!this.needsConfirming(view)) return view;
    const { data, from } = await this.asker.ask(HA_STATUS, operation).catch((error: unknown) => {
      // A fault in HA's own configuration says nothing about the quorum.
      if (error instanceof ApiError && [403, 500].includes(error.status)) return { data: [], from: view.endpoint };
      throw error;
    });
    if (from !== view.endpoint) return this.look(operation);
    if (!deniesQuorum(data)) return { ...view, confirmed: true };
    this.disproved++;
    return { ...view, quorate: false };
  }

  private async look(operation: Operation): Promise<View> {
    const path = this.mayReadQuorum ? "/cluster/status" : "/nodes";
    try {
      const { data, from } = await this.asker.ask(path, operation);
      if (!Array.isArray(data) || data.length === 0 || !data.every(isRecord))
        throw unexpectedReply(path, "a list of nodes");
      const view = {
        endpoint: from,
        at: this.clock.now(),
        ...(path === "/nodes" ? fromNodes(data) : fromStatus(data)),
      };
      return await this.confirmed(view, operation);
    } catch (error) {
      if (path === "/nodes" || !isForbidden(error)) throw error;
      this.mayReadQuorum = false;
      return this.look(operation);
    }
  }
}

const isAlone = ({ online, offline }: View): boolean => online.length + offline.length === 1;

export const HA_STATUS = "/cluster/ha/status/current";

/** Whether HA's status says that the node which answered has no quorum. */
export const deniesQuorum = (haStatus: unknown): boolean =>
  Array.isArray(haStatus) && haStatus.some((row) => isRecord(row) && row.type === "quorum" && !Number(row.quorate));

type Rows = Record<string, unknown>[];
type Members = Omit<View, "endpoint" | "at">;

function fromStatus(rows: Rows): Members {
  const named = (isOnline: boolean): string[] =>
    rows.flatMap(({ type, name, online }) =>
      type === "node" && Boolean(Number(online)) === isOnline ? String(name) : [],
    );
  const quorate = rows.every((row) => row.type !== "cluster" || Number(row.quorate) === 1);
  const local = rows.find((row) => Number(row.local) === 1)?.name;
  return {
    quorate,
    counted: false,
    local: typeof local === "string" ? local : undefined,
    online: named(true),
    offline: named(false),
  };
}

function fromNodes(rows: Rows): Members {
  const named = (isOnline: boolean): string[] =>
    rows.flatMap(({ node, status }) => ((status !== "offline") === isOnline ? String(node) : []));
  const [online, offline] = [named(true), named(false)];
  return { quorate: online.length > offline.length, counted: true, online, offline };
}

function noQuorum({ endpoint, counted, offline }: View): NoQuorumError {
  const missing =
    offline.length > 0 ? ` It cannot see ${offline.toSorted().join(", ")}.` : " Its corosync may have stopped.";
  return new NoQuorumError(
    lines(
      `${endpoint} ${counted ? "seems to have" : "has"} no quorum, so what it reports may be out of date and it takes no changes.${missing}`,
      "Bring the missing nodes back (`pvecm status` shows the votes), or name a node with quorum in the provider's fallbackEndpoints.",
      counted
        ? "If a QDevice keeps the quorum, give the login Sys.Audit on / so that the provider can tell."
        : undefined,
    ),
  );
}
