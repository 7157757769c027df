import { catalogue } from "../../provider/catalogue";
import { parsePath, valueAt, withValue } from "../../provider/fields";
import { Provider } from "../../provider/lifecycle";
import { type DiffResult, PartialFailure, parseUrn } from "../../provider/plugin/protocol";
import { UNKNOWN, asSecret, unwrap } from "../../provider/plugin/values";
import { type Declaration, type Program, type Reference, dependenciesOf, mapReferences, tokenOf } from "./program";

export interface Stored {
  token: string;
  id: string;
  inputs: Record<string, unknown>;
  state: Record<string, unknown>;
  dependencies: string[];
  ignoreChanges?: string[];
  /** The engine's own mark after a partial failure. */
  failed?: boolean;
}
export type State = Record<string, Stored>;

export interface Step {
  op: "create" | "update" | "replace" | "delete";
  /** The property paths of the diff. */
  paths?: string[];
}

const throughWire = (value) => JSON.parse(JSON.stringify(value));
const urnOf = (name: string, token: string) => `urn:pulumi:test::test::${token}::${name}`;

/** One run of the engine as far as a provider can tell: a fresh process, and the calls in the engine's order. */
export class Run {
  readonly provider: Provider;
  /** By resource name; resources without a change are left out. */
  readonly steps: Record<string, Step> = {};
  /** By resource name: what the engine would draw. */
  readonly details: Record<string, DiffResult["details"]> = {};
  readonly warnings: string[] = [];
  readonly statuses: string[] = [];
  private readonly errors: string[] = [];
  private program: Program = {};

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
    this.provider = new Provider(catalogue, { log }, world);
    this.provider.configure(config);
  }

  /** The plain outputs of a resource. Those that a preview does not know are absent. */
  outputs(name: string) {
    const { __ledger, ...outputs } = this.state[name].state;
    return unwrap(outputs).values as ReturnType<typeof JSON.parse>;
  }

  async deploy(program: Program, preview: boolean) {
    this.program = program;
    const before = { ...this.state };
    const superseded: State = {};
    const done: Record<string, Promise<boolean>> = {};
    for (const [name, declaration] of Object.entries(program)) {
      done[name] = Promise.all(dependenciesOf(declaration).map((other) => done[other])).then(
        (ready) =>
          ready.every(Boolean) && this.attempt(name, () => this.register(name, declaration, preview, superseded)),
      );
    }
    await Promise.all(Object.values(done));
    if (this.errors.length > 0) return this.end();
    const dropped = Object.fromEntries(Object.entries(before).filter(([name]) => !(name in program)));
    for (const name of Object.keys(dropped)) this.steps[name] = { op: "delete" };
    if (!preview) await this.deleteAll({ ...superseded, ...dropped });
    return this.end();
  }

  async refresh() {
    const refreshOne = async (name: string, old: Stored) => {
      const urn = urnOf(name, old.token);
      const found = await this.provider.read({ urn, id: old.id, state: old.state, oldInputs: old.inputs });
      if (!found) {
        delete this.state[name];
        this.steps[name] = { op: "delete" };
        return;
      }
      const { state, inputs } = throughWire(found);
      this.state[name] = { ...old, state, inputs, failed: false };
      const diff = await this.provider.diff({
        urn,
        id: old.id,
        state,
        oldInputs: inputs,
        news: old.inputs,
        ignoreChanges: old.ignoreChanges,
      });
      if (diff.changed) this.steps[name] = { op: "update", paths: Object.keys(diff.details).sort() };
    };
    await Promise.all(Object.entries(this.state).map(([name, old]) => this.attempt(name, () => refreshOne(name, old))));
    return this.end();
  }

  /** What `pulumi import` stores, and the inputs of the code that it prints. */
  async import(name: string, token: string, id: string) {
    const found = await this.provider.read({ urn: urnOf(name, token), id, state: {}, oldInputs: {} });
    if (!found) throw new Error(`${name}: resource '${id}' does not exist`);
    this.state[name] = { token, dependencies: [], ...throughWire(found) };
    return this.state[name].inputs;
  }

  end() {
    this.provider.close();
    if (this.errors.length > 0) throw Object.assign(new Error(this.errors.join("\n")), { run: this });
    return this;
  }

  private async attempt(name: string, work: () => Promise<unknown>) {
    try {
      await work();
      return true;
    } catch (error) {
      const isBug = [error, error.cause].some((cause) => ["TypeError", "ReferenceError"].includes(cause?.name));
      this.errors.push(`${name}: ${isBug ? (error.cause ?? error).stack : error.message}`);
      return false;
    }
  }

  private resolve = ({ name, path }: Reference) => {
    if (path[0] === "id") return this.state[name].id || UNKNOWN;
    const { values, unknown, secret } = unwrap(this.state[name].state);
    const touches = (other) => other.every((step, index) => index >= path.length || step === path[index]);
    if (unknown.some(touches)) return UNKNOWN;
    return secret.some(touches) ? asSecret(valueAt(values, path)) : valueAt(values, path);
  };

  private async check(urn: string, olds, news) {
    const { inputs, failures } = await this.provider.check({ urn, olds, news });
    if (failures.length > 0)
      throw new Error(failures.map(({ property, reason }) => `${property} ${reason}`).join("\n"));
    return throughWire(inputs);
  }

  private async register(name: string, declaration: Declaration, preview: boolean, superseded: State) {
    const token = tokenOf(declaration);
    const urn = urnOf(name, token);
    const { ignoreChanges = [], timeoutSeconds } = declaration;
    const goal = throughWire(mapReferences(declaration.inputs, this.resolve));
    const entry = { token, dependencies: dependenciesOf(declaration), ignoreChanges };
    if (declaration.import !== undefined && !this.state[name]) await this.import(name, token, declaration.import);
    const old = this.state[name];

    const save = async (work, inputs, inputsOnFailure) => {
      try {
        this.state[name] = { ...entry, inputs, ...throughWire(await work) };
      } catch (error) {
        if (error instanceof PartialFailure)
          this.state[name] = { ...entry, inputs: inputsOnFailure, ...throughWire(error.saved), failed: true };
        throw error;
      }
    };
    const create = (news) => save(this.provider.create({ urn, news, preview, timeoutSeconds }), news, news);
    if (!old) {
      this.steps[name] ??= { op: "create" };
      return create(await this.check(urn, {}, goal));
    }

    const masked = ignoreChanges
      .map(parsePath)
      .reduce((tree, path) => withValue(tree, path, valueAt(old.inputs, path)), goal);
    const news = await this.check(urn, old.inputs, masked);
    const request = {
      urn,
      id: old.id,
      state: old.state,
      oldInputs: old.inputs,
      news,
      ignoreChanges,
      preview,
      timeoutSeconds,
    };
    const diff = await this.provider.diff(request);
    const paths = Object.keys(diff.details).sort();
    this.details[name] = diff.details;
    const isForced = paths.some((path) => declaration.replaceOnChanges?.includes(String(parsePath(path)[0])));
    if (isForced || Object.values(diff.details).some(({ replace }) => replace)) {
      this.steps[name] = { op: "replace", paths };
      const inputs = await this.check(urn, {}, goal);
      if (!diff.deleteBeforeReplace && !declaration.deleteBeforeReplace) superseded[name] = old;
      else if (!preview) await this.deleteFirst(name, old);
      return create(inputs);
    }
    if (!diff.changed && !old.failed) return void (this.state[name] = { ...old, ...entry, inputs: news });
    this.steps[name] = { op: "update", paths };
    return save(this.provider.update(request), news, old.inputs);
  }

  /** The engine deletes with it the dependents that would be replaced if its outputs changed. */
  private async deleteFirst(name: string, old: Stored) {
    for (const [other, { inputs }] of Object.entries(this.program)) {
      const stored = this.state[other];
      if (!stored?.dependencies.includes(name)) continue;
      const fed = Object.keys(inputs).filter((key) =>
        dependenciesOf({ type: "", inputs: { key: inputs[key] } }).includes(name),
      );
      const news = { ...stored.inputs, ...Object.fromEntries(fed.map((key) => [key, UNKNOWN])) };
      const { details } = await this.provider.diff({
        urn: urnOf(other, stored.token),
        id: stored.id,
        state: stored.state,
        oldInputs: stored.inputs,
        news,
      });
      if (!Object.values(details).some(({ replace }) => replace)) continue;
      this.steps[other] = { op: "replace", paths: fed };
      await this.deleteFirst(other, stored);
    }
    await this.delete(name, old);
  }

  private async delete(name: string, old: Stored) {
    await this.provider.delete({ urn: urnOf(name, old.token), id: old.id, state: old.state, oldInputs: old.inputs });
    if (this.state[name] === old) delete this.state[name];
  }

  private async deleteAll(doomed: State) {
    const done: Record<string, Promise<boolean>> = {};
    const deleted = (name: string) => {
      const dependents = Object.keys(doomed).filter((other) => doomed[other].dependencies.includes(name));
      return (done[name] ??= Promise.all(dependents.map(deleted)).then(
        (ready) => ready.every(Boolean) && this.attempt(name, () => this.delete(name, doomed[name])),
      ));
    };
    await Promise.all(Object.keys(doomed).map(deleted));
  }
}
