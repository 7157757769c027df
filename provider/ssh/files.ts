import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { promisify } from "node:util";
import type { SFTPWrapper } from "ssh2";

export type Content = string | Buffer | AsyncIterable<Buffer>;

/** Paths are absolute. */
export interface NodeFiles {
  /** Undefined if there is no such file. */
  read(path: string): Promise<Buffer | undefined>;
  /** Replaces the file in one step, so that a failure leaves the old one. Makes its folder, but none above that. */
  write(path: string, content: Content, options?: { mode?: number }): Promise<void>;
  /** Succeeds if there is no such file. */
  remove(path: string): Promise<void>;
}

export const draftBeside = (path: string): string =>
  posix.join(posix.dirname(path), `.pulumi-${randomBytes(6).toString("hex")}.tmp`);

const noSuchFile = 2;
const permissionDenied = 3;

const hasStatus = (error: unknown, status: number) => (error as { code?: unknown }).code === status;

export function nodeFiles(sftp: SFTPWrapper, node: string): NodeFiles {
  function failure(action: string, path: string, cause: unknown): Error {
    const remedy = hasStatus(cause, permissionDenied)
      ? "Log in as root, set ssh.sudo, or give ssh.username the right to it."
      : "Check that its storage is mounted, writable and not full.";
    return new Error(`Cannot ${action} ${path} on ${node}: ${(cause as Error).message}. ${remedy}`, { cause });
  }
  const unlink = promisify(sftp.unlink.bind(sftp));

  return {
    read: (path) =>
      promisify<string, Buffer>(sftp.readFile.bind(sftp))(path).catch((error: unknown) => {
        if (hasStatus(error, noSuchFile)) return undefined;
        throw failure("read", path, error);
      }),

    async write(path, content, { mode = 0o644 } = {}) {
      const draft = draftBeside(path);
      try {
        await writeNew(sftp, draft, content, mode);
        await renameOver(sftp, draft, path);
      } catch (error) {
        await unlink(draft).catch(() => undefined);
        throw failure("write", path, error);
      }
    },

    remove: (path) =>
      unlink(path).catch((error: unknown) => {
        if (!hasStatus(error, noSuchFile)) throw failure("remove", path, error);
      }),
  };
}

async function writeNew(sftp: SFTPWrapper, path: string, content: Content, mode: number): Promise<void> {
  const open = () => promisify<Buffer>((done) => sftp.open(path, "wx", { mode }, done))();
  const handle = await open().catch(async (error: unknown) => {
    if (!hasStatus(error, noSuchFile)) throw error;
    await promisify<void>((done) => sftp.mkdir(posix.dirname(path), done))();
    return open();
  });
  const chunks = typeof content === "string" || Buffer.isBuffer(content) ? [Buffer.from(content)] : content;
  let position = 0;
  for await (const chunk of chunks) {
    if (chunk.length === 0) continue;
    await promisify<void>((done) => sftp.write(handle, chunk, 0, chunk.length, position, done))();
    position += chunk.length;
  }
  await promisify<void>((done) => sftp.close(handle, done))();
}

function renameOver(sftp: SFTPWrapper, from: string, to: string): Promise<void> {
  return promisify<void>((done) => {
    try {
      sftp.ext_openssh_rename(from, to, done);
    } catch {
      // The server lacks OpenSSH's extension. OpenSSH itself needs it, as its plain rename replaces nothing.
      sftp.rename(from, to, done);
    }
  })();
}
