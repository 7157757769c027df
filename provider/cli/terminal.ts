import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { exitCodes, UserError } from "./command";

const styles = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };
export type Style = keyof typeof styles;

type Input = NodeJS.ReadableStream & { isTTY?: boolean };
type Output = NodeJS.WritableStream & { isTTY?: boolean };

/** Results go to standard output; notes, questions and errors go to standard error, so that results can be piped. */
export class Terminal {
  constructor(
    private readonly input: Input,
    private readonly output: Output,
    private readonly errors: Output,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Whether somebody is there to answer a question. */
  get interactive(): boolean {
    return Boolean(this.input.isTTY && this.errors.isTTY);
  }

  print(text = ""): void {
    this.output.write(`${text}\n`);
  }

  printJson(value: unknown): void {
    this.print(JSON.stringify(value));
  }

  note(text: string): void {
    this.errors.write(`${text}\n`);
  }

  warn(text: string): void {
    this.note(`${this.paintFor(this.errors, "yellow", "warning:")} ${text}`);
  }

  fail(text: string): void {
    this.note(`${this.paintFor(this.errors, "red", "error:")} ${text}`);
  }

  /** Styles text for `print`. It stays plain in a pipe and under NO_COLOR. */
  paint(style: Style, text: string): string {
    return this.paintFor(this.output, style, text);
  }

  /** Check `interactive` first, to tell a script which option to pass instead. */
  ask(question: string, { secret = false } = {}): Promise<string> {
    const silence = new Writable({ write: (_chunk, _encoding, done) => done() });
    const lines = createInterface({ input: this.input, output: secret ? silence : this.errors, terminal: true });
    if (secret) this.errors.write(`${question} `);
    return new Promise<string>((resolve, reject) => {
      lines.once("close", () => reject(new UserError(`No answer to "${question}"`)));
      lines.once("SIGINT", () => {
        lines.close();
        this.note("");
        process.exit(exitCodes.interrupted);
      });
      lines.question(`${question} `, (answer) => resolve(secret ? answer : answer.trim()));
    }).finally(() => {
      lines.close();
      if (secret) this.note("");
    });
  }

  async confirm(question: string): Promise<boolean> {
    return /^y(es)?$/i.test(await this.ask(`${question} [y/N]`));
  }

  private paintFor(stream: Output, style: Style, text: string): string {
    const coloured = stream.isTTY && !this.env.NO_COLOR && this.env.TERM !== "dumb";
    return coloured ? `\x1b[${styles[style]}m${text}\x1b[0m` : text;
  }
}

export function processTerminal(): Terminal {
  return new Terminal(process.stdin, process.stdout, process.stderr, process.env);
}
