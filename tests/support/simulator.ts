import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Certificate, type Simulator, type SimulatorOptions, startSimulator } from "../../simulator";
import { issueCsrfToken, issueTicket } from "../../simulator/access/tickets";
import { generateCertificate } from "../../simulator/core";
import { inRoot } from "../../tools/paths";
import { SkippingClock } from "./clock";
import { connectDirectly } from "./direct";
import { BY_HAND, RawApi } from "./raw-api";

export type TestSimulator = Simulator & {
  clock: SkippingClock;
  /** Logged in as root@pam itself. Its calls wait for their tasks. */
  api: RawApi;
  /** The logged requests that were not made by hand. */
  providerRequests(): Simulator["requests"];
};

export interface TestOptions extends SimulatorOptions {
  /** Requests from this process skip TLS and HTTP, but for uploads. */
  direct?: boolean;
}

/** Making a certificate costs more than all the rest of a start, so one serves every test of a day. */
async function sharedCertificate(): Promise<Certificate> {
  const file = inRoot(".cache", `simulator-certificate-${new Date().toISOString().slice(0, 10)}.json`);
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    const certificate = await generateCertificate();
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify(certificate));
    renameSync(`${file}.${process.pid}`, file);
    return certificate;
  }
}

/** Starts a simulator whose time is skipped. The caller stops it. */
export async function startTestSimulator({ direct, ...options }: TestOptions = {}): Promise<TestSimulator> {
  const clock = (options.clock ?? new SkippingClock()) as SkippingClock;
  const simulator = await startSimulator({ certificate: await sharedCertificate(), ...options, clock });
  const api = new RawApi(
    () => simulator.endpoints[simulator.cluster.nodes.find(({ online }) => online)?.name ?? "pve1"],
    () => ({
      Cookie: `PVEAuthCookie=${issueTicket(simulator.cluster, simulator.username)}`,
      CSRFPreventionToken: issueCsrfToken(simulator.cluster, simulator.username),
    }),
    (upid) => simulator.cluster.tasks.find(upid).done,
  );
  const providerRequests = () => simulator.requests.filter(({ userAgent }) => userAgent !== BY_HAND);
  const started = Object.assign(simulator, { clock, api, providerRequests });
  if (direct) connectDirectly(started);
  return started;
}

/** Gives each test of a file or `describe` block a fresh simulator: `const sim = useSimulator()`, then `sim().api`. */
export function useSimulator(options: TestOptions = {}) {
  let simulator: TestSimulator;
  beforeEach(async () => {
    simulator = await startTestSimulator(options);
  });
  afterEach(async () => {
    await simulator.stop();
    expect(simulator.cluster.bugs).toEqual([]);
  });
  return () => simulator;
}
