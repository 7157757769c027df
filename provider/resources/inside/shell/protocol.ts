/**
 * A request is a script whose last line is `verb_NAME argument…`. An argument is `'=BASE64'`, or `'@NAME'` for the
 * parts that were uploaded under that name, so no text of the user's is ever parsed by a shell.
 * The reply starts at a line `pulumi-proxmox: WORD…`. Further lines hold base64.
 */
export type Verb = "run" | "status" | "clean" | "stage" | "part" | "stat" | "write" | "read" | "remove" | "seal";

/** How one kind of system is spoken to. */
export interface Dialect {
  /** The program that reads a script from its standard input. */
  readonly command: readonly string[];
  readonly common: string;
  readonly verbs: Readonly<Partial<Record<Verb, string>>>;
  /** How a script is run unless the program says otherwise. */
  readonly interpreter: readonly string[];
}

export interface Reply {
  readonly words: readonly string[];
  readonly data: readonly Buffer[];
}

const REPLY_START = /^pulumi-proxmox: /m;

export const inline = (value: string | Buffer): string => `=${Buffer.from(value).toString("base64")}`;

export function requestText({ common, verbs }: Dialect, verb: Verb, args: readonly string[]): string {
  const call = [`verb_${verb}`, ...args.map((argument) => `'${argument}'`)].join(" ");
  return ["# pulumi-proxmox 1", common, verbs[verb], call, ""].join("\n");
}

/** Undefined if the script did not get as far as answering. */
export function parseReply(stdout: string): Reply | undefined {
  const start = REPLY_START.exec(stdout);
  if (!start) return undefined;
  const [head = "", ...lines] = stdout.slice(start.index + start[0].length).split(/\r?\n/);
  return { words: head.split(" "), data: lines.map((line) => Buffer.from(line, "base64")) };
}
