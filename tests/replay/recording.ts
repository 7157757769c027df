import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Json } from "../support/raw-api";

/** One line of a recording. `tests/recordings/README.md` explains the fields. */
export interface Exchange {
  line: number;
  as: string | null;
  /** The node that took the request. */
  via?: string;
  request: {
    method: string;
    path: string;
    body?: Json;
    encoding?: "json" | "multipart" | "chunked" | "raw";
    headers?: Record<string, string | null>;
    file?: { field: string; filename: string; size: number; content: string };
  };
  response: { status: number; reason: string; body: Json };
  ms: number;
  task?: { type: string; exitstatus: string; ms: number };
  parallel?: string;
  sleptBefore?: number;
  precondition?: string;
}

const FOLDER = join(__dirname, "../recordings");

export const recordingNames = () =>
  readdirSync(FOLDER, { recursive: true, encoding: "utf8" }).flatMap((file) => /^(.+)\.jsonl$/.exec(file)?.[1] ?? []);

export function readRecording(name: string): Exchange[] {
  const lines = readFileSync(join(FOLDER, `${name}.jsonl`), "utf8")
    .trim()
    .split("\n");
  return lines.map((line, index) => ({ ...JSON.parse(line), line: index + 1 }));
}

/** The lines that the simulator is known to answer differently, under the reason for it. */
export const knownMismatches = (name: string): Record<string, number[]> =>
  JSON.parse(readFileSync(join(__dirname, "known", `${basename(name)}.json`), "utf8"));
