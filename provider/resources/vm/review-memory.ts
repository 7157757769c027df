import type { Review } from "../../lifecycle";
import { type Goal, hotplugFeatures, memoryOf, reportAtStart, startsAnew } from "../guest";
import type { VmFields } from "./fields";
import { flag, formatSize } from "../../fields";

const MIB = 2 ** 20;

/** The sizes, in MiB, that a VM with memory hot-plug can have: a fixed part, then 32 modules of each size in turn. */
function pluggableSizes(hasGigabytePages: boolean, sockets: number): number[] {
  const [fixed, smallest] = hasGigabytePages ? [1024 * sockets, 1024] : [1024, 512];
  const sizes = [fixed];
  for (let module = 0; module < 256; module++)
    sizes.push((sizes.at(-1) ?? 0) + smallest * 2 ** Math.floor(module / 32));
  return sizes;
}

/** PVE takes any size, rounds it to whole modules in a running VM, and then refuses to start with one that is not round. */
export function reviewMemoryHotplug(review: Review<VmFields>, goal: Goal): void {
  const {
    plan: { target, changes },
    isUnknown,
  } = review;
  const report = reportAtStart(review, goal);
  const touches =
    startsAnew(review, goal) || changes.some(({ key }) => /^(memory|hotplug|hugepages|sockets|numa)$/.test(key));
  if (!touches || !hotplugFeatures(target).includes("memory") || isUnknown("memory") || isUnknown("cpu")) return;
  if (!flag.decode(target.numa ?? "0"))
    report("hotplug", 'has "memory", with which PVE starts no VM that lacks NUMA. Declare cpu: { numa: true }.');
  const sizes = pluggableSizes(target.hugepages === "1024", Number(target.sockets ?? 1));
  const wanted = memoryOf(target) / MIB;
  if (sizes.includes(wanted)) return;
  const nearest = [sizes.findLast((size) => size < wanted), sizes.find((size) => size > wanted)];
  const choices = nearest.flatMap((size) => (size ? `"${formatSize(size * MIB)}"` : [])).join(" or ");
  report(
    "memory.size",
    `is ${formatSize(wanted * MIB)}, which PVE cannot make of whole modules while hotplug has "memory". Use ${choices}.`,
  );
}
