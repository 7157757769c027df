import { join, resolve } from "node:path";

export const root = resolve(__dirname, "..");

export function inRoot(...parts: string[]): string {
  return join(root, ...parts);
}
