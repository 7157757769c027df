import { existsSync } from "node:fs";
import { inRoot } from "../paths";
import { digestOf, jsonText, readJson, writeIfChanged } from "../support/files";

interface Stamp {
  files: string[];
  digest: string;
}

/**
 * Does the work unless nothing has changed since its last run. `files` lists inputs and outputs that are known
 * beforehand, and `work` resolves to any others.
 */
export async function step(name: string, files: () => string[], work: () => Promise<string[] | void>): Promise<void> {
  const stampPath = inRoot(".cache", "steps", `${name}.json`);
  const digest = (others: string[]): string => digestOf([inRoot("package-lock.json"), ...files(), ...others]);
  if (existsSync(stampPath)) {
    const stamp = readJson<Stamp>(stampPath);
    if (stamp.digest === digest(stamp.files)) return;
  }
  const others = (await work()) ?? [];
  writeIfChanged(stampPath, jsonText({ files: others, digest: digest(others) }));
}
