import type { NewFile } from "../files";
import type { Terminal } from "../terminal";
import type { FalseReference } from "./references";

export const typeOf = (token: string): string => `proxmox:${token}`;
/** As a program writes it: `Pool`, `ha.Rule`. */
export const displayName = (token: string): string => token.replace(/^index:/, "").replace(":", ".");
const PROGRESS_INTERVAL_MS = 1000;
const SHOWN_REFERENCES = 10;

/** The file for `pulumi import --file`. */
export function importFile(path: string, named: readonly { token: string; name: string; id: string }[]): NewFile {
  const resources = named.map(({ token, name, id }) => ({ type: typeOf(token), name, id }));
  return { path, content: `${JSON.stringify({ resources }, undefined, 2)}\n` };
}

export function progressOn(terminal: Terminal): (done: number, total: number) => void {
  let last = 0;
  return (done, total) => {
    if (done < total && Date.now() - last < PROGRESS_INTERVAL_MS) return;
    last = Date.now();
    terminal.note(`Read ${done} of ${total}`);
  };
}

export function printTable(terminal: Terminal, head: string[], body: string[][]): void {
  const rows = [head, ...body];
  const widths = head.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    terminal.print(cells.join("  ").trimEnd());
  }
}

export function warnOfReferences(terminal: Terminal, references: FalseReference[], ownCode?: string): void {
  if (references.length === 0) return;
  const lines = references
    .slice(0, SHOWN_REFERENCES)
    .map(({ resource, path, value, target }) => `  ${resource}: ${path} is "${value}", as is ${target}`);
  const more =
    references.length > SHOWN_REFERENCES
      ? [`  and ${references.length - SHOWN_REFERENCES} more, which --json lists`]
      : [];
  const remedy = ownCode
    ? `Use ${ownCode} in place of its code, which gets these wrong:`
    : "Put the text back in the code for:";
  const advice = `pulumi import writes a reference for a text that equals another resource's name or id. ${remedy}`;
  terminal.warn([advice, ...lines, ...more].join("\n"));
}
