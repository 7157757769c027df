import type { Clock, ConnectionSettings, Operation, Pve } from "./api";
import { systemClock } from "./clock";
import { ClusterState } from "./cluster-state";
import { Session } from "./session";

/** One PVE cluster. Nothing is sent until a session first asks for something. */
export class Cluster {
  private readonly state: ClusterState;

  constructor(settings: ConnectionSettings, clock: Clock = systemClock) {
    this.state = new ClusterState(settings, clock);
  }

  session(operation: Operation): Pve {
    return new Session(this.state, operation);
  }

  close(): void {
    this.state.connection.close();
  }
}
