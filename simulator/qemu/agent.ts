import { array, failure, flag, int, needs, needsAny, type Permission, required, route, text } from "../core";
import type { Guest } from "../guests/guest";
import { answerScript } from "../inside";
import { hasAgent } from "./devices";
import { type GuestOs, guestOs } from "./guest-os";
import { reportInterfaces } from "./interfaces";
import { qemuVersion } from "./machine";
import { agentAnswers } from "./power";
import { ACL, loadVm, VM, type VmCall } from "./vm";

const AGENT = `${VM}/agent` as const;
const FIRST_PID = 1000;
const MOST_READ_BYTES = 16 * 1024 ** 2;
const COMMANDS = "ping info exec exec-status get-host-name get-osinfo network-get-interfaces shutdown";

/** PVE 9 split VM.Monitor into several privileges. */
const mayUseAgent =
  (...privileges: string[]): Permission =>
  (call) =>
    (call.cluster.pve < 9 ? needs(ACL, "VM.Monitor") : needsAny(ACL, ...privileges, "VM.GuestAgent.Unrestricted"))(
      call,
    );

const audit = { allow: mayUseAgent("VM.GuestAgent.Audit"), daemon: true };

/** PVE passes on each byte from the guest as one character. */
const asBytes = (data: string | Buffer): string => Buffer.from(data).toString("latin1");

async function reachAgent(call: VmCall, command = "guest-ping"): Promise<{ guest: Guest; os: GuestOs }> {
  const guest = loadVm(call);
  if (!hasAgent(guest.config)) throw failure("No QEMU guest agent configured");
  if (!guest.process) throw failure(`VM ${guest.vmid} is not running`);
  if (!(await agentAnswers(call.cluster, guest))) throw failure("QEMU guest agent is not running");
  const os = guestOs(call.cluster, guest.vmid);
  if (os.behaviour.blockedCommands.includes(command))
    throw failure(`Agent error: Command ${command} has been disabled: the command is not allowed`);
  return { guest, os };
}

const answering =
  (answer: (guest: Guest, call: VmCall) => unknown) =>
  async (call: VmCall): Promise<object> => ({ result: answer((await reachAgent(call)).guest, call) });

export const agentRoutes = [
  route(
    `POST ${AGENT}/ping`,
    audit,
    answering(() => ({})),
  ),
  route(
    `GET ${AGENT}/network-get-interfaces`,
    audit,
    answering((guest, { cluster }) => reportInterfaces(cluster, guest)),
  ),
  route(
    `GET ${AGENT}/get-host-name`,
    audit,
    answering(({ config }) => ({ "host-name": config.name?.split(".")[0] ?? "localhost" })),
  ),
  route(
    `GET ${AGENT}/get-osinfo`,
    audit,
    answering(() => ({ id: "linux", name: "Simulated Linux", "version-id": "1", machine: "x86_64" })),
  ),
  route(
    `GET ${AGENT}/info`,
    audit,
    answering((_, { cluster }) => ({
      version: qemuVersion(cluster),
      supported_commands: COMMANDS.split(" ").map((name) => ({
        name: `guest-${name}`,
        enabled: true,
        "success-response": name !== "shutdown",
      })),
    })),
  ),

  route(`POST ${AGENT}/shutdown`, { allow: mayUseAgent("VM.PowerMgmt") }, async (call) => {
    const { os } = await reachAgent(call);
    if (!os.behaviour.ignoresShutdown) os.powerOff();
    return { result: null };
  }),

  route(
    `POST ${AGENT}/exec`,
    { params: { command: required(array()), "input-data": text({ maxLength: 65536 }) }, allow: mayUseAgent() },
    async (call) => {
      const { os } = await reachAgent(call, "guest-exec");
      const { command, "input-data": input } = call.params;
      const hasShell = command[0] === (os.isWindows ? "powershell.exe" : "/bin/sh");
      const isRequest = input?.startsWith("# pulumi-proxmox");
      const result = isRequest ? hasShell && answerScript(os, input) : os.behaviour.exec(command, input, os);
      if (!result) {
        throw failure(
          `Agent error: Guest agent command failed, error was 'Failed to execute child process “${command[0]}” (No such file or directory)'`,
        );
      }
      const execution = { command, result, startedAt: call.cluster.clock.now() };
      const pid = FIRST_PID + os.executions.push(execution);
      os.processes.set(pid, execution);
      return { pid };
    },
  ),

  route(
    `GET ${AGENT}/exec-status`,
    { params: { pid: required(int()) }, allow: mayUseAgent(), daemon: true },
    async (call) => {
      const { os } = await reachAgent(call);
      const execution = os.processes.get(call.params.pid);
      if (!execution) throw failure(`Agent error: PID ${call.params.pid} does not exist`);
      const { exitcode, stdout, stderr, ms = 0 } = execution.result;
      if (call.cluster.clock.now() < execution.startedAt + ms) return { exited: 0 };
      os.processes.delete(call.params.pid);
      return {
        exited: 1,
        exitcode,
        ...(stdout && { "out-data": asBytes(stdout), "out-truncated": 0 }),
        ...(stderr && { "err-data": asBytes(stderr), "err-truncated": 0 }),
      };
    },
  ),

  route(
    `POST ${AGENT}/file-write`,
    {
      params: { file: required(text()), content: required(text({ maxLength: 61440 })), encode: flag() },
      allow: mayUseAgent("VM.GuestAgent.FileWrite"),
    },
    async (call) => {
      const { file, content, encode = 1 } = call.params;
      (await reachAgent(call, "guest-file-open")).os.disk.write(
        file,
        encode ? content : Buffer.from(content, "base64"),
      );
    },
  ),

  route(
    `GET ${AGENT}/file-read`,
    { params: { file: required(text()) }, allow: mayUseAgent("VM.GuestAgent.FileRead"), daemon: true },
    async (call) => {
      const content = (await reachAgent(call, "guest-file-open")).os.disk.files.get(call.params.file)?.content;
      if (content === undefined)
        throw failure(`Agent error: failed to open file '${call.params.file}' (mode: 'r'): No such file or directory`);
      const read = content.subarray(0, MOST_READ_BYTES);
      return {
        content: asBytes(read),
        "bytes-read": read.length,
        ...(read.length < content.length && { truncated: 1 }),
      };
    },
  ),
];
