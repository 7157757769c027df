import type { Execution } from "./exec";
import { type Content, type NodeFiles, draftBeside } from "./files";

const NO_SUCH_FILE = 44;

/** Each reads the paths, one to a line, from standard input. /etc/pve has fixed modes, and refuses chmod. */
const SCRIPTS = {
  read: `[ -e "$path" ] || exit ${NO_SUCH_FILE}; cat "$path"`,
  create:
    'read -r mode; [ -d "${path%/*}" ] || mkdir "${path%/*}"; umask 077; cat >"$path"; ' +
    'case $path in /etc/pve/*) ;; *) chmod "$mode" "$path";; esac',
  rename: 'IFS= read -r target; mv -fT "$path" "$target"',
  remove: 'rm -f "$path"',
};

/** A node's files for a user who is root only through sudo, which SFTP cannot use. */
export function sudoFiles(run: (line: string, input: Content) => Promise<Execution>, node: string): NodeFiles {
  async function call(verb: keyof typeof SCRIPTS, lines: string[], content: Content = ""): Promise<Buffer | undefined> {
    if (lines.some((line) => line.includes("\n"))) throw new Error(`A path on ${node} cannot hold a line break.`);
    async function* input(): AsyncIterable<Buffer> {
      yield Buffer.from(lines.map((line) => `${line}\n`).join(""));
      yield* typeof content === "string" || Buffer.isBuffer(content) ? [Buffer.from(content)] : content;
    }
    const line = `/bin/sh -ec 'IFS= read -r path; ${SCRIPTS[verb]}' pulumi-proxmox-${verb}`;
    const { exitCode, stdout, stderr } = await run(line, input());
    if (exitCode === 0 || exitCode === NO_SUCH_FILE) return exitCode === 0 ? stdout : undefined;
    throw new Error(
      `Cannot ${verb} ${lines[0]} on ${node}: ${stderr.trim()}. Check that its storage is mounted, writable and not full.`,
    );
  }

  return {
    read: (path) => call("read", [path]),
    async write(path, content, { mode = 0o644 } = {}) {
      const draft = draftBeside(path);
      try {
        await call("create", [draft, mode.toString(8)], content);
        await call("rename", [draft, path]);
      } catch (error) {
        await call("remove", [draft]).catch(() => undefined);
        throw error;
      }
    },
    remove: async (path) => void (await call("remove", [path])),
  };
}
