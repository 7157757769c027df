import { isDeepStrictEqual } from "node:util";
import { type Finding, type Tree, formatPath, secretPaths, validate } from "../fields";
import {
  type ChangeRequest,
  type CheckRequest,
  type CheckResult,
  type CreateRequest,
  type DiffResult,
  type Failure,
  type Host,
  type PropertyDiff,
  type ResourceProvider,
  type Saved,
  type StateRequest,
  parseUrn,
} from "../plugin/protocol";
import { type WireObject, wrap } from "../plugin/values";
import { type Clock, Cluster, parseEndpoint } from "../pve";
import { lacksRefreshMark, withRefreshMark } from "./always-refresh";
import { check } from "./check";
import { OtherClusterError, checkCluster, hasMoved } from "./cluster";
import { remove } from "./delete";
import { diff } from "./diff";
import { Refusal, describeFinding } from "./findings";
import type { Context, FunctionKind, Listed, ResourceKind } from "./kind";
import { loadLedger } from "./ledger";
import { listMatching } from "./list";
import { unlessOffline } from "./offline";
import { Planned } from "./planned";
import { Planning, Program } from "./program";
import { importResource, refresh, refreshFormer } from "./read";
import { redactor } from "./redact";
import { Run } from "./run";
import { type ProviderSettings, configValues, resolveSettings, withSecretsMarked } from "../settings";
import { STEPS } from "./taken";
import { NO_REPLACEMENT, diffTakeover, withIgnoreAdvice } from "./takeover";
import { create, reviewCreate, update } from "./write";

export interface Catalogue {
  readonly resources: readonly ResourceKind[];
  readonly functions: readonly FunctionKind[];
  schema(): object;
}

const toFailures = (findings: readonly Finding[]): Failure[] =>
  findings.map((finding) => ({ property: formatPath(finding.path), reason: finding.message }));

function isOtherEndpoint(before: unknown, after: unknown): boolean {
  if (typeof before !== "string" || typeof after !== "string" || !before || !after) return false;
  try {
    return parseEndpoint(before).url !== parseEndpoint(after).url;
  } catch {
    return before !== after;
  }
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const isCrash = (error: unknown): boolean => error instanceof TypeError || error instanceof SyntaxError;

const crashAdvice = (lastReply: string): string =>
  `The provider could not make sense of what it was told; the last reply was to ${lastReply}. ` +
  "Check that the endpoint is Proxmox VE 8 or 9, and that no proxy rewrites its replies. If so, report this as a bug.";

/** Answers the engine for every kind of resource. One instance serves one run. */
export class Provider implements ResourceProvider {
  private connection?: { cluster: Cluster; settings: ProviderSettings };
  private readonly cancellation = new AbortController();
  private readonly record = new Run();
  /** The URNs whose old inputs were another provider's. */
  private readonly takenOver = new Set<string>();
  private warnedOfEndpoint = false;
  /** Whether the last change was a preview. The engine does not tell that to a function. */
  private previews = false;
  private readonly planned = new Planned(() => this.host.address);

  constructor(
    private readonly catalogue: Catalogue,
    private readonly host: Host,
    private readonly world: { env: NodeJS.ProcessEnv; clock?: Clock } = { env: process.env },
  ) {}

  schema(): string {
    return JSON.stringify(this.catalogue.schema());
  }

  checkConfig(news: WireObject): CheckResult {
    return { inputs: withSecretsMarked(news), failures: toFailures(resolveSettings(news, this.world.env).problems) };
  }

  /** Never a replacement, which would replace every resource; never "no change" either, or the old one stays in use. */
  diffConfig(olds: WireObject, news: WireObject): DiffResult {
    const [before, after] = [olds, news].map((config): Tree => ({
      ...configValues(config).values,
      version: config.version,
    }));
    const changed = Object.keys({ ...before, ...after }).filter(
      (key) => !isDeepStrictEqual(before?.[key], after?.[key]),
    );
    // After an alias the engine compares the other provider's configuration with ours, once for each resource.
    if (isOtherEndpoint(before?.endpoint, after?.endpoint) && !this.warnedOfEndpoint) {
      this.warnedOfEndpoint = true;
      const warning =
        "The endpoint has changed. The stack's resources will be looked for there: make sure that it is the same cluster.";
      this.host.log("warning", "", warning);
    }
    const detail = (key: string): PropertyDiff => ({
      kind: before?.[key] === undefined ? "add" : key in news ? "update" : "delete",
      inputDiff: true,
    });
    return { changed: changed.length > 0, details: Object.fromEntries(changed.map((key) => [key, detail(key)])) };
  }

  configure(config: WireObject): void {
    const { settings, problems } = resolveSettings(config, this.world.env);
    if (problems.length > 0) throw new Refusal(problems);
    this.connection = { settings, cluster: new Cluster(settings, this.world.clock) };
  }

  cancel(): void {
    this.cancellation.abort(new Error("Cancelled."));
  }

  close(): void {
    this.planned.remove();
    this.connection?.cluster.close();
  }

  async invoke(token: string, wire: WireObject): Promise<{ result?: WireObject; failures: Failure[] }> {
    const kind = byToken(this.catalogue.functions, token);
    const args = new Program(kind.args, wire);
    const failures = toFailures(validate(kind.args, args.values));
    if (failures.length > 0) return { failures };
    const values = await this.run({ urn: "", preview: this.previews }, [args], (context) =>
      kind.run(context, args.values as Parameters<FunctionKind["run"]>[1]),
    );
    return { result: wrap({ values, secret: secretPaths(kind.result, values), unknown: [] }), failures };
  }

  list(token: string, query: WireObject): Promise<Listed[]> {
    const kind = byToken(this.catalogue.resources, token);
    return this.run({ urn: "" }, [], (context) => listMatching(context, kind, query));
  }

  async check(request: CheckRequest): Promise<CheckResult> {
    const { urn, olds } = request;
    const kind = this.kindOf(urn);
    // A second Check, without the old inputs, is the only sign that the engine has decided on a replacement by itself.
    if (this.takenOver.has(urn) && Object.keys(olds).length === 0)
      return { inputs: request.news, failures: [{ property: "", reason: NO_REPLACEMENT }] };
    if (kind.predecessor?.wrote(olds)) this.takenOver.add(urn);
    const { inputs, findings, usable } = check(kind, request, parseUrn(urn).name);
    const program = new Program(kind.fields, inputs);
    const redact = redactor(program);
    const isNew = Object.keys(olds).length === 0;
    const earlier = isNew ? undefined : new Program(kind.fields, olds);
    this.record.noteCheck(urn, kind, usable.values, earlier && { name: earlier.defaultName, ...earlier.values });
    const old = isNew && findings.refusals.length === 0 ? this.record.replacedBy(urn) : undefined;
    if (old && !old.isDeleted) {
      const inspection = findings.inspect(usable.values, usable.unknown);
      await this.run({ urn, preview: true }, [program], async (context) =>
        kind.reviewReplacement?.(context, inspection, old),
      );
    }
    for (const warning of findings.warnings) this.host.log("warning", urn, redact(describeFinding(warning)));

    // Checks run one at a time, so requests wait for Create, unless it will never come to report its share of the mistakes.
    if (findings.refusals.length > 0 && isNew && !old) {
      const planning = this.planning(urn, wrap({ ...usable, secret: [] }), {});
      const more = await this.run({ urn, preview: true }, [], (context) => reviewCreate(context, planning)).catch(
        () => undefined,
      );
      const known = new Set(findings.refusals.map(({ path }) => formatPath(path)));
      findings.refusals.push(...(more?.verdict.refusals ?? []).filter(({ path }) => !known.has(formatPath(path))));
    }
    const refusals = findings.refusals.map((refusal) => withIgnoreAdvice(kind, olds, request.news, refusal));
    return {
      inputs,
      failures: toFailures(refusals).map((failure) => ({ ...failure, reason: redact(failure.reason) })),
    };
  }

  async diff(request: ChangeRequest): Promise<DiffResult> {
    const { urn, id, state, news, oldInputs, ignoreChanges } = request;
    const ledger = loadLedger(id, state);
    if (!ledger) {
      const planning = this.planning(urn, news, {}, ignoreChanges);
      return this.run({ urn, preview: true }, [planning.program], (context) =>
        diffTakeover(context, planning, request),
      );
    }
    // The refresh that took it over compares what it read with the other provider's inputs.
    if (!this.record.isChecked(urn) && this.kindOf(urn).predecessor?.wrote(news))
      return { changed: false, details: {} };
    const planning = this.planning(urn, news, oldInputs, ignoreChanges);
    const result = await this.run({ urn, preview: true }, [planning.program], (context) =>
      diff(context, planning, ledger, !this.record.isChecked(urn)),
    );
    const { kind, earlier } = planning;
    this.record.noteDiff({ urn, kind, ledger, inputs: earlier.values, goesFirst: result.deleteBeforeReplace ?? false });
    if (hasMoved(this.connected, ledger.cluster)) {
      // A cluster that cannot be reached is no reason to fail a preview without changes.
      await this.run({ urn }, [], (context) => checkCluster(context, ledger.cluster)).catch((error: unknown) => {
        if (error instanceof OtherClusterError) throw error;
      });
    }
    const obstacle = !result.changed && this.record.isChecked(urn) && kind.whyCannotStay?.(this.record, ledger);
    if (obstacle) throw new Error(obstacle);
    const needsMark = this.record.isChecked(urn) && lacksRefreshMark(this.connected.settings, state);
    return needsMark ? { ...result, changed: true } : result;
  }

  async create(request: CreateRequest): Promise<Saved> {
    const planning = this.planning(request.urn, request.news, {});
    const saved = await this.change(request, [planning.program], (context) => create(context, planning));
    if (request.preview) this.notePlanned(STEPS.create, request.urn, saved);
    return withRefreshMark(this.connected.settings, saved);
  }

  async read(request: StateRequest): Promise<(Saved & { inputs: WireObject }) | undefined> {
    const { urn, id, state, oldInputs } = request;
    const ledger = loadLedger(id, state);
    const kind = this.kindOf(urn);
    if (!ledger && kind.predecessor?.wrote(state))
      return this.run(request, [], (context) => refreshFormer(context, kind, request));
    const planning = this.planning(urn, oldInputs, oldInputs);
    const found = await this.run(request, [planning.program], (context) =>
      ledger
        ? unlessOffline(context, request, (hasty) => refresh(hasty, planning, ledger))
        : importResource(context, planning.kind, id),
    );
    return found && withRefreshMark(this.connected.settings, found);
  }

  async update(request: ChangeRequest): Promise<Saved> {
    const { urn, id, state, news, oldInputs, ignoreChanges } = request;
    const ledger = loadLedger(id, state);
    const planning = this.planning(urn, news, ledger ? oldInputs : {}, ignoreChanges);
    const saved = await this.change(request, [planning.program, planning.earlier], (context) =>
      update(context, planning, request, ledger),
    );
    if (request.preview) this.notePlanned(STEPS.update, urn, saved);
    return withRefreshMark(this.connected.settings, saved);
  }

  delete(request: StateRequest): Promise<void> {
    const { urn, id, state, oldInputs } = request;
    const ledger = loadLedger(id, state);
    const inputs = ledger ? oldInputs : {};
    const planning = this.planning(urn, inputs, inputs);
    this.record.noteDelete(urn, planning.kind, id);
    return this.change(request, [planning.program], (context) => remove(context, planning, request, ledger));
  }

  private notePlanned(step: string, urn: string, { state }: Saved): void {
    this.planned.note(this.kindOf(urn).token, state);
    this.planned.note(step, { urn });
  }

  private kindOf(urn: string): ResourceKind {
    return byToken(this.catalogue.resources, parseUrn(urn).type);
  }

  private get connected(): { cluster: Cluster; settings: ProviderSettings } {
    if (!this.connection) throw new Error("The provider was asked for work before it was configured.");
    return this.connection;
  }

  private planning(urn: string, news: WireObject, olds: WireObject, ignoreChanges?: readonly string[]): Planning {
    const kind = this.kindOf(urn);
    const program = new Program(kind.fields, news);
    return new Planning(
      kind,
      this.connected.settings,
      program,
      olds === news ? program : new Program(kind.fields, olds),
      ignoreChanges,
    );
  }

  /** Even the reads of a change need quorum for sure: stale ones could make it seem done already. */
  private change<T>(...[request, programs, work]: Parameters<typeof this.run<T>>): Promise<T> {
    this.previews = Boolean(request.preview);
    return this.run(request, programs, async (context) => {
      if (!context.preview) await context.pve.confirmQuorum();
      return work(context);
    });
  }

  /** Runs one operation under its timeout, with the programs' secrets kept out of all that it says. */
  private async run<T>(
    { urn, preview = false, timeoutSeconds }: Pick<CreateRequest, "urn" | "preview" | "timeoutSeconds">,
    programs: Program[],
    work: (context: Context) => Promise<T>,
  ): Promise<T> {
    const { cluster, settings } = this.connected;
    const redact = redactor(...programs);
    const deadline = timeoutSeconds ? new AbortController() : undefined;
    const timedOut = (): void =>
      deadline?.abort(new Error(`Timed out after ${timeoutSeconds}s. Raise customTimeouts to allow more.`));
    const timer = timeoutSeconds ? setTimeout(timedOut, Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS)) : undefined;
    let lastStatus = "";
    let lastReply: string | undefined;
    const pve = cluster.session({
      signal: deadline ? AbortSignal.any([this.cancellation.signal, deadline.signal]) : this.cancellation.signal,
      status: (message) => {
        if (message !== lastStatus) this.host.log("status", urn, redact(message));
        lastStatus = message;
      },
      warn: (message) => this.host.log("warning", urn, redact(message)),
      onReply: (request) => (lastReply = request),
    });
    try {
      return await work({
        pve,
        settings,
        urn,
        preview,
        run: this.record,
        planned: (token) => (preview ? this.planned.of(token) : []),
        stackState: () => this.host.stackState?.(urn),
      });
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      if (lastReply && [error, error.cause].some(isCrash)) error.message += `\n${crashAdvice(lastReply)}`;
      error.message = redact(
        pve.signal.aborted && lastStatus ? `${error.message}\nThe last step was: ${lastStatus}` : error.message,
      );
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}

function byToken<Kind extends { token: string }>(kinds: readonly Kind[], token: string): Kind {
  const found = kinds.find((kind) => `proxmox:${kind.token}` === token);
  if (!found)
    throw new Error(`This version of pulumi-proxmox has no ${token}. Use the plugin of the same version as the SDK.`);
  return found;
}
