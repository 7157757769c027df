import { unescape } from "node:querystring";
import { type Config, emptyFile, type GuestFile, type GuestType, type RawLine } from "./guest";

interface Section {
  config: Config;
  comments: string[];
  rawLines: RawLine[];
}

const newSection = (): Section => ({ config: {}, comments: [], rawLines: [] });

/** Gives the value to keep for an option, or undefined when PVE would skip the line with a warning. */
export type OptionReader = (key: string, value: string) => string | undefined;

/** Reads a guest's config file. Comment lines make up the description, and the last of two equal keys wins. */
export function parseConfigFile(
  type: GuestType,
  text: string,
  read: OptionReader = (_key, value) => value,
  onSkip?: (line: number, problem: string) => void,
): GuestFile {
  const main = newSection();
  const pending = newSection();
  const snapshots = new Map<string, Section>();
  let section = main;

  for (const [index, line] of text.split("\n").entries()) {
    const header = /^\[([\w:-]+)\]\s*$/.exec(line)?.[1];
    if (header === undefined) {
      const problem = readLine(type, line, section, read);
      if (problem) onSkip?.(index + 1, problem);
    } else if (/^(pve:)?pending$/i.test(header)) {
      section = pending;
    } else {
      section = newSection();
      if (!header.includes(":")) snapshots.set(header, section);
    }
  }

  const file = emptyFile(withDescription(type, main));
  const { delete: deletions = "", ...values } = pending.config;
  file.pending = values;
  for (const entry of deletions.split(/[,;\s]+/).filter(Boolean)) {
    file.pendingDelete.set(entry.replace("!", ""), { force: entry.startsWith("!") });
  }
  file.rawLines = main.rawLines;
  for (const [name, snapshot] of snapshots) {
    file.snapshots.set(name, withDescription(type, snapshot));
    if (snapshot.rawLines.length > 0) file.snapshotRawLines.set(name, snapshot.rawLines);
  }
  return file;
}

/** Returns why the line was skipped, without its value, which may be secret. */
function readLine(type: GuestType, line: string, section: Section, read: OptionReader): string | undefined {
  const comment = /^(?:#|description:\s*(?=\S))(.*)$/s.exec(line)?.[1];
  if (comment !== undefined) {
    section.comments.push(unescape(comment));
    return;
  }
  const [, rawKey, rawValue] = /^(lxc\.[a-z0-9_.-]+)(?::|\s*=)\s*(.*?)\s*$/.exec(line) ?? [];
  if (type === "lxc" && rawKey && rawValue !== undefined) {
    section.rawLines.push([rawKey, rawValue]);
    return;
  }
  // A VM's value may be a single blank, as in `boot:  `.
  const option = type === "qemu" ? /^([a-z][a-z_-]*\d*):\s*(.+?)\s*$/ : /^([a-z][a-z_]*\d*):\s*(\S.*?)\s*$/;
  const [, key, value] = option.exec(line) ?? [];
  if (key === undefined || value === undefined) return line.trim() ? "it is not of the form `key: value`" : undefined;
  const kept = BOOKKEEPING.has(key) ? value : read(key, value);
  if (kept === undefined) return `PVE has no option ${key}, or does not take that value for it`;
  section.config[key] = kept;
  return undefined;
}

const BOOKKEEPING = new Set(["delete", "parent", "snaptime", "snapstate"]);

function withDescription(type: GuestType, { config, comments }: Section): Config {
  const text = comments.map((line) => `${line}\n`).join("");
  const description = type === "qemu" ? text.trimEnd() : text;
  return description ? { ...config, description } : config;
}

/** Prints one section of a config file, as a backup archive holds it. */
export function printConfig(config: Config, rawLines: readonly RawLine[] = []): string {
  const { description, ...options } = config;
  const comments = description ? description.replace(/\n$/, "").split("\n") : [];
  const encode = (line: string) => line.replace(/[^\x20-\x24\x26-\x39\x3b-\x7e]/gu, encodeURIComponent);
  const sorted = Object.entries(options).sort(([a], [b]) => (a < b ? -1 : 1));
  return [
    ...comments.map((line) => `#${encode(line)}\n`),
    ...[...sorted, ...rawLines].map(([key, value]) => `${key}: ${value}\n`),
  ].join("");
}
