import { splitTokenId } from "../access/store";
import {
  anyUser,
  badParams,
  type Call,
  type Caller,
  flag,
  int,
  list,
  oneOf,
  route,
  splitList,
  type Task,
  text,
} from "../core";

const owns = (caller: Caller, { identity }: Task): boolean =>
  [identity.user, splitTokenId(identity.user).userid].includes(caller.id);

function findTask({ cluster, caller, node, params }: Call, privilege: string): Task {
  const upid = String(params.upid);
  if (!/^UPID:[^:]+(:[0-9A-F]{8,9}){3}:[^:\s]+:[^:\s]*:[^:\s]+:$/i.test(upid))
    throw badParams({ upid: "unable to parse worker upid" });
  const task = cluster.tasks.find(upid);
  if (task?.identity.node !== node) throw badParams({ upid: "no such task" });
  if (!owns(caller, task)) caller.require(`/nodes/${node}`, privilege);
  return task;
}

function describe({ upid, pid, pstart, starttime, identity }: Task): object {
  const { userid, tokenid } = splitTokenId(identity.user);
  return { ...identity, id: String(identity.id), user: userid, tokenid, upid, pid, pstart, starttime };
}

const outcome = ({ exitstatus = "" }: Task): string =>
  exitstatus === "OK" ? "ok" : exitstatus.startsWith("WARNINGS") ? "warning" : "error";
const visibleTo = (caller: Caller) => (task: Task) =>
  owns(caller, task) || caller.has(`/nodes/${task.identity.node}`, "Sys.Audit");

const page = { start: int(0), limit: int(0) };
const filters = {
  ...page,
  source: oneOf("archive active all"),
  vmid: int(100, 999_999_999),
  typefilter: text(),
  userfilter: text(),
  statusfilter: list(),
  errors: flag(),
  since: int(),
  until: int(),
};

export const taskRoutes = [
  route("GET /nodes/{node}/tasks", { params: filters, allow: anyUser }, ({ cluster, caller, node, params, attach }) => {
    const {
      start = 0,
      limit = 50,
      source = "archive",
      vmid,
      typefilter,
      userfilter = "",
      since = 0,
      until = Infinity,
    } = params;
    const outcomes = params.errors ? ["error", "warning"] : splitList(params.statusfilter);
    const tasks = cluster.tasks
      .all()
      .reverse()
      .filter(({ identity }) => identity.node === node && identity.user.includes(userfilter))
      .filter(
        ({ identity }) =>
          (!vmid || String(identity.id) === String(vmid)) && (!typefilter || identity.type === typefilter),
      )
      .filter(({ exitstatus }) => source === "all" || (source === "active") === (exitstatus === undefined))
      .filter(
        (task) =>
          task.starttime >= since &&
          task.starttime <= until &&
          (outcomes.length === 0 || outcomes.includes(outcome(task))),
      )
      .filter(visibleTo(caller));
    attach({ total: tasks.length });
    return tasks.slice(start, start + limit).map((task) => ({
      ...describe(task),
      ...(task.exitstatus === undefined
        ? { status: "RUNNING", saved: "0" }
        : { status: task.exitstatus, endtime: task.endtime }),
    }));
  }),

  route("GET /cluster/tasks", { allow: anyUser }, ({ cluster, caller }) =>
    cluster.tasks
      .all()
      .filter(visibleTo(caller))
      .map((task) => ({ ...describe(task), status: task.exitstatus, endtime: task.endtime })),
  ),

  route("GET /nodes/{node}/tasks/{upid}/status", { allow: anyUser, daemon: true }, (call) => {
    const task = findTask(call, "Sys.Audit");
    return {
      ...describe(task),
      status: task.exitstatus === undefined ? "running" : "stopped",
      exitstatus: task.exitstatus,
    };
  }),

  route("GET /nodes/{node}/tasks/{upid}/log", { params: page, allow: anyUser, daemon: true }, (call) => {
    const { upid, start = 0, limit = 50 } = call.params;
    const isHere = call.cluster.tasks.find(upid)?.identity.node === call.node;
    const lines = isHere ? findTask(call, "Sys.Audit").lines : ["unable to open file - No such file or directory"];
    const rows = (lines.length > 0 ? lines : ["no content"]).map((line, index) => ({ n: index + 1, t: line }));
    call.attach({ total: rows.length });
    return rows.slice(start, limit === 0 ? undefined : start + limit);
  }),

  route("DELETE /nodes/{node}/tasks/{upid}", { allow: anyUser }, (call) => findTask(call, "Sys.Modify").stop()),
];
