import { type ClusterCopy, withKnownSecrets } from "../../../simulator/copy";
import { UsageError } from "../command";
import type { Terminal } from "../terminal";
import { Engine, type Outcome, type Step } from "./engine";
import { placeholdersFor, serveProviders } from "./providers";
import { exportStack, readRealStack, type RealStack } from "./real-stack";
import { changeOf, type Report, reportOf, type Runs } from "./report";
import { scopeOf } from "./scope";
import { ScratchBackend } from "./scratch-backend";
import { StandIns } from "./stand-ins";
import { forTargetedUpdate, guestTexts, isForeign, isOurs, label, type Resource, withForeignRetained } from "./state";

export interface Request {
  stack?: string;
  destroy: boolean;
  refresh: boolean;
  offline: string[];
  snapshot?: ClusterCopy;
}

const resourcesOf = ({ exported }: Pick<RealStack, "exported">): Resource[] => exported.deployment?.resources ?? [];

function leasesIn(resources: readonly Resource[]): Map<string, string[]> {
  type Card = { macAddress?: string; ipv4Addresses?: string[]; ipv6Addresses?: string[] };
  const cards = resources.flatMap(({ type, outputs }) =>
    isOurs(type) && Array.isArray(outputs?.interfaces) ? (outputs.interfaces as Card[]) : [],
  );
  return new Map(
    cards.map(({ macAddress = "", ipv4Addresses = [], ipv6Addresses = [] }) => [
      String(macAddress).toLowerCase(),
      [ipv4Addresses, ipv6Addresses].flat(),
    ]),
  );
}

class Rehearsal {
  private readonly referenced = new Set<string>();
  private readonly refresh: string[];

  constructor(
    private readonly request: Request,
    private readonly terminal: Terminal,
    private readonly real: RealStack,
    private readonly backend: ScratchBackend,
    private readonly engine: Engine,
    private readonly standIns: StandIns,
  ) {
    this.refresh = request.refresh ? ["--refresh"] : [];
  }

  async destroy(): Promise<Runs> {
    const resources = resourcesOf(this.real);
    this.writeState(withForeignRetained(resources));
    const leftAlone = resources.filter(isForeign).map(({ urn }) => ({ resource: label(urn), op: "delete" }));
    const preview = await this.engine.preview("destroy", this.refresh);
    if (preview.errors.length > 0) return { preview, leftAlone };
    return { preview, leftAlone, applied: await this.apply("destroy", []) };
  }

  async up(): Promise<Runs> {
    const resources = resourcesOf(this.real);
    this.writeState(resources);
    for (const { type, id } of resources)
      if (type === "pulumi:pulumi:StackReference" && id) await this.copyReference(id);
    const preview = await this.firstPreview();
    const { targets, deleted, leftAlone, notRehearsed } = scopeOf(preview.steps);
    if (preview.errors.length > 0) return { preview, leftAlone };

    this.writeState(forTargetedUpdate(resources, deleted));
    // The stack itself is a component, so there is always a target, and the update is never unlimited.
    const limits = [...targets, "urn:pulumi:*::*::pulumi:pulumi:Stack::**"].map((urn) => `--target=${urn}`);
    const applied = await this.apply("up", limits);
    if (applied.errors.length > 0) return { preview, leftAlone, notRehearsed, applied };
    this.terminal.note("Previewing again");
    // What was deleted is no target any more.
    const gone = new Set(applied.steps.flatMap(({ op, urn }) => (op === "delete" ? [`--target=${urn}`] : [])));
    const again = await this.engine.preview(
      "preview",
      limits.filter((limit) => !gone.has(limit)),
    );
    return { preview, leftAlone, notRehearsed, applied, again };
  }

  private writeState(resources: Resource[]): void {
    this.backend.writeState(this.real.project, this.real.name, this.real.exported, resources);
  }

  private async firstPreview(): Promise<Outcome> {
    this.terminal.note("Previewing");
    const preview = await this.engine.preview("preview", this.refresh);
    const unknown = /unknown stack "([^"]+)"/.exec(preview.errors.join())?.[1];
    return unknown && (await this.copyReference(unknown)) ? this.firstPreview() : preview;
  }

  /** Gives the scratch backend the outputs of a stack that the program refers to. False if that does not help. */
  private async copyReference(fullName: string): Promise<boolean> {
    if (this.referenced.has(fullName)) return false;
    this.referenced.add(fullName);
    const exported = await exportStack(this.terminal.env, fullName).catch(() => undefined);
    const root = exported && resourcesOf({ exported }).find(({ type }) => type === "pulumi:pulumi:Stack");
    const [, name = "", project = ""] = /^urn:pulumi:(.*?)::(.*?)::/.exec(root?.urn ?? "") ?? [];
    if (!exported || !root || (name === this.real.name && project === this.real.project)) return false;
    this.backend.writeState(project, name, exported, [root]);
    return true;
  }

  private apply(command: "up" | "destroy", args: readonly string[]): Promise<Outcome> {
    const nodes = this.standIns.all.flatMap(({ simulator }) => simulator.cluster.nodes.map(({ name }) => name));
    const stranger = this.request.offline.find((name) => nodes.length > 0 && !nodes.includes(name));
    if (stranger) throw new UsageError(`There is no node "${stranger}". The nodes are ${nodes.sort().join(", ")}.`);
    this.standIns.applying = true;
    this.terminal.note(`Running pulumi ${command} on the copy`);
    return this.engine.apply(command, [...args, ...this.refresh], (step: Step) => {
      for (const { op, resource } of changeOf(step)) this.terminal.note(`  ${op} ${resource}`);
    });
  }
}

/** Undefined if it was interrupted. */
export async function rehearse(request: Request, terminal: Terminal): Promise<Report | undefined> {
  const real = await readRealStack(terminal.env, request.stack);
  const { offline } = request;
  // A masked value would differ from the program's, and so cause writes and restarts that the cluster would not see.
  const snapshot = request.snapshot && withKnownSecrets(request.snapshot, guestTexts(resourcesOf(real)));
  const standIns = new StandIns(terminal, { offline, leases: leasesIn(resourcesOf(real)) }, snapshot);
  const providerEnv = { ...terminal.env, ...(snapshot && placeholdersFor(snapshot, terminal.env)) };
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  const providers = await serveProviders(providerEnv, standIns);
  const backend = new ScratchBackend(terminal.env);
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  try {
    backend.writeConfig(real.config);
    const attached = [`proxmox:${providers.port}`, terminal.env.PULUMI_DEBUG_PROVIDERS].filter(Boolean).join(",");
    const engine = new Engine(
      { ...backend.env, PULUMI_DEBUG_PROVIDERS: attached },
      [`--stack=${real.name}`, `--config-file=${backend.configFile}`],
      interruption.signal,
    );
    const rehearsal = new Rehearsal(request, terminal, real, backend, engine, standIns);
    const runs = await (request.destroy ? rehearsal.destroy() : rehearsal.up());
    return reportOf({ stack: real.name, operation: request.destroy ? "destroy" : "up" }, runs, standIns.all);
  } catch (error) {
    if (interruption.signal.aborted) return undefined;
    throw error;
  } finally {
    providers.close();
    backend.remove();
    await standIns.stop();
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}
