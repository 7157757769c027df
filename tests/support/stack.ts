import { unwrap } from "../../provider/plugin/values";
import { useSchemaCheck } from "./api-schema";
import { type Program, declare, tokenOf } from "./program";
import { type Flags, Run, type State } from "./run";
import { type TestOptions, type TestSimulator, useSimulator } from "./simulator";

export { type Program, declare, ref, secret, toTypeScript, unknownUntilUp } from "./program";

/** Provider configuration for a password login as root@pam, in place of the token. */
export const asRoot = ({ username, password }: TestSimulator) => ({ apiToken: undefined, username, password });

/**
 * A Pulumi stack without the engine: the provider runs in this process, on the simulator's clock.
 * Each method is one CLI command, and gives its `Run` (`steps`, `warnings`, `statuses`, `outputs(name)`) or throws
 * every error as "name: message".
 */
export class Stack {
  state: State = {};
  env: NodeJS.ProcessEnv = {};
  /** Sees each status line; `run.cancel()` is Ctrl-C. */
  onStatus?: (message: string, run: Run) => void;
  /** Sees each command before its first request. */
  onStart?: (run: Run) => void;
  private program: Program = {};

  constructor(
    readonly simulator: TestSimulator,
    public config: Record<string, unknown> = {},
  ) {}

  /** Previews and applies, then demands an empty preview, before and after a refresh. Gives the preview as `.preview`. */
  async up(program = this.program, flags: Flags = {}) {
    const preview = await this.preview(program, flags);
    const run = await this.apply(program, flags);
    await this.expectSettled();
    return Object.assign(run, { preview });
  }

  /** `pulumi up --skip-preview`, with no demands afterwards. */
  apply(program = this.program, flags: Flags = {}) {
    this.program = program;
    return this.run(this.state).deploy(program, false, flags);
  }

  async preview(program = this.program, flags: Flags = {}) {
    const writes = this.writes().length;
    try {
      return await this.run({ ...this.state }).deploy(program, true, flags);
    } finally {
      if (!this.sharesSimulator) expect(this.writes().slice(writes)).toEqual([]);
    }
  }

  /** Set it where another stack writes to the same simulator at the same time. */
  sharesSimulator = false;

  refresh() {
    return this.run(this.state).refresh();
  }

  destroy() {
    return this.apply({});
  }

  /** `pulumi import`. Gives the declaration that the printed code would hold. */
  async import(type: string, name: string, id: string) {
    const run = this.run(this.state);
    try {
      return declare(type, await run.import(name, tokenOf(declare(type)), id));
    } finally {
      run.end();
    }
  }

  /** Calls a function: "getNodes" or "access:getUser". */
  async invoke(name: string, args = {}) {
    const run = this.run({});
    try {
      const { result, failures } = await run.provider.invoke(tokenOf(declare(name)), args);
      if (failures.length > 0)
        throw new Error(failures.map(({ property, reason }) => `${property} ${reason}`).join("\n"));
      return JSON.parse(JSON.stringify(unwrap(result).values));
    } finally {
      run.end();
    }
  }

  outputs(name: string) {
    return this.run(this.state).end().outputs(name);
  }

  /** The provider's requests that could change something, as "METHOD path". */
  writes() {
    const requests = this.simulator.providerRequests().map(({ method, path }) => `${method} ${path}`);
    return requests.filter((line) => !/^GET |\/access\/ticket$|\/agent\/(ping|exec)$/.test(line));
  }

  /** Everything in state that is not marked secret. */
  plainState() {
    return JSON.stringify(this.state, (_, value) =>
      value?.["4dabf18193072939515e22adb298388d"] && "value" in value ? "[secret]" : value,
    );
  }

  /** Another stack on the same cluster, with a copy of this one's state. */
  fork() {
    const { env, program, sharesSimulator } = this;
    return Object.assign(new Stack(this.simulator, this.config), {
      env,
      program,
      sharesSimulator,
      state: { ...this.state },
    });
  }

  /** The stack's own state is left as it was, so a test decides when it is refreshed. */
  async expectSettled(program = this.program) {
    const copy = this.fork();
    expect({ "preview after up": (await copy.preview(program)).steps }).toEqual({ "preview after up": {} });
    expect({ refresh: (await copy.refresh()).steps }).toEqual({ refresh: {} });
    expect({ "preview after refresh": (await copy.preview(program)).steps }).toEqual({ "preview after refresh": {} });
  }

  /** Imports every resource that PVE holds into another stack, and demands that the printed code previews clean without a write. */
  async expectImportable() {
    const other = Object.assign(this.fork(), { state: {} });
    const writes = this.writes().length;
    const program: Program = {};
    for (const [name, { token, id }] of Object.entries(this.state)) {
      if (token === "proxmox:guest:Command") continue;
      program[name] = await other.import(token.replace("proxmox:", ""), name, id);
    }
    await other.expectSettled(program);
    expect(this.writes().slice(writes)).toEqual([]);
    return program;
  }

  private run(state: State) {
    const { endpoint, apiToken, fingerprint, clock } = this.simulator;
    const config = { endpoint, apiToken, fingerprints: [fingerprint], ...this.config };
    const run = new Run(state, JSON.parse(JSON.stringify(config)), { env: this.env, clock }, this.onStatus);
    this.onStart?.(run);
    return run;
  }
}

/** Gives each test a fresh simulator and a stack on it, and checks the provider's requests against PVE's schema. */
export function useStack(options: TestOptions = {}) {
  const simulator = useSimulator({ direct: true, ...options });
  let stack: Stack;
  beforeEach(() => void (stack = new Stack(simulator())));
  const expectFitsSchema = useSchemaCheck();
  afterEach(() => expectFitsSchema(simulator().providerRequests(), options.pve ?? 9));
  return () => ({ sim: simulator(), stack });
}
