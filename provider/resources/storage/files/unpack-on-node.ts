import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import type { Context } from "../../../lifecycle";
import { NodeSession, hasSshLogin } from "../../../ssh";
import { deleteVolume } from "../content";
import { type Slot, deliver, slotAt } from "./arrival";
import { nameFor } from "./naming";
import type { Destination } from "./upload";

const PROGRAMS = { gz: "gzip", xz: "xz", zst: "zstd", bz2: "bzip2", lzo: "lzop" };
const CLEAN_UP_MS = 30_000;

/** Each reads two paths from standard input. `unpack` prints the first bytes, which tell the image's format. */
const SCRIPTS = {
  check: '[ -w "$path" ] && command -v "$1"',
  unpack: '"$1" -dc <"$path" >"$target" || { rm -f "$target"; exit 1; }; head -c 4 "$target"',
  rename: 'chmod 644 "$path"; mv -fT "$path" "$target"',
  remove: 'rm -f "$path"',
};

/**
 * PVE unpacks no disk image, but stores anything under a raw name. So with an SSH login the node fetches the packed
 * file, and a command unpacks it there. Undefined where that cannot be done.
 */
export async function unpackOnNode(
  { pve, settings }: Context,
  to: Destination,
  fetchAs: (name: string) => Promise<Slot | undefined>,
): Promise<Slot | undefined> {
  const { node, storage, compression, content, overwrite } = to;
  const { ssh } = settings;
  if (!hasSshLogin(ssh) || !compression || content !== "import" || !storage.path) return undefined;
  const folder = posix.join(storage.path, /(?:^|,)import=([^,]+)/.exec(storage["content-dirs"] ?? "")?.[1] ?? "import");
  async function call(verb: keyof typeof SCRIPTS, path: string, target = "", on = pve): Promise<Buffer> {
    const session = new NodeSession(on, ssh ?? {}, node);
    const script = `IFS= read -r path; IFS= read -r target; ${SCRIPTS[verb]}`;
    const line = `/bin/sh -ec '${script}' pulumi-proxmox-${verb} ${PROGRAMS[compression ?? "gz"]}`;
    const { exitCode, stdout, stderr } = await session.run(line, `${path}\n${target}\n`).finally(() => session.close());
    if (exitCode === 0) return stdout;
    throw new Error(`Cannot ${verb} ${path} on ${node}: ${stderr.trim()}. Check compression, and the storage's room.`);
  }

  if (!(await call("check", storage.path).catch(() => undefined))) return undefined;
  const stem = `pulumi-packed-${randomBytes(6).toString("hex")}`;
  const draft = posix.join(folder, `.${stem}`);
  const packed = await fetchAs(`${stem}.raw`);
  if (!packed) return undefined;
  try {
    pve.status(`unpacking ${compression} on ${node}`);
    const slot = slotAt(to, content, nameFor(to, await call("unpack", posix.join(folder, packed.name), draft)));
    await deliver(pve, slot, { overwrite, send: () => call("rename", draft, posix.join(folder, slot.name)) });
    return slot;
  } catch (error) {
    await call("remove", draft, "", pve.withSignal(AbortSignal.timeout(CLEAN_UP_MS))).catch(() => undefined);
    throw error;
  } finally {
    await deleteVolume(pve.withSignal(AbortSignal.timeout(CLEAN_UP_MS)), packed).catch(() =>
      pve.warn(`${packed.volid} could not be deleted from ${node}. Delete it by hand.`),
    );
  }
}
