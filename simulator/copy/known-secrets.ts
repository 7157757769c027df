/** Undoes the masks in guests' configs, for a caller that knows what they hide. */
import { type ClusterCopy, isRow } from "./format";
import { MASK } from "./secrets";

const GUEST_PATH = /^\/nodes\/[^/]+\/(?:qemu|lxc)\/(\d+)\//;

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The one known text that differs from this one only under its masks. A bare mask would fit any. */
function restored(text: string, known: readonly string[]): string {
  const body = text.trimEnd();
  if (body === MASK || !body.includes(MASK)) return text;
  const pattern = new RegExp(`^${body.split(MASK).map(literal).join(".*")}$`);
  const [match, ...others] = new Set(known.map((item) => item.trimEnd()).filter((item) => pattern.test(item)));
  return match === undefined || others.length > 0 ? text : match + text.slice(body.length);
}

function unmasked(value: unknown, known: readonly string[]): unknown {
  // A container's variables are one text, with NUL between them.
  if (typeof value === "string") return value.replace(/[^\0]+/g, (part) => restored(part, known));
  if (Array.isArray(value)) return value.map((item) => unmasked(item, known));
  if (!isRow(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unmasked(item, known)]));
}

/** `texts` has, by VMID, the values that a guest was last seen with. */
export function withKnownSecrets(copy: ClusterCopy, texts: ReadonlyMap<number, readonly string[]>): ClusterCopy {
  const replies = Object.entries(copy.replies).map(([path, data]) => {
    const known = texts.get(Number(GUEST_PATH.exec(path)?.[1]));
    return [path, known ? unmasked(data, known) : data] as const;
  });
  return { ...copy, replies: Object.fromEntries(replies) };
}
