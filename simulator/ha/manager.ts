import { type Cluster, defineState, type Section } from "../core";
import type { Guest } from "../guests/guest";
import { setRunning } from "../guests/store";
import { carryOut } from "./agent";
import { guestOf, haResources, requestedState, sidOf } from "./config";
import { chooseNode, partnersOf } from "./placement";
import type { Service, ServiceState } from "./service";

/** A node is given this long to come back, and as long again for its watchdog to reset it. */
const FENCE_DELAY_MS = 60_000;

/**
 * The cluster resource manager. In each round it takes the commands that were queued, moves each service on by what its
 * node's agent reported, and sets the agents to work. It sleeps while there is nothing to do, so that a clock which
 * skips time can stand still.
 */
class Manager {
  /** True makes it a manager that is not running. */
  paused = false;
  /** The node that runs it. There is none until a round has found a resource. */
  master?: string;
  /** The node that wins the election, if it is a member. */
  candidate: string;
  /** The nodes whose agents have had work. They stay active. */
  readonly activeAgents = new Set<string>();
  readonly services = new Map<string, Service>();
  readonly inMaintenance = new Set<string>();
  private commands: [sid: string, command: Service["command"]][] = [];
  private roundIsDue = false;

  constructor(private readonly cluster: Cluster) {
    this.candidate = cluster.nodes[0]?.name ?? "";
  }

  /** Undefined until the manager has seen the resource. */
  stateOf(sid: string): string | undefined {
    return this.services.get(sid)?.state;
  }

  requestStop(guest: Guest, stopTimeout: number): void {
    this.commands.push([sidOf(guest), { stopTimeout }]);
    this.wake();
  }

  requestMigration(guest: Guest, target: string): void {
    for (const moved of [guest, ...partnersOf(this.cluster, guest, "positive")]) {
      this.commands.push([sidOf(moved), { target }]);
    }
    this.wake();
  }

  /** What `ha-manager crm-command node-maintenance` does. The API has no call for it. */
  setMaintenance(node: string, enabled: boolean): void {
    if (enabled) this.inMaintenance.add(node);
    else this.inMaintenance.delete(node);
    this.master ??= this.candidate;
    this.wake();
  }

  /** Wakes the manager if a guest is not as it should be, as after its node has failed. */
  notice(guest: Guest, resource: Section): void {
    const state = requestedState(resource);
    if (state === "ignored" || state === "disabled" || this.stateOf(sidOf(guest)) === "error") return;
    if (!this.cluster.isMember(guest.node) || (state === "started") !== isUp(guest)) this.wake();
  }

  wake(): void {
    if (this.roundIsDue || this.paused) return;
    this.roundIsDue = true;
    this.cluster.later(this.cluster.duration("ha-round", 10_000), () => {
      this.roundIsDue = false;
      if (this.cluster.quorate) this.round();
    });
  }

  private round(): void {
    const { cluster, services } = this;
    const managed = [...haResources(cluster)].flatMap(([sid, resource]) => {
      const guest = guestOf(cluster, sid);
      return guest && requestedState(resource) !== "ignored" ? [{ sid, guest, resource }] : [];
    });
    if (haResources(cluster).size > 0 && !(this.master && cluster.isMember(this.master))) {
      this.master = [this.candidate, ...cluster.nodes.map(({ name }) => name)].find((name) => cluster.isMember(name));
    }
    for (const sid of services.keys()) if (!managed.some((entry) => entry.sid === sid)) services.delete(sid);
    for (const { sid, guest, resource } of managed) {
      const state = requestedState(resource) === "started" ? "started" : "request_stop";
      if (!services.has(sid)) services.set(sid, { state, node: guest.node, failedNodes: [] });
    }
    for (const [sid, command] of this.commands.splice(0)) {
      const service = services.get(sid);
      if (service && this.isAvailable(command?.target ?? service.node)) service.command = command;
    }
    for (const { sid, guest, resource } of managed) {
      let service = services.get(sid);
      for (let next = service; next; next = this.nextState(guest, resource, next)) services.set(sid, (service = next));
      if (service) this.setToWork(guest, resource, service);
    }
  }

  private isAvailable(node: string): boolean {
    return Boolean(this.cluster.findNode(node)) && this.cluster.isMember(node);
  }

  private placeFor(guest: Guest, resource: Section, excluded: readonly string[] = []): string | undefined {
    const destinationOf = (partner: Guest): string => this.services.get(sidOf(partner))?.target ?? partner.node;
    return chooseNode(this.cluster, guest, resource, [...this.inMaintenance, ...excluded], destinationOf);
  }

  /** The service in its next state, if it has one. A command that it has not taken up by then is dropped. */
  private nextState(guest: Guest, resource: Section, service: Service): Service | undefined {
    const { state, node, failedNodes, result, command } = service;
    const to = (next: ServiceState, details?: Partial<Service>): Service => ({
      state: next,
      node,
      failedNodes,
      ...details,
    });
    const requested = requestedState(resource);
    const resting = requested === "started" ? "started" : "request_stop";
    if (state === "error") return requested === "disabled" ? to("stopped", { failedNodes: [] }) : undefined;
    if (state === "recovery") {
      const rescuer = this.placeFor(guest, resource);
      if (!rescuer) return undefined;
      guest.node = rescuer;
      return to(resting, { node: rescuer });
    }
    const { absence } = this.cluster.node(node);
    if (absence && requested !== "disabled") {
      const goneMs = this.cluster.clock.now() - absence.since;
      this.wake();
      if (state !== "fence") return goneMs >= FENCE_DELAY_MS ? to("fence") : undefined;
      if (goneMs < 2 * FENCE_DELAY_MS) return undefined;
    }
    if (state === "fence") {
      setRunning(this.cluster, guest, false);
      return to("recovery");
    }
    if (state === "request_stop" || service.target) {
      if (result === undefined || result === "working") return undefined;
      return service.target ? to(resting, { node: guest.node }) : to(result === "success" ? "stopped" : "error");
    }

    service.command = undefined;
    if (state === "started" && requested !== "started") return to("request_stop");
    const target = command?.target;
    if (target && target !== node && !this.inMaintenance.has(target)) return to("migrate", { target });
    if (state === "stopped") return requested === "started" ? to("started") : undefined;
    if (command?.stopTimeout !== undefined) {
      resource.state = "stopped";
      return to("request_stop", { stopTimeout: command.stopTimeout });
    }
    if (result === "success") Object.assign(service, { running: true, failedNodes: [], failedStarts: 0 });
    if (result === "failure") {
      failedNodes.push(node);
      if (failedNodes.length > Number(resource.max_relocate ?? 1)) return to("error");
    }
    if (result === "working") return undefined;
    service.result = undefined;
    const wanted = this.placeFor(guest, resource, result === "failure" ? failedNodes : []) ?? node;
    return wanted === node ? undefined : to(guest.type === "qemu" ? "migrate" : "relocate", { target: wanted });
  }

  private setToWork(guest: Guest, resource: Section, service: Service): void {
    const { state, result, running } = service;
    const isIdle =
      /^(error|fence|recovery)$/.test(state) ||
      (state === "started" && running && guest.process) ||
      (state === "stopped" && !isUp(guest));
    if (isIdle || result === "working" || !this.cluster.isMember(service.node)) return;
    this.activeAgents.add(service.node).add(service.target ?? service.node);
    service.result = "working";
    void carryOut(this.cluster, guest, resource, service).then((succeeded) => {
      service.result = succeeded === undefined ? undefined : succeeded ? "success" : "failure";
      this.wake();
    });
  }
}

const isUp = ({ process }: Guest): boolean => process !== undefined && !process.prelaunch;

export const haManager = defineState((cluster) => new Manager(cluster));
