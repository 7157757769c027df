import { type Call, errorText, failure, type Task } from "../core";
import { type Guest, labelOf } from "./guest";
import { managedService } from "./hooks";

export type HaRequest =
  { action: "start" } | { action: "stop"; timeoutSeconds: number } | { action: "migrate"; target: string };

function commandLine(sid: string, request: HaRequest): string {
  if (request.action === "start") return `set ${sid} --state started`;
  return request.action === "stop"
    ? `crm-command stop ${sid} ${request.timeoutSeconds}`
    : `migrate ${sid} ${request.target}`;
}

/** For a guest that HA manages, forks the task that merely queues the request. Otherwise undefined. */
export function handOverToHa(
  call: Pick<Call, "cluster" | "task">,
  guest: Guest | undefined,
  request: HaRequest,
): Task | undefined {
  const service = managedService(call.cluster, guest);
  if (!service || !guest) return undefined;
  const name = `${labelOf(guest.type)} ${guest.vmid}`;
  return call.task(`ha${request.action}`, guest.vmid, async (task) => {
    const what =
      request.action === "migrate"
        ? `migration for ${name} to node ${request.target}`
        : `${request.action} for ${name}`;
    task.log(`Requesting HA ${what}`);
    await task.spend("ha-request", 300);
    const sid = `${guest.type === "qemu" ? "vm" : "ct"}:${guest.vmid}`;
    try {
      if (request.action === "start") service.requestStart();
      else if (request.action === "stop") service.requestStop(request.timeoutSeconds);
      else service.requestMigrate(request.target);
    } catch (error) {
      task.log(errorText(error));
      throw failure(`command 'ha-manager ${commandLine(sid, request)}' failed: exit code 255`);
    }
  });
}
