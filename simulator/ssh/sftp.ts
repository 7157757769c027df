import type { SFTPWrapper } from "ssh2";
import type { Login } from "./commands";
import type { NodeFile } from "./node-files";

const status = { ok: 0, endOfFile: 1, noSuchFile: 2, permissionDenied: 3 };
const WRITE_FLAG = 2;

/** Serves one SFTP session. */
export function serveSftp({ node, fileAt, modes }: Login, sftp: SFTPWrapper): void {
  const handles = new Map<string, { file: NodeFile; content: Buffer; writes: boolean }>();

  sftp.on("OPEN", (id, path, flags, { mode }) => {
    const file = fileAt(path);
    const writes = (flags & WRITE_FLAG) !== 0;
    const content = writes ? Buffer.alloc(0) : file?.read();
    if (!file || !content) return sftp.status(id, status.noSuchFile);
    if (writes) modes.set(`${node}:${path}`, mode & 0o777);
    handles.set(String(id), { file, content, writes });
    sftp.handle(id, Buffer.from(String(id)));
  });
  sftp.on("FSTAT", (id, handle) => {
    const size = handles.get(String(handle))?.content.length ?? 0;
    sftp.attrs(id, { size, mode: 0o100644, uid: 0, gid: 0, atime: 0, mtime: 0 });
  });
  sftp.on("READ", (id, handle, offset, length) => {
    const part = handles.get(String(handle))?.content.subarray(offset, offset + length);
    if (part?.length) sftp.data(id, part);
    else sftp.status(id, status.endOfFile);
  });
  sftp.on("WRITE", (id, handle, offset, data) => {
    const open = handles.get(String(handle));
    if (!open?.writes) return sftp.status(id, status.permissionDenied);
    open.content = Buffer.concat([open.content], Math.max(open.content.length, offset + data.length));
    data.copy(open.content, offset);
    sftp.status(id, status.ok);
  });
  sftp.on("CLOSE", (id, handle) => {
    const open = handles.get(String(handle));
    if (open?.writes) open.file.write(open.content);
    handles.delete(String(handle));
    sftp.status(id, status.ok);
  });
  sftp.on("RENAME", (id, from, to) => {
    const [source, target] = [fileAt(from), fileAt(to)];
    const content = source?.read();
    if (!source || !content || !target) return sftp.status(id, status.noSuchFile);
    target.write(content);
    source.remove();
    modes.set(`${node}:${to}`, modes.get(`${node}:${from}`) ?? 0o644);
    sftp.status(id, status.ok);
  });
  sftp.on("REMOVE", (id, path) => {
    const file = fileAt(path);
    if (!file?.read()) return sftp.status(id, status.noSuchFile);
    file.remove();
    sftp.status(id, status.ok);
  });
  sftp.on("MKDIR", (id) => sftp.status(id, status.noSuchFile));
}
