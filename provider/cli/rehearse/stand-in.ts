import { type Clock, type Simulator, startSimulator } from "../../../simulator";
import { admit, type ClusterCopy, failNodes, type GuestEvent, Journal, knownLeases } from "../../../simulator/copy";
import { fingerprintOf, wallClock } from "../../../simulator/core";
import { serveSsh, type SshService } from "../../../simulator/ssh";
import type { WireObject } from "../../plugin/values";
import type { ProviderSettings } from "../../settings";
import { hasSshLogin } from "../../ssh";

export interface Conditions {
  offline: readonly string[];
  /** By MAC address, the addresses that the stack's guests last reported. */
  leases: ReadonlyMap<string, string[]>;
}

/** Tasks take a tenth of the simulator's usual time, which still keeps them in their order. */
const PROFILE = { scale: 0.1, durations: { "ha-round": 250 } };

/** A running simulator that takes the place of one cluster. */
export class StandIn {
  private ssh?: Promise<SshService>;

  private constructor(
    readonly copy: ClusterCopy,
    readonly simulator: Simulator,
    readonly journal: Journal,
    readonly gaps: string[],
    /** What the failure of the nodes did, before Pulumi ran. */
    readonly outage: GuestEvent[],
  ) {}

  static async start(copy: ClusterCopy, { offline, leases }: Conditions): Promise<StandIn> {
    const gaps = [...copy.gaps];
    const watching: { journal?: Journal } = {};
    const clock: Clock = {
      now: () => wallClock.now(),
      sleep(ms, signal) {
        watching.journal?.look();
        return wallClock.sleep(ms, signal);
      },
    };
    const warn = (gap: string): void => void gaps.push(gap);
    const simulator = await startSimulator({ copy, clock, warn, profile: PROFILE, logRequests: false });
    const { cluster } = simulator;
    for (const [mac, addresses] of leases) knownLeases(cluster).set(mac, addresses);
    const journal = (watching.journal = new Journal(cluster));
    const failing = offline.filter((name) => cluster.findNode(name));
    if (failing.length > 0) await failNodes(cluster, copy, failing);
    return new StandIn(copy, simulator, journal, gaps, journal.take());
  }

  /** How a provider reaches the copy. It keeps its identity, and so its privileges, and has SSH only if it really does. */
  async connectionFor(
    { apiToken, ssh, acceptMoveTo }: ProviderSettings,
    login: string,
    privileges: unknown,
  ): Promise<WireObject> {
    const { cluster, endpoints } = this.simulator;
    const secret = admit(cluster, login, privileges);
    const entry = cluster.nodes.find(({ online }) => online);
    const endpoint = entry ? endpoints[entry.name] : this.simulator.endpoint;
    return {
      endpoint,
      ...(acceptMoveTo && { acceptMoveTo: endpoint }),
      fingerprints: cluster.nodes.map(({ customCertificate }) =>
        fingerprintOf((customCertificate ?? cluster.certificate).cert),
      ),
      ...(apiToken ? { apiToken: `${login}=${secret}` } : { username: login, password: secret }),
      ...(hasSshLogin(ssh) && { ssh: (await (this.ssh ??= serveSsh(cluster))).settings }),
    };
  }
}
