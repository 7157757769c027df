import type { Cluster, Value, Values } from "../core";
import type { Reader } from "./reader";

export const COPY_FORMAT = 1;

export interface ClusterCopy {
  format: number;
  takenAt: string;
  /** Who read it: `root@pam`, or `ops@pve!ci` for a token. */
  login: string;
  /** What could not be read, and why. */
  gaps: string[];
  /** The `data` of each read, by its path and query. */
  replies: Record<string, unknown>;
}

export type Row = Record<string, unknown>;

export interface Part {
  read(reader: Reader): Promise<unknown>;
  load?(cluster: Cluster, replies: Replies): void;
}

export const isRow = (value: unknown): value is Row =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const rowsIn = (value: unknown): Row[] => (Array.isArray(value) ? value.filter(isRow) : []);

/** Checks what a file held. The error's message follows the file's name. */
export function parseCopy(value: unknown): ClusterCopy {
  const { format, takenAt, login, gaps, replies } = isRow(value) ? value : ({} as Row);
  if (typeof format === "number" && format > COPY_FORMAT) {
    throw new Error(`has format ${format}, and this version reads format ${COPY_FORMAT}. Upgrade pulumi-proxmox.`);
  }
  const isComplete = isRow(replies) && isRow(replies["/version"]) && rowsIn(replies["/nodes"]).length > 0;
  if (format !== COPY_FORMAT || typeof login !== "string" || !Array.isArray(gaps) || !isComplete) {
    throw new Error("is not a snapshot of a cluster. Make one with `pulumi-proxmox snapshot`.");
  }
  return { format, takenAt: String(takenAt), login, gaps: gaps.map(String), replies };
}

/** A value as PVE's files hold it. The API gives some property strings as objects. */
export function asText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asText).join(";");
  if (!isRow(value)) return String(typeof value === "boolean" ? Number(value) : value);
  return Object.entries(value)
    .map(([key, part]) => `${key}=${asText(part)}`)
    .join(",");
}

function asValue(value: unknown): Value {
  if (typeof value === "boolean" || typeof value === "number") return Number(value);
  return Array.isArray(value) ? value.map(asText) : asText(value);
}

/** A reply's settings, less its digest and the named keys, which PVE works out for each read. */
export function settingsIn(row: unknown, ...derived: string[]): Record<string, Value> & Values {
  const entries = Object.entries(isRow(row) ? row : {});
  const kept = entries.filter(([key, value]) => value !== null && key !== "digest" && !derived.includes(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, asValue(value)]));
}

export class Replies {
  readonly login: string;
  /** What the simulator could not take over. */
  readonly gaps: string[] = [];
  private readonly byPath: ReadonlyMap<string, unknown>;

  constructor({ login, replies }: Pick<ClusterCopy, "login" | "replies">) {
    this.login = login;
    this.byPath = new Map(Object.entries(replies));
  }

  get(path: string): unknown {
    return this.byPath.get(path);
  }

  row(path: string): Row | undefined {
    const data = this.get(path);
    return isRow(data) ? data : undefined;
  }

  rows(path: string): Row[] {
    return rowsIn(this.get(path));
  }

  /** The replies to a route such as `/nodes/{node}/dns`, each with the values in its path. */
  matching(template: string): { path: string; params: Record<string, string>; data: unknown }[] {
    const pattern = new RegExp(`^${template.replace(/[?.]/g, "\\$&").replace(/\{(\w+)\}/g, "(?<$1>[^/?]+)")}$`);
    return [...this.byPath].flatMap(([path, data]) => {
      const match = pattern.exec(path);
      const values = Object.entries(match?.groups ?? {}).map(([key, value]) => [key, decodeURIComponent(value)]);
      return match ? [{ path, params: Object.fromEntries(values) as Record<string, string>, data }] : [];
    });
  }
}

/** Builds a path in which each value stays one segment. */
export const at = (texts: TemplateStringsArray, ...values: unknown[]): string =>
  String.raw(texts, ...values.map((value) => encodeURIComponent(String(value))));
