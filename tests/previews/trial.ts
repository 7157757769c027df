import { check } from "../../provider/lifecycle/check";
import { Findings } from "../../provider/lifecycle/findings";
import { Verdict } from "../../provider/lifecycle/review";
import { catalogue } from "../../provider/catalogue";
import type { TestSimulator } from "../support/simulator";
import { declare, Stack } from "../support/stack";
import type { Case } from "./cases";

export interface Trial {
  /** What the preview refused with, if it did. */
  refusal?: string;
  /** Its warnings that foretell a failure. */
  alarms: string[];
  /** Why the apply failed or did not settle, if it did. */
  failure?: string;
}

const ALARM = /will fail|cannot run|refuse|is taken|already exists|does not exist/;
const messageOf = (error: Error) => error.message;

/** An apply repeats the preview's review. Without its refusals, the outcome is PVE's own word on the change. */
async function withoutRefusals<T>(work: () => Promise<T>) {
  Verdict.prototype.inspect = function (...args) {
    return { ...Findings.prototype.inspect.apply(this, args), refuse: () => undefined };
  };
  return work().finally(() => delete Verdict.prototype.inspect);
}

/** A step that PVE refuses, such as replication without ZFS, is left out. */
async function liveThrough({ api, cluster }: TestSimulator, { type, before, history }: Case, vmId: number) {
  const [kind, sid] = type === "Container" ? ["lxc", `ct:${vmId}`] : ["qemu", `vm:${vmId}`];
  const attempt = (path: string, params: object) => api.post(path, params).catch(() => undefined);
  if (history.includes("snapshot"))
    await attempt(`/nodes/${before.node}/${kind}/${vmId}/snapshot`, { snapname: "before" });
  if (history.includes("replicated"))
    await attempt("/cluster/replication", {
      id: `${vmId}-0`,
      type: "local",
      target: before.node === "pve1" ? "pve2" : "pve1",
    });
  if (!history.includes("ha") && !history.includes("pinned")) return;
  await api.post("/cluster/ha/resources", { sid, state: before.started ? "started" : "stopped" });
  await cluster.sleep(30_000);
  if (history.includes("pinned"))
    await api.post("/cluster/ha/rules", {
      rule: `pin-${vmId}`,
      type: "node-affinity",
      resources: sid,
      nodes: before.node,
      strict: 1,
    });
}

/** Undefined for a case that says nothing: its first guest cannot be made, or its inputs are wrong on any cluster. */
export async function tryCase(sim: TestSimulator, given: Case): Promise<Trial | undefined> {
  const { type, before, after } = JSON.parse(JSON.stringify(given)) as Case;
  const kind = catalogue.resources.find(({ token }) => token === `index:${type}`);
  if (check(kind, { urn: "", olds: {}, news: after }, "guest").findings.refusals.length > 0) return undefined;
  const stack = new Stack(sim);
  if (before) {
    if (await stack.apply({ guest: declare(type, before) }).then(() => false, messageOf)) return undefined;
    await liveThrough(sim, given, stack.outputs("guest").vmId);
  }

  const program = { guest: declare(type, after) };
  const { warnings, refusal } = await stack.preview(program).then(
    (run) => ({ warnings: run.warnings, refusal: undefined }),
    (error) => ({ warnings: [], refusal: messageOf(error) }),
  );
  const apply = async () => {
    await stack.apply(program);
    const { steps } = await stack.preview(program);
    if (steps.guest) throw new Error(`The second preview still has ${steps.guest.paths}`);
  };
  const failure = await (refusal ? withoutRefusals(apply) : apply()).then(() => undefined, messageOf);
  return { refusal, alarms: warnings.filter((warning) => ALARM.test(warning)), failure };
}
