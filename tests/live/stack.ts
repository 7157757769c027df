import assert from "node:assert/strict";
import type { Clock } from "../../provider/pve";
import { type Program, declare } from "../support/program";
import { Run, type State } from "../support/run";

export interface World {
  /** The PROXMOX_VE_* and PROXMOX_LIVE_* variables. */
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** Ctrl-C. */
  signal: AbortSignal;
}

/** A stack on any cluster. The provider runs in this process, and each method is one command of Pulumi's. */
export class LiveStack {
  state: State = {};
  private program: Program = {};

  constructor(
    private readonly world: World,
    public config: Record<string, unknown>,
  ) {}

  /** Previews and applies, then demands an empty preview, before and after a refresh. Gives the first preview. */
  async up(program = this.program) {
    this.program = program;
    const preview = await this.preview(program);
    await this.command(this.state, (run) => run.deploy(program, false));
    await this.expectSettled(this.state, program);
    return preview;
  }

  preview(program: Program, state = this.state) {
    return this.command({ ...state }, (run) => run.deploy(program, true));
  }

  refresh(state = this.state) {
    return this.command(state, (run) => run.refresh());
  }

  /** It runs after Ctrl-C too. */
  async destroy() {
    return this.start(this.state).deploy({}, false);
  }

  outputs(name: string) {
    return this.start(this.state).end().outputs(name);
  }

  /** Imports every resource into another stack, and demands an empty preview of the code that Pulumi would print. */
  async expectImportable() {
    const imported: State = {};
    const program: Program = {};
    await this.command(imported, async (run) => {
      try {
        for (const [name, { token, id }] of Object.entries(this.state)) {
          program[name] = declare(token.replace("proxmox:", ""), await run.import(name, token, id));
        }
      } finally {
        run.end();
      }
    });
    await this.expectSettled(imported, program, " of the import");
  }

  private async expectSettled(state: State, program: Program, subject = "") {
    const copy = { ...state };
    const expectEmpty = (what: string, { steps }: Run) =>
      assert(Object.keys(steps).length === 0, `${what} is not empty: ${JSON.stringify(steps)}`);
    expectEmpty(`The second preview${subject}`, await this.preview(program, copy));
    expectEmpty(`The refresh${subject}`, await this.refresh(copy));
    expectEmpty(`The preview after the refresh${subject}`, await this.preview(program, copy));
  }

  private start(state: State) {
    return new Run(state, this.config, { env: this.world.env, clock: this.world.clock });
  }

  private async command<T>(state: State, work: (run: Run) => Promise<T>) {
    const { signal } = this.world;
    signal.throwIfAborted();
    const run = this.start(state);
    const cancel = () => run.cancel();
    signal.addEventListener("abort", cancel);
    try {
      return await work(run);
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }
}
