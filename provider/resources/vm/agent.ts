import { type Config, isTree } from "../../fields";
import { ApiError, type Pve, UnknownOutcomeError } from "../../pve";
import { type Guest, type ReportedInterface, currentOf, pollRunning } from "../guest";
import { forbiddenByAgent } from "../inside/shell";
import type { VmFields } from "./fields";
import { hasAgent } from "./platform";

/** Undefined while the agent does not answer, which PVE reports as a 500 in several wordings. */
async function ifAnswered<T>(call: Promise<T>, hear?: (reason: string) => void): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    const isSilent =
      error instanceof ApiError && error.status === 500 && /agent|not running|qmp|qga|timeout/i.test(error.reason);
    if (isSilent) hear?.(error.reason);
    if (isSilent || error instanceof UnknownOutcomeError) return undefined;
    throw error;
  }
}

const textIn = (entry: unknown, key: string): string | undefined =>
  isTree(entry) && typeof entry[key] === "string" ? entry[key] : undefined;
const listIn = (entry: unknown, key: string): unknown[] =>
  isTree(entry) && Array.isArray(entry[key]) ? entry[key] : [];

/** The guest writes this reply, so nothing in it is taken on trust. */
export async function interfaces(pve: Pve, path: string, config: Config): Promise<ReportedInterface[] | undefined> {
  if (!hasAgent(currentOf(config))) return undefined;
  const reply = await ifAnswered(pve.get(`${path}/agent/network-get-interfaces`));
  if (!isTree(reply) || !Array.isArray(reply.result)) return undefined;
  return listIn(reply, "result").map((entry) => ({
    name: textIn(entry, "name") ?? "",
    mac: textIn(entry, "hardware-address"),
    addresses: listIn(entry, "ip-addresses").flatMap((address) => textIn(address, "ip-address") ?? []),
  }));
}

interface ExecStatus {
  exited?: number | boolean;
  exitcode?: number;
  "out-data"?: string;
  "err-data"?: string;
}

/** cloud-init exits with 2 when it finished with warnings. */
const CLOUD_INIT_DONE = [0, 2];
const AGENT_HINT = "Check that it boots and has qemu-guest-agent installed, or raise waitFor.timeout.";

export async function awaitReady(guest: Guest<VmFields>, remainingMs: () => number): Promise<void> {
  const { pve, path, label } = guest;
  const { agent, cloudInit, command } = guest.inputs.waitFor ?? {};
  if (agent) {
    const answers = () => ifAnswered(pve.post(`${path}/agent/ping`, {}, { repeatable: true }).then(() => true));
    await pollRunning(guest, answers, {
      what: `the agent of ${label}`,
      timeoutMs: remainingMs(),
      hint: () => AGENT_HINT,
    });
  }
  if (cloudInit) {
    const status = await runUntil(
      guest,
      ["cloud-init", "status", "--wait", "--long"],
      () => true,
      `cloud-init in ${label}`,
      remainingMs(),
    );
    if (!CLOUD_INIT_DONE.includes(status.exitcode ?? 1)) {
      throw new Error(`cloud-init failed in ${label}. See /var/log/cloud-init.log there.\n${outputOf(status)}`);
    }
  }
  if (command)
    await runUntil(
      guest,
      command,
      ({ exitcode }) => exitcode === 0,
      `waitFor.command to succeed in ${label}`,
      remainingMs(),
    );
}

const outputOf = (status: ExecStatus): string =>
  `${status["out-data"] ?? ""}${status["err-data"] ?? ""}`.trim().slice(-1000);

/** Runs a program until its result will do. A reboot of the guest loses the process, which is then started again. */
function runUntil(
  guest: Guest<VmFields>,
  command: string[],
  accepts: (status: ExecStatus) => boolean,
  what: string,
  timeoutMs: number,
): Promise<ExecStatus> {
  const { pve, path, label } = guest;
  let pid: number | undefined;
  let hint = `The agent has not run it. ${AGENT_HINT}`;
  // Neither ends the wait, as the first boot may yet install the program or allow it.
  const hear = (reason: string): void => {
    const isMissing = reason.includes("Failed to execute child process");
    hint =
      forbiddenByAgent(reason, label) ??
      (isMissing ? `It has no ${command[0]}. Install that, or change waitFor.` : hint);
  };
  const probe = async (): Promise<ExecStatus | undefined> => {
    pid ??= (await ifAnswered(pve.post<{ pid: number }>(`${path}/agent/exec`, { command }), hear))?.pid;
    if (pid === undefined) return undefined;
    const status = await ifAnswered(pve.get<ExecStatus>(`${path}/agent/exec-status`, { pid }));
    hint = status?.exited
      ? `It last exited with ${status.exitcode}. ${outputOf(status)}`
      : "It is still running. Raise waitFor.timeout.";
    if (!status || status.exited) pid = undefined;
    return status?.exited && accepts(status) ? status : undefined;
  };
  return pollRunning(guest, probe, { what, timeoutMs, hint: () => hint });
}
