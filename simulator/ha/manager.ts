import { type Cluster, defineState, type Section, type Task } from "../core";
import { migrateGuest, startGuest, stopGuest } from "../guests/control";
import type { Guest } from "../guests/guest";
import { setRunning } from "../guests/store";
import { guestOf, haResources, requestedState, sidOf } from "./config";
import { chooseNode, partnersOf } from "./placement";

interface Service {
  state: string;
  command?: { stopTimeout?: number; target?: string };
  busy?: boolean;
  failures: number;
}

const DEFAULT_STOP_TIMEOUT = 60;

/**
 * The cluster resource manager and the nodes' agents in one. It acts a round after it is woken, and sleeps while there
 * is nothing to do, so that a clock which skips time can stand still.
 */
class Manager {
  /** True makes it a manager that is not running. */
  paused = false;
  private readonly services = new Map<string, Service>();
  private roundIsDue = false;

  constructor(private readonly cluster: Cluster) {}

  /** Undefined until the manager has seen the resource. */
  stateOf(sid: string): string | undefined {
    return this.services.get(sid)?.state;
  }

  requestStop(guest: Guest, stopTimeout: number): void {
    this.serviceOf(guest).command = { stopTimeout };
    this.wake();
  }

  requestMigration(guest: Guest, target: string): void {
    for (const moved of [guest, ...partnersOf(this.cluster, guest, "positive")])
      this.serviceOf(moved).command = { target };
    this.wake();
  }

  forget(sid: string): void {
    this.services.delete(sid);
  }

  /** Wakes the manager if a guest is not as it should be, as after its node has failed. */
  notice(guest: Guest, resource: Section): void {
    const state = requestedState(resource);
    if (state === "ignored" || state === "disabled" || this.stateOf(sidOf(guest)) === "error") return;
    if (!this.cluster.node(guest.node).online || (state === "started") !== Boolean(guest.process)) this.wake();
  }

  wake(): void {
    if (this.roundIsDue || this.paused) return;
    this.roundIsDue = true;
    this.cluster.later(this.cluster.duration("ha-round", 10_000), () => {
      this.roundIsDue = false;
      for (const [sid, resource] of this.cluster.quorate ? haResources(this.cluster) : []) {
        const guest = guestOf(this.cluster, sid);
        if (!guest || requestedState(resource) === "ignored") this.forget(sid);
        else if (!this.serviceOf(guest).busy) this.tend(guest, resource, this.serviceOf(guest));
      }
    });
  }

  private serviceOf(guest: Guest): Service {
    const service = this.services.get(sidOf(guest)) ?? { state: guest.process ? "started" : "stopped", failures: 0 };
    this.services.set(sidOf(guest), service);
    return service;
  }

  private tend(guest: Guest, resource: Section, service: Service): void {
    const { cluster } = this;
    const { stopTimeout, target } = service.command ?? {};
    service.command = undefined;
    if (service.state === "error" && requestedState(resource) !== "disabled") return;
    if (stopTimeout !== undefined && requestedState(resource) === "started") resource.state = "stopped";
    const shouldRun = requestedState(resource) === "started";

    if (!cluster.node(guest.node).online) return this.recover(guest, resource, service);
    if (guest.process && !shouldRun) {
      return this.run(service, "request_stop", stopGuest(cluster, guest, stopTimeout ?? DEFAULT_STOP_TIMEOUT));
    }
    const wanted =
      target ?? (guest.process && service.failures === 0 ? chooseNode(cluster, guest, resource) : undefined);
    if (wanted && wanted !== guest.node && cluster.findNode(wanted)?.online) {
      return this.run(service, "migrate", migrateGuest(cluster, guest, wanted));
    }
    if (!guest.process && shouldRun) {
      if (service.failures <= Number(resource.max_restart ?? 1))
        return this.run(service, "started", startGuest(cluster, guest));
      service.state = "error";
      return;
    }
    Object.assign(service, { state: guest.process ? "started" : "stopped", failures: 0 });
  }

  /** The node has fenced itself, so its guest is given to another. */
  private recover(guest: Guest, resource: Section, service: Service): void {
    if (requestedState(resource) === "disabled") return;
    const node = chooseNode(this.cluster, guest, resource);
    setRunning(this.cluster, guest, false);
    service.state = "recovery";
    if (!node) return;
    guest.node = node;
    this.wake();
  }

  private run(service: Service, state: string, task: Task): void {
    Object.assign(service, { state, busy: true });
    void task.done.then((status) => {
      service.busy = false;
      service.failures = /^(OK|WARNINGS)/.test(status) ? 0 : service.failures + 1;
      if (state === "request_stop") service.state = service.failures > 0 ? "error" : "stopped";
      this.wake();
    });
  }
}

export const haManager = defineState((cluster) => new Manager(cluster));
