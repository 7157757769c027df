import type { RawReply } from "../support/raw-api";
import { startTestSimulator, type TestSimulator } from "../support/simulator";
import { Aliases } from "./aliases";
import { checksumAlias, serveDownloads } from "./files";
import { differences, normalise } from "./normalise";
import { type Exchange, readRecording } from "./recording";
import { meetPrecondition, nodesIn, setScene } from "./scenes";
import { sendRecorded } from "./send";
import { SteppedClock } from "./stepped-clock";

/** In these groups the first request starts a slow task and the rest follow in turn. In all others they race. */
const IN_TURN = /^(during-|clone-aborted|source-not-a-template|destroy-source-during-clone|stop-during-shutdown)/;

export interface Verdict {
  exchange: Exchange;
  differences: string[];
}

function groupsOf(exchanges: Exchange[]) {
  const groups: Exchange[][] = [];
  for (const exchange of exchanges) {
    if (exchange.parallel && groups.at(-1)?.[0].parallel === exchange.parallel) groups.at(-1).push(exchange);
    else groups.push([exchange]);
  }
  return groups;
}

/** What is compared: the status line, the whole body, and how the task ended. Task logs are not. */
const outcome = ({ status, reason, body }: Exchange["response"], task?: { type: string; exitstatus?: string }) =>
  normalise({ status, reason, body, task: task && { type: task.type, exitstatus: task.exitstatus } });

class Replay {
  readonly aliases = new Aliases();

  constructor(
    private readonly simulator: TestSimulator,
    private readonly clock: SteppedClock,
  ) {}

  async play(group: Exchange[]): Promise<Verdict[]> {
    const [first] = group;
    const races = first.parallel !== undefined && !IN_TURN.test(first.parallel);
    const release = await this.meet(first.precondition);
    const replies: RawReply[] = [];
    let endsAt = 0;
    for (const batch of races ? [group] : group.map((exchange) => [exchange])) {
      await this.clock.advanceTo(this.clock.now() + (batch[0].sleptBefore ?? 0) * 1000);
      const sentAt = this.clock.now();
      replies.push(...(await this.send(batch)));
      endsAt = Math.max(endsAt, ...batch.map(({ task }) => sentAt + (task?.ms ?? 0)));
      await this.clock.advanceTo(sentAt + batch[0].ms);
      // The recorder waited for the short tasks that it started beside the slow one.
      if (!races && batch[0] !== first && batch[0].task) await this.clock.advanceTo(sentAt + batch[0].task.ms);
    }
    const tasks = replies.map(({ body }) => this.simulator.cluster.tasks.find(body?.data));
    await this.clock.drive(Promise.all(tasks.map((task) => task?.done)));
    await this.clock.advanceTo(endsAt);
    release?.();

    const simulated = replies.map((reply, index) =>
      outcome(
        reply,
        group[index].task && tasks[index] && { type: tasks[index].identity.type, exitstatus: tasks[index].exitstatus },
      ),
    );
    const unclaimed = [...simulated];
    return group.map((exchange, index) => {
      const recorded = outcome(exchange.response, exchange.task);
      // Who wins a race is chance, so each recorded outcome may be met by any one of the racers.
      const met = races ? unclaimed.findIndex((candidate) => differences(recorded, candidate).length === 0) : -1;
      return { exchange, differences: differences(recorded, met < 0 ? simulated[index] : unclaimed.splice(met, 1)[0]) };
    });
  }

  private async send(batch: Exchange[]) {
    const { requests, endpoints } = this.simulator;
    const before = requests.length;
    const isBlocked = () =>
      requests.length === before + batch.length && requests.slice(before).some(({ status }) => !status);
    for (const alias of batch.map(checksumAlias)) if (alias) this.aliases.set(...alias);
    const replies = await this.clock.drive(
      Promise.all(batch.map((exchange) => sendRecorded(endpoints[exchange.via ?? "pve1"], exchange, this.aliases))),
      isBlocked,
    );
    replies.forEach((reply, index) => this.aliases.learn(batch[index].response.body, reply.body));
    return replies;
  }

  private meet(precondition = "") {
    meetPrecondition(this.simulator.cluster, precondition);
    const [, kind, vmid] = /flock of (VM|CT) (\d+)/.exec(precondition) ?? [];
    const file = kind === "VM" ? `/var/lock/qemu-server/lock-${vmid}.conf` : `/run/lock/lxc/pve-config-${vmid}.lock`;
    return kind && this.clock.drive(this.simulator.cluster.locks.acquireFlock("pve1", file, { timeoutMs: 60_000 }));
  }
}

/** Sends a recording's requests to a fresh simulator, and says how each answer differs from PVE's. */
export async function replay(name: string) {
  const clock = new SteppedClock();
  const simulator = await startTestSimulator({ clock, nodes: nodesIn(name) });
  setScene(name, simulator.cluster);
  const downloads = await serveDownloads();
  try {
    await simulator.api.delete("/access/users/root@pam/token/pulumi");
    const login = await simulator.api.post("/access/ticket", { username: "root@pam", password: simulator.password });
    const session = new Replay(simulator, clock);
    session.aliases.set("<root-password>", simulator.password);
    session.aliases.set("<ticket:root@pam>", login.ticket);
    session.aliases.set("<csrf:root@pam>", login.CSRFPreventionToken);
    session.aliases.set("127.0.0.1:8080", downloads.host);
    const verdicts: Verdict[] = [];
    for (const group of groupsOf(readRecording(name))) verdicts.push(...(await session.play(group)));
    return verdicts;
  } finally {
    downloads.close();
    await simulator.stop();
  }
}
