import pLimit from "p-limit";
import { type ClusterCopy, knowsSecret } from "../../../simulator/copy";
import type { WireObject } from "../../plugin/values";
import type { Pve } from "../../pve";
import { parseToken } from "../../pve/login";
import type { ProviderSettings } from "../../settings";
import { reading } from "../discover/session";
import { describeCopy, readCluster } from "../snapshot/read";
import type { Terminal } from "../terminal";
import { type Conditions, StandIn } from "./stand-in";

type Privileges = Record<string, Record<string, number>>;

interface Visit {
  /** The same at every endpoint of one cluster. */
  identity: string;
  privileges?: Privileges;
}

const GUESTS = "/cluster/resources?type=vm";

function loginOf({ apiToken, username = "", password = "" }: ProviderSettings): { id: string; secret: string } {
  return (apiToken ? parseToken(apiToken) : undefined) ?? { id: username.trim(), secret: password };
}

function seesMore(privileges: Privileges, { replies }: ClusterCopy): boolean {
  const known = replies["/access/permissions"] as Privileges;
  const holds = (path: string, name: string): boolean => known[path]?.[name] !== undefined || known["/"]?.[name] === 1;
  return Object.entries(privileges).some(([path, held]) => Object.keys(held).some((name) => !holds(path, name)));
}

/** What two logins saw of one cluster: the fuller answer to each read, and the guests and storages of both. */
function merged(first: ClusterCopy, second: ClusterCopy): ClusterCopy {
  const size = (data: unknown): number => JSON.stringify(data ?? null).length;
  const fuller = Object.entries(first.replies).filter(([path, data]) => size(data) > size(second.replies[path]));
  const union = (path: string, key: string): unknown[] => {
    const rows = [first, second].flatMap(({ replies }) => replies[path] as Record<string, unknown>[]);
    return [...new Map(rows.map((row) => [row[key], row])).values()];
  };
  const own = {
    "/access/permissions": second.replies["/access/permissions"],
    [GUESTS]: union(GUESTS, "vmid"),
    "/storage": union("/storage", "storage"),
  };
  return { ...second, replies: { ...second.replies, ...Object.fromEntries(fuller), ...own } };
}

/** Copies each cluster when the first provider asks for it, as only the running program knows its explicit providers. */
export class StandIns {
  /** From now on the copies hold changes, so no further login can add to them. */
  applying = false;
  private readonly byIdentity = new Map<string, StandIn>();
  private readonly started: StandIn[] = [];
  private readonly visits = new Map<string, Visit>();
  private readonly oneAtATime = pLimit(1);

  constructor(
    private readonly terminal: Terminal,
    private readonly conditions: Conditions,
    private readonly snapshot?: ClusterCopy,
  ) {}

  get all(): StandIn[] {
    return [...this.byIdentity.values()];
  }

  connectionFor(real: ProviderSettings): Promise<WireObject> {
    return this.oneAtATime(async () => {
      const { id, secret } = loginOf(real);
      // The program made this login during the rehearsal, so the real cluster would refuse it.
      const maker = this.all.find(({ simulator }) => knowsSecret(simulator.cluster, id, secret));
      if (maker) return maker.connectionFor(real, id, undefined);

      const key = JSON.stringify([real.endpoints, id]);
      const visit = this.visits.get(key) ?? (await this.visit(real));
      this.visits.set(key, visit);
      return (this.byIdentity.get(visit.identity) as StandIn).connectionFor(real, id, visit.privileges);
    });
  }

  async stop(): Promise<void> {
    await this.oneAtATime(() => Promise.all(this.started.map(({ simulator }) => simulator.stop())));
  }

  private async visit(real: ProviderSettings): Promise<Visit> {
    if (!this.snapshot) return reading(real, this.terminal, ({ pve }) => this.read(pve));
    if (this.started.length === 0) await this.start("", this.snapshot);
    return { identity: "" };
  }

  private async read(pve: Pve): Promise<Visit> {
    const nodes = await pve.get<{ node: string; ssl_fingerprint?: string }[]>("/nodes");
    const identity = nodes
      .map((row) => `${row.node} ${row.ssl_fingerprint}`)
      .sort()
      .join();
    const privileges = await pve.get<Privileges>("/access/permissions");
    const earlier = this.byIdentity.get(identity)?.copy;
    if (!earlier || (!this.applying && seesMore(privileges, earlier))) {
      const copy = await readCluster(pve, this.terminal);
      await this.start(identity, earlier ? merged(earlier, copy) : copy);
    }
    return { identity, privileges };
  }

  private async start(identity: string, copy: ClusterCopy): Promise<void> {
    const standIn = await StandIn.start(copy, this.conditions);
    this.started.push(standIn);
    this.byIdentity.set(identity, standIn);
    this.terminal.note(`The copy has ${describeCopy(copy)}`);
  }
}
