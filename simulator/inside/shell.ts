import { createHash } from "node:crypto";
import { type ExecResult, type GuestOs, IDENTITY_FILES } from "../qemu/guest-os";

// A guest's shell understands only the provider's requests. It reads their last line, `verb_NAME 'argument'…`, and
// answers as their script does in a real shell.

const WORK = "/var/lib/pulumi-proxmox";
const ACCOUNTS: Record<string, number> = { root: 0, "www-data": 33, nobody: 65534 };

type Answer = [words: string, ...data: (Buffer | string)[]];
type Verb = (os: GuestOs, ...args: Buffer[]) => Answer;

const decoded = (argument: string): Buffer => Buffer.from(argument.slice(1), "base64");
const items = (list = ""): string[] => list.split(" ").filter(Boolean).map(decoded).map(String);
const sha256 = (content: Buffer): string => createHash("sha256").update(content).digest("hex");
const partsOf = (job: unknown): string => `${WORK}/${String(job)}.parts/`;
const isFolder = ({ disk }: GuestOs, path: string): boolean =>
  [...disk.files.keys()].some((other) => other.startsWith(`${path}/`));

const status: Verb = (os, id, limit) => {
  const job = os.jobs.get(String(id));
  if (!job) return ["absent"];
  const { exitcode, stdout = "", stderr = "", ms = 0 } = job.result;
  const state = os.hasRunFor(job, ms) ? `exited ${exitcode}` : job.boot === os.boots ? "running" : "lost";
  const streams = [stdout, stderr].map((text) => Buffer.from(text));
  const keep = state === "running" ? 400 : Number(String(limit));
  return [state, ...streams.flatMap((bytes) => [String(bytes.length), bytes.subarray(-keep)])];
};

const stat: Verb = (os, path) => {
  const file = os.disk.files.get(String(path));
  if (!file) return [isFolder(os, String(path)) ? "other" : "absent"];
  if (os.isWindows) return [`file ${sha256(file.content)}`];
  const ids = file.owner.split(":").map((name) => ACCOUNTS[name] ?? (/^\d+$/.test(name) ? name : 1000));
  return [`file ${sha256(file.content)} ${file.mode.replace(/^0+(?=.)/, "")} ${ids.join(" ")}`, file.owner];
};

const verbs: Record<string, Verb> = {
  status,
  stat,
  run(os, id, limit, ...request) {
    const [script = "", stdin = "", interpreter, variables] = request.map(String);
    const environment = Object.fromEntries(items(variables).map((pair) => pair.split(/=(.*)/s) as [string, string]));
    if (!os.jobs.has(String(id)))
      os.jobs.set(String(id), os.run({ script, stdin, interpreter: items(interpreter), environment }));
    return status(os, id, limit);
  },
  clean(os, id) {
    os.jobs.delete(String(id));
    os.disk.remove((path) => path.startsWith(partsOf(id)));
    return ["done"];
  },
  stage(os, id) {
    os.disk.remove((path) => path.startsWith(partsOf(id)));
    return ["done", partsOf(id)];
  },
  part({ disk }, path, content) {
    disk.write(String(path), content);
    return ["done"];
  },
  write(os, _, path, content, hash, mode, owner) {
    if (isFolder(os, String(path))) return ["other"];
    if (sha256(content) !== String(hash)) return ["damaged"];
    const [user, group] = String(owner).split(":");
    const [oldUser, oldGroup] = (os.disk.files.get(String(path))?.owner ?? "root:root").split(":");
    os.disk.write(String(path), content, { mode: String(mode), owner: `${user || oldUser}:${group || oldGroup}` });
    return stat(os, path);
  },
  read({ disk }, path, limit) {
    const content = disk.files.get(String(path))?.content;
    return !content ? ["absent"] : content.length > Number(String(limit)) ? ["large"] : ["file", content];
  },
  remove({ disk }, path) {
    disk.remove((other) => other === String(path));
    return ["done"];
  },
  seal(os) {
    os.jobs.clear();
    os.disk.remove((path) => IDENTITY_FILES.includes(path) || path.startsWith(`${WORK}/`));
    return ["done"];
  },
};

/** Undefined for a script that is none of the provider's. */
export function answerScript(os: GuestOs, script = ""): ExecResult | undefined {
  if (!script.startsWith("# pulumi-proxmox 1\n")) return undefined;
  const [name = "", ...quoted] = script.slice(script.lastIndexOf("\n", script.length - 2) + 1, -1).split(" ");
  const verb = verbs[name.replace("verb_", "")];
  if (!verb) return { exitcode: 127, stderr: `${name}: not found\n` };

  const words = quoted.map((word) => word.slice(1, -1));
  const staged = (part: string): Buffer => {
    const stem = `${partsOf(decoded(words[0] ?? ""))}${part}.`;
    const parts = [...os.disk.files].filter(([path]) => path.startsWith(stem)).sort(([a], [b]) => a.localeCompare(b));
    return Buffer.concat(parts.map(([, { content }]) => content));
  };
  const [head, ...data] = verb(
    os,
    ...words.map((word) => (word.startsWith("@") ? staged(word.slice(1)) : decoded(word))),
  );
  const lines = [`pulumi-proxmox: ${head}`, ...data.map((item) => Buffer.from(item).toString("base64"))];
  return { exitcode: 0, stdout: `${lines.join("\n")}\n` };
}
