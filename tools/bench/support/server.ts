import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Profile } from "../../../simulator";
import { inRoot } from "../../paths";
import type { Connection } from "../../project/project";
import { POOLS, type Workload } from "./workload";

export interface Survey {
  /** The requests since the last survey, counted by method and route. */
  routes: Record<string, number>;
  /** Every VM but the template. */
  vmIds: number[];
  /** How many of them run, and have the workload's settings. */
  ready: number;
}

export interface Measured extends Survey {
  seconds: number;
  requests: number;
}

async function nextMessage<T>(child: ChildProcess): Promise<T> {
  const heard = new AbortController();
  const [message] = (await Promise.race([once(child, "message", heard), once(child, "exit", heard)])) as unknown[];
  heard.abort();
  if (typeof message !== "object" || message === null) throw new Error("The simulator has ended.");
  return message as T;
}

/** A one-node simulator with the workload's template and pools, in a process of its own. */
export class Server {
  constructor(
    private readonly child: ChildProcess,
    readonly connection: Connection,
  ) {}

  /** Times the work with PVE at the given pace. It fails unless that many VMs are there afterwards, all ready. */
  async measure(pace: Profile, expectedVms: number, work: () => Promise<unknown>): Promise<Measured> {
    await this.survey(pace);
    const seconds = await secondsOf(work);
    const survey = await this.survey();
    if (survey.vmIds.length !== expectedVms || survey.ready !== expectedVms) {
      throw new Error(`Expected ${expectedVms} VMs, and found ${survey.vmIds.length}, ${survey.ready} of them ready.`);
    }
    return { ...survey, seconds, requests: countRequests(survey) };
  }

  private survey(pace?: Profile): Promise<Survey> {
    this.child.send({ pace });
    return nextMessage(this.child);
  }
}

export async function withServer<T>({ fleet }: Workload, work: (server: Server) => Promise<T>): Promise<T> {
  const child = fork(inRoot("tools/run.mjs"), [inRoot("tools/bench/support/server-main.ts"), ...(fleet ? POOLS : [])]);
  try {
    return await work(new Server(child, await nextMessage(child)));
  } finally {
    child.kill();
  }
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function countRequests({ routes }: Survey, pattern = /./): number {
  return Object.entries(routes).reduce((sum, [route, count]) => sum + (pattern.test(route) ? count : 0), 0);
}
