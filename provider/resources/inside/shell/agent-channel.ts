import { ApiError, type Pve, UnknownOutcomeError, atLeast } from "../../../pve";
import { type Channel, NoAnswer } from "./channel";

interface ExecStatus {
  exited?: number | boolean;
  "out-data"?: unknown;
  "err-data"?: unknown;
}

/** PVE takes 60K of base64 in a call. Before 8.4 the whole request had 64K, and encoding a form can triple it. */
const PART_BYTES = 45 * 1024;
const OLD_PART_BYTES = 15 * 1024;
const SCRIPT_TIMEOUT_MS = 10 * 60_000;

/** PVE passes on each byte from the guest as one character. */
const bytesOf = (data: unknown): Buffer => Buffer.from(typeof data === "string" ? data : "", "latin1");

/** What to tell the user, if that is the reason for which a call failed. */
export function forbiddenByAgent(reason: string, label: string): string | undefined {
  const blocked = /(guest-[\w-]+) has been disabled/.exec(reason)?.[1];
  return (
    blocked &&
    `The agent of ${label} forbids ${blocked}. Allow guest-exec, guest-exec-status and guest-file-* in its settings ` +
      "(on Red Hat's family: FILTER_RPC_ARGS in /etc/sysconfig/qemu-ga), and restart it."
  );
}

function explain(error: unknown, label: string): unknown {
  const silent =
    `Check that ${label} boots, and that qemu-guest-agent is installed and running in it. ` +
    "If its boot takes longer, declare waitFor.agent and waitFor.timeout on the VM.";
  if (error instanceof UnknownOutcomeError) return new NoAnswer(error.message, { cause: error });
  if (!(error instanceof ApiError) || error.status !== 500) return error;
  const { reason } = error;
  const forbidden = forbiddenByAgent(reason, label);
  if (forbidden) return new Error(forbidden);
  if (reason.includes("No QEMU guest agent configured"))
    return new Error(`${label} has no agent. Declare agent: { enabled: true }, and install qemu-guest-agent in it.`);
  if (/VM \d+ (is )?not running/.test(reason)) return new Error(`${label} is not running. Start it.`);
  if (reason.includes("Failed to execute child process"))
    return new Error(`${label} has no shell to run this: ${reason}. If it runs Windows, declare its osType.`);
  // The agent forgets a process once it has told its end, and when it restarts.
  const isSilent = /agent is not running|timeout|timed out|closed connection|PID \S+ does not exist|parameter 'pid'/i;
  return isSilent.test(reason) ? new NoAnswer(silent, { cause: error }) : error;
}

/** `path` is the VM's, in the API. */
export function agentChannel(pve: Pve, path: string, label: string): Channel {
  const ask = <T>(call: Promise<T>): Promise<T> =>
    call.catch((error: unknown) => {
      throw explain(error, label);
    });

  return {
    partBytes: async () => (atLeast((await pve.version()).version, "8.4") ? PART_BYTES : OLD_PART_BYTES),

    async send(command, script) {
      const started = await ask(
        pve.post<{ pid?: number } | null>(`${path}/agent/exec`, { command, "input-data": script }),
      );
      if (started?.pid === undefined)
        throw new NoAnswer("PVE named no process. Check that no proxy rewrites its replies.");
      const { pid } = started;
      const ended = async (): Promise<ExecStatus | undefined> => {
        const status = await ask(pve.get<ExecStatus | null>(`${path}/agent/exec-status`, { pid }));
        return status?.exited ? status : undefined;
      };
      const status = await pve.poll(ended, {
        what: `the agent of ${label}`,
        timeoutMs: SCRIPT_TIMEOUT_MS,
        quiet: true,
      });
      return { stdout: String(bytesOf(status["out-data"])), stderr: String(bytesOf(status["err-data"])) };
    },

    async put(file, content) {
      const params = { file, content: content.toString("base64"), encode: false };
      await ask(pve.post(`${path}/agent/file-write`, params, { repeatable: true }));
    },

    async get(file) {
      try {
        const reply = await ask(
          pve.get<{ content?: unknown; truncated?: unknown }>(`${path}/agent/file-read`, { file }),
        );
        return reply.truncated ? "large" : bytesOf(reply.content);
      } catch (error) {
        if (error instanceof ApiError && /No such file|cannot find the (file|path)/.test(error.reason)) return "absent";
        throw error;
      }
    },
  };
}
