import { isDeepStrictEqual } from "node:util";
import { catalogue } from "../../provider/catalogue";
import { isWithinAny, parsePath, valueAt, withValue } from "../../provider/fields";
import { Provider } from "../../provider/lifecycle";
import { type DiffResult, PartialFailure, parseUrn } from "../../provider/plugin/protocol";
import { UNKNOWN, asSecret, unwrap } from "../../provider/plugin/values";
import { Plug } from "./plug";
import { type Declaration, type Program, type Reference, dependenciesOf, mapReferences, tokenOf } from "./program";
import { type State, type Stored, deletionRounds, markForDeletion, nameOf, rename } from "./state";

export type { State, Stored } from "./state";

export interface Step {
  op: "create" | "update" | "replace" | "delete";
  /** The property paths of the diff. */
  paths?: string[];
}

/** The flags of `pulumi up` and `pulumi preview`. */
export interface Flags {
  /** `--refresh`: one process reads and then deploys. */
  refresh?: boolean;
  /** `--replace`, by resource name. */
  replace?: string[];
  /** Each resource is done before the next is registered, as in a slow program. */
  oneAtATime?: boolean;
}

let serials = 0;
const throughWire = (value) => JSON.parse(JSON.stringify(value));
const urnOf = (name: string, token: string) => `urn:pulumi:test::test::${token}::${name}`;

const replaces = ({ details }: DiffResult, replaceOnChanges: string[] = []) =>
  Object.entries(details).some(
    ([path, { replace }]) =>
      replace || replaceOnChanges.includes("*") || isWithinAny(parsePath(path), replaceOnChanges.map(parsePath)),
  );

/**
 * One run of the engine as far as a provider can tell: a fresh process, and the calls in the order of Pulumi 3.252.
 * Resources that do not depend on a failed one still run, as they do when the engine has already started them.
 * `tests/harness` holds it to the real engine.
 */
export class Run {
  readonly provider: Provider;
  /** By resource name; resources without a change are left out. */
  readonly steps: Record<string, Step> = {};
  /** By resource name: what the engine would draw. */
  readonly details: Record<string, DiffResult["details"]> = {};
  /** The names of the replaced resources that are deleted before their successors are made. */
  readonly deletedFirst = new Set<string>();
  readonly warnings: string[] = [];
  readonly statuses: string[] = [];
  private readonly errors: string[] = [];
  private readonly plug = new Plug();
  /** The names that the engine has decided a step for. */
  private readonly decided = new Set<string>();
  private previewing = false;
  private cancelled = false;

  constructor(
    readonly state: State,
    config: Record<string, unknown>,
    world: ConstructorParameters<typeof Provider>[2],
    onStatus?: (message: string, run: Run) => void,
  ) {
    const log = (severity, urn, message) => {
      (severity === "warning" ? this.warnings : this.statuses).push(`${parseUrn(urn).name}: ${message}`);
      if (severity === "status") onStatus?.(message, this);
    };
    const stored = Object.entries(state).map(([key, { token, id }]) => ({ urn: urnOf(nameOf(key), token), id }));
    this.provider = new Provider(
      catalogue,
      { log, stackState: async () => stored },
      { ...world, clock: this.plug.clock(world.clock) },
    );
    this.provider.configure(config);
  }

  /** The plain outputs of a resource. Those that a preview does not know are absent. */
  outputs(name: string) {
    const outputs = Object.entries(this.state[name].state).filter(([key]) => !key.startsWith("__"));
    return unwrap(Object.fromEntries(outputs)).values as ReturnType<typeof JSON.parse>;
  }

  /** Ctrl-C: the provider is told, and no further step begins. */
  cancel() {
    this.cancelled = true;
    this.provider.cancel();
  }

  /** `kill -9`: the provider sends nothing more, and the steps under way never reach state. */
  kill() {
    this.plug.pull();
  }

  async deploy(program: Program, preview: boolean, flags: Flags = {}) {
    this.previewing = preview;
    if (flags.refresh) await this.refreshAll({});
    if (this.errors.length > 0) return this.end();
    const done: Record<string, Promise<boolean>> = {};
    for (const [name, declaration] of Object.entries(program)) {
      const awaited = flags.oneAtATime ? Object.keys(done) : dependenciesOf(declaration);
      done[name] = Promise.all(awaited.map((other) => done[other])).then(
        (ready) =>
          ready.every(Boolean) &&
          this.attempt(name, () => this.register(name, declaration, flags.replace?.includes(name))),
      );
    }
    await Promise.all(Object.values(done));
    if (this.errors.length === 0) await this.deleteTheRest(program, flags);
    return this.end();
  }

  async refresh() {
    await this.refreshAll(this.steps);
    return this.end();
  }

  /** What `pulumi import` stores, and the inputs of the code that it prints. */
  async import(name: string, token: string, id: string) {
    this.state[name] = { token, dependencies: [], ...(await this.readForImport(name, token, id)) };
    return this.state[name].inputs;
  }

  private async readForImport(name: string, token: string, id: string) {
    const found = await this.call(this.provider.read({ urn: urnOf(name, token), id, state: {}, oldInputs: {} }));
    if (!found) throw new Error(`${name}: resource '${id}' does not exist`);
    return { serial: ++serials, ...throughWire(found) };
  }

  end() {
    if (!this.plug.isPulled) this.provider.close();
    if (this.errors.length > 0) throw Object.assign(new Error(this.errors.join("\n")), { run: this });
    return this;
  }

  private call<T>(work: Promise<T>) {
    return this.plug.unlessPulled(work);
  }

  private async attempt(name: string, work: () => Promise<unknown>) {
    try {
      this.stopIfCancelled();
      await work();
      return true;
    } catch (error) {
      const isBug = [error, error.cause].some((cause) => ["TypeError", "ReferenceError"].includes(cause?.name));
      this.errors.push(`${name}: ${isBug ? (error.cause ?? error).stack : error.message}`);
      return false;
    }
  }

  private stopIfCancelled() {
    if (this.cancelled || this.plug.isPulled) throw new Error("update canceled");
  }

  private requestFor(key: string, { token, id, state, inputs } = this.state[key]) {
    return { urn: urnOf(nameOf(key), token), id, state, oldInputs: inputs };
  }

  private async refreshAll(steps: Record<string, Step>) {
    const refreshOne = async (key: string, old: Stored) => {
      const found = await this.call(this.provider.read(this.requestFor(key)));
      if (!found) {
        delete this.state[key];
        steps[key] = { op: "delete" };
        return;
      }
      const { state, inputs } = throughWire(found);
      this.state[key] = { ...old, state, inputs, failed: false };
      const request = { ...this.requestFor(key), news: old.inputs, ignoreChanges: old.ignoreChanges };
      const diff = await this.call(this.provider.diff(request));
      if (diff.changed) steps[key] = { op: "update", paths: Object.keys(diff.details).sort() };
    };
    const existing = Object.entries(this.state).filter(([, { pendingReplacement }]) => !pendingReplacement);
    await Promise.all(existing.map(([key, old]) => this.attempt(nameOf(key), () => refreshOne(key, old))));
  }

  /** As in Pulumi's SDK, an output that a preview lacks is unknown, and one that holds a secret is secret as a whole. */
  private resolve = ({ name, path }: Reference) => {
    if (path[0] === "id") return this.state[name].id || UNKNOWN;
    const output = this.state[name].state[path[0]];
    if (output === undefined && this.previewing) return UNKNOWN;
    const { values, unknown, secret } = unwrap({ [path[0]]: output });
    const touches = (other) => other.every((step, index) => index >= path.length || step === path[index]);
    if (unknown.some(touches)) return UNKNOWN;
    return secret.length > 0 ? asSecret(valueAt(values, path)) : valueAt(values, path);
  };

  private async check(urn: string, olds, news) {
    const { inputs, failures } = await this.call(this.provider.check({ urn, olds, news }));
    if (failures.length > 0)
      throw new Error(failures.map(({ property, reason }) => `${property} ${reason}`).join("\n"));
    return throughWire(inputs);
  }

  private async register(name: string, declaration: Declaration, targeted = false) {
    const { state, previewing: preview } = this;
    const { ignoreChanges = [], timeoutSeconds, replaceOnChanges, replacementTrigger } = declaration;
    const urn = urnOf(name, tokenOf(declaration));
    const goal = throughWire(mapReferences(declaration.inputs, this.resolve, preview));
    const entry = optionsOf(declaration);
    const alias = declaration.aliases?.find((former) => former in state);
    if (alias && !state[name]) rename(state, alias, name);

    const imports =
      declaration.import !== undefined && declaration.import !== (state[name]?.importId ?? state[name]?.id);
    if (imports) {
      const imported = await this.readForImport(name, entry.token, declaration.import);
      if (!this.deletedFirst.delete(name)) markForDeletion(state, name);
      state[name] = { ...entry, ...imported };
    }
    const old = state[name];

    const save = async (work, inputs, { serial, inputs: inputsOnFailure }: Partial<Stored>, makeRoom = () => {}) => {
      try {
        const saved = throughWire(await this.call(work));
        makeRoom();
        state[name] = { ...entry, serial, inputs, ...saved };
      } catch (error) {
        if (!(error instanceof PartialFailure)) throw error;
        makeRoom();
        state[name] = { ...entry, serial, inputs: inputsOnFailure, ...throughWire(error.saved), failed: true };
        throw error;
      }
    };
    const create = (news, makeRoom?: () => void) => {
      this.decided.add(name);
      this.stopIfCancelled();
      return save(
        this.provider.create({ urn, news, preview, timeoutSeconds }),
        news,
        { serial: ++serials, inputs: news },
        makeRoom,
      );
    };
    if (!old || this.deletedFirst.has(name)) {
      this.steps[name] ??= { op: "create" };
      return create(await this.check(urn, {}, goal));
    }

    const masked = ignoreChanges
      .map(parsePath)
      .reduce((tree, path) => withValue(tree, path, valueAt(old.inputs, path)), goal);
    const news = await (targeted ? this.check(urn, {}, goal) : this.check(urn, old.inputs, masked));
    const request = { ...this.requestFor(name, old), news, ignoreChanges, preview, timeoutSeconds };
    const triggers = [replacementTrigger, old.replacementTrigger];
    const forced = targeted || (!triggers.includes(undefined) && !isDeepStrictEqual(triggers[0], triggers[1]));
    const diff = forced ? { changed: true, details: {} } : await this.call(this.provider.diff(request));
    // A dependency that goes first may have taken it along in the meantime.
    if (this.deletedFirst.has(name)) return create(await this.check(urn, {}, goal));
    this.decided.add(name);
    const paths = Object.keys(diff.details).sort();
    this.details[name] = diff.details;

    if (forced || old.pendingReplacement || replaces(diff, replaceOnChanges)) {
      if (declaration.import !== undefined && !preview)
        throw new Error("previously-imported resources that still specify an ID may not be replaced");
      this.steps[name] = { op: "replace", paths };
      const inputs = targeted ? news : await this.check(urn, {}, goal);
      if (!(declaration.deleteBeforeReplace ?? diff.deleteBeforeReplace))
        return create(inputs, () => markForDeletion(state, name));
      await this.deleteFirst(name);
      return create(inputs);
    }
    // An import that needs no update keeps the inputs that it read.
    if (!diff.changed && !old.failed) return void (imports || (state[name] = { ...old, ...entry, inputs: news }));
    this.steps[name] = { op: "update", paths };
    this.stopIfCancelled();
    return save(this.provider.update(request), news, old);
  }

  /** The engine deletes with it the dependents that would be replaced if its outputs changed. */
  private async deleteFirst(root: string) {
    const doomed = [root];
    for (const key of deletionRounds(this.state, Object.keys(this.state)).reverse().flat()) {
      const stored = this.state[key];
      const fed = Object.keys(stored?.fedBy ?? {}).filter(
        (property) => property in stored.inputs && stored.fedBy[property].some((name) => doomed.includes(name)),
      );
      if (fed.length === 0 || this.decided.has(nameOf(key)) || this.deletedFirst.has(nameOf(key))) continue;
      const news = { ...stored.inputs, ...Object.fromEntries(fed.map((property) => [property, UNKNOWN])) };
      const request = { ...this.requestFor(key), news, ignoreChanges: stored.ignoreChanges };
      if (!replaces(await this.call(this.provider.diff(request)), stored.replaceOnChanges)) continue;
      this.steps[nameOf(key)] = { op: "replace", paths: fed };
      doomed.push(key);
    }
    for (const key of doomed) this.deletedFirst.add(nameOf(key));
    for (const key of doomed.reverse()) {
      const stored = this.state[key];
      this.stopIfCancelled();
      if (key !== root || !stored.pendingReplacement) await this.delete(key);
      if (key === nameOf(key)) this.state[key] = { ...stored, pendingReplacement: true };
      else delete this.state[key];
    }
  }

  private async delete(key: string) {
    const { retainOnDelete, timeoutSeconds } = this.state[key];
    if (this.previewing || retainOnDelete) return;
    await this.call(this.provider.delete({ ...this.requestFor(key), timeoutSeconds }));
  }

  /** What left the program, and what this run or an earlier one replaced. */
  private async deleteTheRest(program: Program, { oneAtATime }: Flags) {
    const doomed = Object.keys(this.state).filter((key) => !(key in program));
    for (const key of doomed) if (this.steps[nameOf(key)]?.op !== "replace") this.steps[key] = { op: "delete" };
    const deleteOne = async (key: string) => {
      if (!this.state[key].pendingReplacement || key !== nameOf(key)) await this.delete(key);
      delete this.state[key];
    };
    if (this.previewing) return;
    const rounds = deletionRounds(this.state, doomed);
    for (const round of oneAtATime ? rounds.flat().map((key) => [key]) : rounds) {
      await Promise.all(round.map((key) => this.attempt(nameOf(key), () => deleteOne(key))));
      if (this.errors.length > 0) return;
    }
  }
}

/** What state keeps of a declaration beside its inputs. */
function optionsOf(declaration: Declaration) {
  const { ignoreChanges = [], replaceOnChanges, replacementTrigger, retainOnDelete, timeoutSeconds } = declaration;
  const feeds = Object.entries(declaration.inputs).map(([key, input]) => [key, dependenciesOf({ inputs: { input } })]);
  return {
    token: tokenOf(declaration),
    dependencies: dependenciesOf(declaration),
    fedBy: Object.fromEntries(feeds.filter(([, names]) => names.length > 0)),
    importId: declaration.import,
    ignoreChanges,
    replaceOnChanges,
    replacementTrigger,
    retainOnDelete,
    timeoutSeconds,
  };
}
