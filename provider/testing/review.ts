import type { Finding } from "../fields";
import type { Context, Ledger } from "../lifecycle";
import type { Planning } from "../lifecycle/program";
import { Verdict, review } from "../lifecycle/review";
import { Run } from "../lifecycle/run";
import type { Pve } from "../pve";

export const VERSION = { version: "9.2.11", release: "9.2", repoid: "0000000000000000" };

class NoServer extends Error {}

/** All that is assumed of the cluster: a current PVE, and a login that may do anything. */
const known: Partial<Pve> = {
  principal: "root@pam",
  endpoints: [],
  version: () => Promise.resolve(VERSION),
  perCluster: (_key, create) => create(),
  status: () => undefined,
  warn: () => undefined,
};

const pve = new Proxy(known, {
  get: (target, name: keyof Pve) => target[name] ?? (() => Promise.reject(new NoServer())),
}) as Pve;

export const withoutServer = {
  pve,
  settings: { endpoints: [] },
  run: new Run(),
  preview: false,
  hasNoCluster: true,
  planned: () => [],
} as Context;

/** What the provider refuses of a new resource before it first needs to ask PVE. */
export async function reviewWithoutServer(planning: Planning, ledger: Ledger, complete: boolean): Promise<Finding[]> {
  const verdict = new Verdict();
  try {
    await review(withoutServer, planning, ledger, { creating: true, complete, verdict });
  } catch (error) {
    if (!(error instanceof NoServer)) throw error;
  }
  return verdict.refusals;
}
