import { createHash } from "node:crypto";
import { failure } from "./errors";

const spellOut = (_key: string, value: unknown): unknown =>
  value instanceof Map || value instanceof Set ? [...value] : value;

export const digestOf = (content: unknown): string =>
  createHash("sha1").update(JSON.stringify(content, spellOut)).digest("hex");

export function checkDigest(sent: unknown, current: string): void {
  if (sent && sent !== current) {
    throw failure("detected modified configuration - file changed by other user? Try again.");
  }
}
