/** What a VM asks of its node and of the cluster. PVE finds most of it only at the start, after the VM is made or shut down. */
import { type Path, suggest } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import { ApiError, url } from "../../pve";
import { type Goal, checkPresent, currentOf, possibleNodes, reportAtStart, startsAnew, willRun } from "../guest";
import { CLOUD_INIT_DRIVE } from "./cloud-init-drive";
import type { VmFields } from "./fields";
import { dataFields } from "./nocloud";

type VmReview = Review<VmFields>;

/** Every supported PVE has these, which spares most previews a request. */
const COMMON_CPU_TYPES = /^(host|max|kvm64|qemu64|x86-64-v(2|2-AES|3|4))$/;
const MAPPED = { hostpci: "pci", usb: "usb", virtiofs: "dir" } as const;

/** A list that this login or this PVE does not give proves nothing. */
const unlessRefused = (error: unknown): undefined => {
  if (!(error instanceof ApiError)) throw error;
  return undefined;
};

export async function reviewNode(context: Context, review: VmReview, goal: Goal): Promise<void> {
  if (!context.preview) return;
  await reviewCpuType(context, review, goal);
  await reviewSnippets(context, review, goal);
  if (!startsAnew(review, goal) || !review.complete) return;
  await reviewCores(context, review, goal);
  await reviewMappings(context, review, goal);
}

async function reviewCpuType({ pve, planned }: Context, review: VmReview, goal: Goal): Promise<void> {
  const { inputs, plan, refuse } = review;
  const type = inputs.cpu?.type;
  if (type === undefined || COMMON_CPU_TYPES.test(type) || plan.target.arch === "aarch64") return;
  if (!plan.changes.some(({ key }) => key === "cpu")) return;
  if (planned("cluster:CpuModel").some(({ cpuType, name }) => (cpuType ?? `custom-${String(name)}`) === type)) return;
  const [first] = await possibleNodes(pve, review, goal);
  const path = first && url`/nodes/${first.node}/capabilities/qemu/cpu`;
  const names = (path ? await pve.getShared<{ name: string }[]>(path).catch(unlessRefused) : undefined)?.map(
    ({ name }) => name,
  );
  if (!names || names.includes(type)) return;
  // PVE 8 hides the custom models from a login that may use them all the same.
  if (
    type.startsWith("custom-") &&
    !pve.principal.startsWith("root@pam") &&
    !names.some((name) => name.startsWith("custom-"))
  )
    return;
  const meant = suggest(type, names);
  const remedy = meant
    ? `Did you mean "${meant}"?`
    : 'Use one such as "host" or "x86-64-v3", or declare a cluster.CpuModel.';
  refuse("cpu.type", `is "${type}", which is no CPU type that ${first?.node} offers this login. ${remedy}`);
}

/** PVE reads them only when it writes its cloud-init drive, which inline data takes the place of. */
async function reviewSnippets(context: Context, review: VmReview, goal: Goal): Promise<void> {
  const { inputs, plan, before, creating, isStated } = review;
  if (dataFields.some((name) => isStated(["cloudInit", name]))) return;
  const getsDrive = !creating && before[CLOUD_INIT_DRIVE] === undefined;
  const isEdited = plan.changes.some(({ key }) => key === "cicustom");
  if (!startsAnew(review, goal) && !(isEdited && (willRun(review, goal) || getsDrive))) return;
  // A running VM gets its first drive only when it restarts.
  const refuse = getsDrive && goal.ranBefore && goal.runsAfter ? reportAtStart(review, goal) : review.refuse;
  for (const [name, volume] of Object.entries(inputs.cloudInit?.snippets ?? {}))
    if (typeof volume === "string")
      await checkPresent(context, { ...review, refuse }, goal, ["cloudInit", "snippets", name], volume);
}

async function reviewCores({ pve }: Context, review: VmReview, goal: Goal): Promise<void> {
  // A VM that moves without a restart keeps the CPUs that it runs with.
  const keeps = !review.creating && goal.ranBefore && !goal.restarts;
  const config = keeps ? currentOf(review.before) : review.plan.target;
  const cores = Number(config.cores ?? 1) * Number(config.sockets ?? 1);
  if (cores === 1 || review.isUnknown("cpu")) return;
  const nodes = await possibleNodes(pve, review, goal);
  if (nodes.length === 0 || nodes.some(({ maxcpu = Infinity }) => maxcpu >= cores)) return;
  const offered = nodes.map(({ node, maxcpu }) => `${node} has ${maxcpu}`).join(", ");
  review.refuse(
    "cpu.cores",
    `gives the VM ${cores} CPUs, but ${offered}, so it could not start. Lower cpu.cores or cpu.sockets.`,
  );
}

async function reviewMappings({ pve, planned }: Context, review: VmReview, goal: Goal): Promise<void> {
  for (const [key, raw] of Object.entries(review.plan.target)) {
    const prefix = /^(hostpci|usb|virtiofs)\d+$/.exec(key)?.[1] as keyof typeof MAPPED | undefined;
    const id = (prefix === "virtiofs" ? /^(?:dirid=)?([^,=]+)(?:,|$)/ : /(?:^|,)mapping=([^,]+)/).exec(raw)?.[1];
    if (!prefix || id === undefined || planned("cluster:").some(({ name }) => name === id)) continue;
    const path: Path = [prefix === "virtiofs" ? prefix : `${MAPPED[prefix]}Devices`, key, "mapping"];
    const all = await pve
      .getShared<{ id: string; map?: string[] }[]>(url`/cluster/mapping/${MAPPED[prefix]}`)
      .catch(unlessRefused);
    const mapping = all?.find((other) => other.id === id);
    // An inherited mapping needs no privilege, and may be hidden.
    if (!all || (!mapping && !review.isStated(path))) continue;
    const nodes = (await possibleNodes(pve, review, goal)).map(({ node }) => node);
    const serves = (node: string): boolean =>
      mapping?.map?.some((entry) => entry.split(",").includes(`node=${node}`)) ?? false;
    if (nodes.length === 0 || nodes.some(serves)) continue;
    const problem = mapping
      ? `has no device on ${nodes.join(" or ")}. Add one, or choose another node`
      : `is no mapping that this login may use. Use one of: ${all.map((other) => other.id).join(", ") || "none"}`;
    review.refuse(path, `is "${id}", which ${problem}.`);
  }
}
