import { decodedPath, isRecord, unexpectedReply } from "./errors";
import type { Request } from "./request";
import { LostReplyError } from "./transport";

/** The fields that must be text. One that ends in `?` may be absent. */
type Texts = readonly string[];

interface Shape {
  /** Completes "is not …". */
  what: string;
  fits(data: unknown): boolean;
}

/** Perl sends text that looks like a number now with quotes and now without. */
const isText = (value: unknown): boolean => typeof value === "string" || typeof value === "number";

const has = (row: unknown, texts: Texts): boolean =>
  isRecord(row) &&
  texts.every((name) => (name.endsWith("?") ? isText(row[name.slice(0, -1)] ?? "") : isText(row[name])));

const fields = (texts: Texts): string => texts.map((name) => name.replace("?", "")).join(", ");

const object = (what: string, ...texts: Texts): Shape => ({
  what: texts.length > 0 ? `${what}, with text in ${fields(texts)}` : what,
  fits: (data) => has(data, texts),
});

const list = (what: string, ...texts: Texts): Shape => ({
  what: `a list of ${what}, with text in ${fields(texts)}`,
  fits: (data) => Array.isArray(data) && data.every((row) => has(row, texts)),
});

const options = list("a guest's options", "key");
const GUEST = String.raw`/nodes/[^/]+/(qemu|lxc)/\d+`;

/** The reads by which we decide what exists, and what may be overwritten or erased. */
const SHAPES = Object.entries<Shape>({
  "/cluster/resources": list("resources", "type?", "node?", "name?", "tags?", "pool?", "content?"),
  "/cluster/ha/status/current": list("HA's states", "type"),
  "/nodes": list("nodes", "node"),
  "/nodes/[^/]+/certificates/info": list("certificates", "filename?", "fingerprint?"),
  "/nodes/[^/]+/(qemu|lxc)": list("guests", "vmid", "status?", "name?", "tags?"),
  "/nodes/[^/]+/network": list("interfaces", "iface"),
  "/nodes/[^/]+/storage": list("storages", "storage", "content?"),
  "/nodes/[^/]+/storage/[^/]+/content": list("volumes", "volid"),
  "/pools": list("pools", "poolid"),
  [`${GUEST}/config`]: object("a guest's config"),
  // Even an empty config has a digest. Without any row, a guest would pass for a stranger.
  [`${GUEST}/pending`]: { ...options, fits: (data) => options.fits(data) && (data as unknown[]).length > 0 },
  [`${GUEST}/snapshot`]: list("snapshots", "name"),
  [`${GUEST}/status/current`]: object("a guest's status", "status"),
}).map(([route, shape]) => ({ route: new RegExp(`^${route}$`), shape }));

/** The writes that PVE always answers with a task. An empty answer to one is a proxy's, and says nothing of its fate. */
const TASKS = new RegExp(
  `^(POST (/nodes/[^/]+/(qemu|lxc)|${GUEST}/(clone|migrate|snapshot|move_\\w+|status/(start|stop|shutdown)))` +
    `|DELETE (${GUEST}(/snapshot/[^/]+)?|/nodes/[^/]+/storage/[^/]+/content/.+))$`,
);

/** Throws if a reply is JSON, but not what PVE gives for this request. */
export function checkShape({ method, path }: Request, data: unknown): void {
  if (data === null && TASKS.test(`${method} ${path}`)) throw new LostReplyError("the reply names no task");
  const shape = method === "GET" ? SHAPES.find(({ route }) => route.test(path))?.shape : undefined;
  if (shape && !shape.fits(data)) throw unexpectedReply(decodedPath(path), shape.what);
}
