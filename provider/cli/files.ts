import { chmod, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { UserError } from "./command";
import type { Terminal } from "./terminal";

/** Every command that writes files takes this as its `force` option. */
export const forceOption = { type: "boolean", description: "Overwrite existing files without asking" } as const;

export interface NewFile {
  path: string;
  content: string;
  /** The content keeps all that the file says now, so there is nothing to ask. */
  onlyAdds?: boolean;
  /** It may hold secrets, so only its owner may read it. */
  isPrivate?: boolean;
  isExecutable?: boolean;
}

export async function readIfExists(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, "utf8");
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw new UserError(code === "EISDIR" ? `${path} is a folder, not a file.` : `Cannot read ${path}: ${message}`);
  }
}

/** Writes the files, or none of them if the user wants to keep one. Resolves to the paths that changed. */
export async function writeFiles(terminal: Terminal, files: NewFile[], { force = false } = {}): Promise<string[]> {
  const changed: NewFile[] = [];
  for (const file of files) {
    const existing = await readIfExists(file.path);
    if (existing === file.content) continue;
    if (existing !== undefined && !force && !file.onlyAdds) await askToOverwrite(terminal, file.path);
    changed.push(file);
  }
  for (const { path, content, isPrivate, isExecutable } of changed) {
    await mkdir(dirname(path), { recursive: true });
    // A mode applies to new files only.
    if (isPrivate) await rm(path, { force: true });
    await writeFile(path, content, isPrivate ? { mode: 0o600 } : {});
    if (isExecutable) await chmod(path, 0o755);
  }
  return changed.map(({ path }) => path);
}

async function askToOverwrite(terminal: Terminal, path: string): Promise<void> {
  if (terminal.interactive && (await terminal.confirm(`${path} exists. Overwrite it?`))) return;
  throw new UserError(`${path} exists, so nothing was written. Move it away, or pass --force to overwrite it.`);
}
