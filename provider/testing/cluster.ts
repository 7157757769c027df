import { catalogue } from "../catalogue";
import { type Finding, type Tree, decode, secretPaths, validate } from "../fields";
import { PlainKind, type ResourceKind, emptyLedger } from "../lifecycle";
import { check } from "../lifecycle/check";
import { Findings, Refusal } from "../lifecycle/findings";
import { stateOf } from "../lifecycle/outputs";
import { Planning, Program } from "../lifecycle/program";
import { type WireObject, unwrap, wrap } from "../plugin/values";
import { isGuest, madeUpGuest, type Start, startOfGuest, Templates } from "./guests";
import type { MockedCall, MockedResource, MockOptions } from "./index";
import { madeUpResult, madeUpValues, withRequiredOutputs } from "./made-up";
import { reviewWithoutServer, withoutServer } from "./review";
import { runtimeObjectsIn, toWire } from "./wire";

const shortName = (token: string): string => token.replace(/^index:/, "").replace(":", ".");

function refuseAny(subject: string, findings: readonly Finding[]): void {
  if (findings.length > 0) throw new Error(`proxmox.${subject}: ${new Refusal(findings).message}`);
}

/** Remembers what one program has made, so that ids differ, clones inherit and functions find it. */
export class MockCluster {
  private readonly made: { token: string; values: Tree }[] = [];
  private readonly vmIds = new Set<number>();
  private readonly templates: Templates;

  constructor(private readonly options: MockOptions) {
    this.templates = new Templates(options.templates ?? {});
  }

  /** Undefined for another package's resource. */
  async register({ type, name, inputs, id }: MockedResource): Promise<{ id: string; state: WireObject } | undefined> {
    const kind = catalogue.resources.find(({ token }) => `proxmox:${token}` === type);
    if (!kind) return undefined;
    const subject = `${shortName(kind.token)} "${name}"`;
    const stated = { ...(id && identityOf(kind, id)), ...(inputs as Tree) };
    const checked = check(kind, { urn: "", olds: {}, news: toWire(stated) }, name);
    // `get` states no inputs, not even the required ones.
    if (!id || Object.keys(inputs as Tree).length > 0) refuseAny(subject, checked.findings.refusals);

    const program = new Program(kind.fields, checked.inputs);
    const planning = new Planning(kind, withoutServer.settings, program, new Program(kind.fields, {}));
    const { config, complete, assumed = config } = await this.startOf(kind, program, Boolean(id));
    const ledger = { ...emptyLedger(), baseline: config, live: config };
    if (!id) refuseAny(subject, await reviewWithoutServer(planning, ledger, complete));
    const { target } = planning.plan({ ...ledger, baseline: assumed, live: assumed });

    const { __ledger, ...state } = stateOf(program, { ...ledger, live: target });
    const { values: planned, secret } = unwrap(state);
    const chosen = isGuest(kind)
      ? madeUpGuest(kind, planned, target, this.vmIdFor(planned))
      : madeUpValues(kind, planned, program.defaultName ?? name);
    const values = withRequiredOutputs(kind.fields, chosen, target, name);
    if (isGuest(kind)) this.templates.add(values, target);
    this.made.push({ token: kind.token, values });
    const outputs = wrap({ values, secret: [...secret, ...secretPaths(kind.fields, values)], unknown: [] });
    return { id: id || idOf(kind, values, name), state: { ...outputs, ...runtimeObjectsIn(stated) } };
  }

  /** Undefined for another package's function. */
  answer({ token, inputs }: MockedCall): WireObject | undefined {
    const kind = catalogue.functions.find((other) => `proxmox:${other.token}` === token);
    if (!kind) return undefined;
    const { values: args, unknown } = unwrap(toWire(inputs as Tree));
    refuseAny(shortName(kind.token), validate(kind.args, args, unknown));
    const made = this.made.flatMap((resource) => (resource.token === kind.reports ? [resource.values] : []));
    const result = { ...decode(kind.result, {}), ...madeUpResult(kind, args, made) };
    return {
      ...withRequiredOutputs(kind.result, result, {}, "mock"),
      ...this.options.functions?.[shortName(kind.token)],
    };
  }

  private async startOf(kind: ResourceKind, program: Program, exists: boolean): Promise<Start> {
    if (isGuest(kind)) return startOfGuest(kind, program, this.templates, exists);
    if (!(kind instanceof PlainKind)) return { config: {}, complete: false };
    return kind.origin(withoutServer, new Findings().inspect(program.values, program.unknown), {});
  }

  private vmIdFor({ vmId }: Tree): number {
    let chosen = typeof vmId === "number" ? vmId : 100;
    while (chosen !== vmId && this.vmIds.has(chosen)) chosen++;
    this.vmIds.add(chosen);
    return chosen;
  }
}

function identityOf(kind: ResourceKind, id: string): Tree {
  if (isGuest(kind)) return { vmId: Number(id) };
  return kind instanceof PlainKind ? kind.identity.keyOf(id) : {};
}

function idOf(kind: ResourceKind, values: Tree, name: string): string {
  if (isGuest(kind)) return String(values.vmId);
  if (kind instanceof PlainKind) return kind.identity.idOf(kind.identity.keyIn(values));
  return typeof values.volumeId === "string" ? `${String(values.node)}/${values.volumeId}` : name;
}
