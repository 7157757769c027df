import { type Cluster, errorText } from "../core";
import { guestAt } from "../guests/store";
import { configPath } from "../guests/guest";
import { answerScript } from "../inside";
import { guestOs } from "../qemu/guest-os";
import { receive } from "../storage/incoming";
import { unpack } from "../storage/unpack";
import type { NodeFile } from "./node-files";

export interface Ended {
  exitCode: number;
  stdout?: Buffer | string;
  stderr?: string;
}

export interface Login {
  cluster: Cluster;
  node: string;
  username: string;
  maySudo: boolean;
  fileAt: (path: string) => NodeFile | undefined;
  modes: Map<string, number>;
}

const failed = (exitCode: number, stderr: string): Ended => ({ exitCode, stderr: `${stderr}\n` });

function pctExec({ cluster, node }: Login, vmid: number, input: Buffer): Ended {
  const guest = guestAt(cluster, { type: "lxc", node, vmid });
  if (!guest) return failed(2, `Configuration file '${configPath("lxc", node, vmid)}' does not exist`);
  if (!guest.process) return failed(255, `container '${vmid}' not running!`);
  const answer = answerScript(guestOs(cluster, vmid), String(input));
  return answer ? { ...answer, exitCode: answer.exitcode } : { exitCode: 0 };
}

/** The provider's scripts for files, known by the name that ends their command line. Paths come first in the input. */
function fileCommand({ fileAt, modes, node }: Login, verb: string, input: Buffer): Ended {
  const [path = "", second = ""] = input.toString("latin1").split("\n", 2);
  const file = fileAt(path);
  const content = file?.read();
  if (verb === "read") return content ? { exitCode: 0, stdout: content } : { exitCode: 44 };
  if (verb === "remove") file?.remove();
  else if (verb === "create" && file) {
    file.write(input.subarray(path.length + second.length + 2));
    modes.set(`${node}:${path}`, parseInt(second, 8));
  } else if (verb === "rename" && content && fileAt(second)) {
    fileAt(second)?.write(content);
    file?.remove();
    modes.set(`${node}:${second}`, modes.get(`${node}:${path}`) ?? 0o644);
  } else return failed(1, `${path}: No such file or directory`);
  return { exitCode: 0 };
}

const COMPRESSIONS: Record<string, string> = { gzip: "gz", xz: "xz", zstd: "zst", bzip2: "bz2" };

async function unpackCommand({ fileAt }: Login, program: string, input: Buffer): Promise<Ended> {
  const [path = "", target = ""] = String(input).split("\n");
  try {
    const packed = await receive([fileAt(path)?.read() ?? Buffer.alloc(0)]);
    const { bytes } = await unpack(packed, COMPRESSIONS[program] ?? program);
    if (!bytes) return failed(1, "the simulator unpacks only up to 16 MiB");
    fileAt(target)?.write(bytes);
    return { exitCode: 0, stdout: bytes.subarray(0, 4) };
  } catch (error) {
    return failed(1, `${program}: ${errorText(error)}`);
  }
}

/** A simulated node knows `pct exec` and the provider's scripts for files, with or without sudo. */
export function answerCommand(login: Login, line: string, input: Buffer): Ended | Promise<Ended> {
  const [, sudo, command = ""] = /^(sudo -n )?(.*)$/s.exec(line) ?? [];
  if (sudo && !login.maySudo) return failed(1, "sudo: a password is required");
  const isRoot = login.username === "root" || sudo !== undefined;
  const vmid = /^(?:\/usr\/sbin\/)?pct exec (\d+) -- /.exec(command)?.[1];
  if (vmid) return isRoot ? pctExec(login, Number(vmid), input) : failed(255, "please run as root");
  const [, verb, program = ""] = /^\/bin\/sh -ec '[^']*' pulumi-proxmox-(\w+)(?: (\w+))?$/.exec(command) ?? [];
  if (verb && !isRoot) return failed(1, "Permission denied");
  if (verb === "check") return { exitCode: 0, stdout: `/usr/bin/${program}\n` };
  if (verb) return verb === "unpack" ? unpackCommand(login, program, input) : fileCommand(login, verb, input);
  return failed(127, `bash: line 1: ${command.split(" ")[0]}: command not found`);
}
