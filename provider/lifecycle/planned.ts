import { createHash, randomUUID } from "node:crypto";
import { appendFileSync, lstatSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Tree, withValue } from "../fields";
import { type WireObject, unwrap } from "../plugin/values";

/*
 * What a preview would create, which later resources may refer to though PVE does not have it yet. Each provider of a
 * program is a process of its own, and the engine tells none about the others. So each also lists what it plans, without
 * secrets, in a temporary file that is named after the engine that they have in common.
 */

type ByToken = Map<string, Tree[]>;

/** The check for a lock-out must count only its own cluster's plans, so other providers list these kinds apart. */
const KEPT_APART = /^firewall:/;
export const ofOtherProviders = (token: string): string => `other-${token}`;

const isShort = ([, value]: [string, unknown]): boolean => JSON.stringify(value ?? null).length < 200;

/** Throws if another user of the machine has made it first. Windows has no user ids, and a temporary folder for each user. */
function folder(): string {
  const uid = process.getuid?.() ?? 0;
  const path = join(tmpdir(), `pulumi-proxmox-planned-${uid}`);
  if ((lstatSync(path, { throwIfNoEntry: false })?.uid ?? uid) !== uid) throw new Error(`${path} is another user's.`);
  return path;
}

function add(byToken: ByToken, token: string, values: Tree): void {
  for (const key of [token, token.replace(/:.*/, ":")]) {
    const list = byToken.get(key) ?? [];
    list.push(values);
    byToken.set(key, list);
  }
}

/** Without the files, a preview only knows less. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const isAlive = (file: string): boolean => attempt(() => process.kill(Number(file.split(".")[1]), 0)) === true;

export class Planned {
  private readonly own: ByToken = new Map();
  private readonly others = new Map<string, { size: number; byToken: ByToken }>();
  private file?: string;

  /** `engine` gives the engine's address, if there is an engine. */
  constructor(private readonly engine: () => string | undefined) {}

  note(token: string, { __ledger, ...outputs }: WireObject): void {
    const { values, secret } = unwrap(outputs);
    add(this.own, token, values);
    const plain = secret.reduce((rest, path) => withValue(rest, path, undefined), values);
    const line = JSON.stringify([
      KEPT_APART.test(token) ? ofOtherProviders(token) : token,
      Object.fromEntries(Object.entries(plain).filter(isShort)),
    ]);
    if (this.prefix) attempt(() => appendFileSync(join(folder(), this.file ?? this.open()), `${line}\n`));
  }

  /** Also what the program's other providers plan, whichever cluster they are for. */
  of(token: string): Tree[] {
    const own = this.own.get(token) ?? [];
    const { prefix } = this;
    const files = (prefix && attempt(() => readdirSync(folder()))) || [];
    const siblings = files.filter((file) => file.startsWith(prefix ?? "") && file !== this.file && isAlive(file));
    return siblings.length === 0
      ? own
      : [...own, ...siblings.flatMap((file) => attempt(() => this.read(file).get(token)) ?? [])];
  }

  readonly remove = (): void => {
    process.off("exit", this.remove);
    if (this.file) attempt(() => rmSync(join(folder(), this.file ?? "")));
    this.file = undefined;
  };

  private get prefix(): string | undefined {
    const address = this.engine();
    return address && `${createHash("sha256").update(address).digest("hex").slice(0, 12)}.`;
  }

  private open(): string {
    mkdirSync(folder(), { recursive: true, mode: 0o700 });
    // A provider that was killed leaves its file.
    for (const file of readdirSync(folder())) if (!isAlive(file)) rmSync(join(folder(), file), { force: true });
    process.on("exit", this.remove);
    return (this.file = `${this.prefix}${process.pid}.${randomUUID()}`);
  }

  private read(file: string): ByToken {
    const path = join(folder(), file);
    const { size } = statSync(path);
    const known = this.others.get(file);
    if (known?.size === size) return known.byToken;
    const byToken: ByToken = new Map();
    for (const line of readFileSync(path, "utf8").split("\n").slice(0, -1))
      add(byToken, ...(JSON.parse(line) as [string, Tree]));
    this.others.set(file, { size, byToken });
    return byToken;
  }
}
