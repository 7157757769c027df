import type { WireObject } from "./values";

/** Pulumi's provider protocol, free of protobuf. */
export interface ResourceProvider {
  schema(): string;
  checkConfig(news: WireObject): CheckResult;
  diffConfig(olds: WireObject, news: WireObject): DiffResult;
  configure(config: WireObject): void | Promise<void>;
  invoke(token: string, args: WireObject): Promise<{ result?: WireObject; failures: Failure[] }>;
  check(request: CheckRequest): Promise<CheckResult>;
  diff(request: ChangeRequest): Promise<DiffResult>;
  create(request: CreateRequest): Promise<Saved>;
  /** Undefined when the resource is gone. */
  read(request: StateRequest): Promise<(Saved & { inputs: WireObject }) | undefined>;
  update(request: ChangeRequest): Promise<Saved>;
  delete(request: StateRequest): Promise<void>;
  /** The objects of a type that an import would accept. */
  list?(token: string, query: WireObject): Promise<{ id: string; name?: string }[]>;
  cancel(): void;
}

/** The engine, as a provider talks back to it. */
export interface Host {
  /** The same for every provider of one run. */
  readonly address?: string;
  log(severity: "status" | "warning", urn: string, message: string): void;
  /** What the stack of this URN managed when the run began. Undefined if that cannot be told. */
  stackState?(urn: string): Promise<readonly StoredResource[] | undefined>;
}

export interface StoredResource {
  urn: string;
  id: string;
}

export interface Failure {
  property: string;
  reason: string;
}

export interface CheckRequest {
  urn: string;
  olds: WireObject;
  news: WireObject;
  /** What the stack's auto-naming settings ask for. */
  autoNaming?: { disabled: boolean; enforced?: boolean; proposedName: string };
}

export interface CheckResult {
  inputs: WireObject;
  failures: Failure[];
}

export interface CreateRequest {
  urn: string;
  news: WireObject;
  preview?: boolean;
  /** From `customTimeouts`. The engine does not enforce it. */
  timeoutSeconds?: number;
}

export interface StateRequest {
  urn: string;
  id: string;
  state: WireObject;
  oldInputs: WireObject;
  timeoutSeconds?: number;
}

export interface ChangeRequest extends StateRequest, CreateRequest {
  ignoreChanges?: readonly string[];
}

export interface PropertyDiff {
  kind: "add" | "delete" | "update";
  replace?: boolean;
  /** Show it against the old inputs rather than the old outputs. */
  inputDiff?: boolean;
}

export interface DiffResult {
  changed: boolean;
  /** By property path. */
  details: Record<string, PropertyDiff>;
  deleteBeforeReplace?: boolean;
}

/** A state with this key set is refreshed by the engine before each preview and update. */
export const REFRESH_KEY = "__alwaysRefresh";

export interface Saved {
  id: string;
  state: WireObject;
}

/** A failure after which the resource exists and must stay in state. */
export class PartialFailure extends Error {
  constructor(
    message: string,
    readonly saved: Saved,
  ) {
    super(message);
  }
}

/** Older engines send only the URN: `urn:pulumi:stack::project::parent$type::name`. */
export function parseUrn(urn: string): { stack: string; type: string; name: string } {
  const [start = "", , types = "", ...name] = urn.split("::");
  return { stack: start.replace("urn:pulumi:", ""), type: types.split("$").at(-1) ?? "", name: name.join("::") };
}
