import type { Context, Review } from "../../../lifecycle";
import { type Pve, url } from "../../../pve";
import { askNodes } from "../../shared/nodes";
import { plansBridge } from "../../shared/planned";
import type { GuestFields } from "../fields";
import type { GuestModel } from "../model";
import type { Goal } from "../step";
import { choices } from "./choices";
import { willRun } from "./place";

interface Bridge {
  iface: string;
  type: string;
  mtu?: number | string;
}

const partOf = (raw: string | undefined, name: string): string | undefined =>
  raw
    ?.split(",")
    .find((part) => part.startsWith(`${name}=`))
    ?.slice(name.length + 1);

/** PVE accepts any bridge until a VM runs, or a container is changed. It hides the bridges that the login may not use, and refuses those at once. */
export async function checkBridges(
  context: Context,
  model: GuestModel,
  review: Review<GuestFields>,
  goal: Goal,
  nodes: readonly string[],
): Promise<void> {
  const { plan, refuse, warn } = review;
  const runs = willRun(review, goal);
  const cards = plan.changes.flatMap(({ key, before, after }) => {
    const [name, mtu] = [partOf(after, "bridge"), partOf(after, "mtu")];
    const isNew = name !== partOf(before, "bridge");
    const isAsked = /^net\d+$/.test(key) && name !== undefined && !plansBridge(context, name, nodes);
    return isAsked && (isNew || mtu !== partOf(before, "mtu"))
      ? [{ key, name, isNew, mtu, isVirtio: after?.includes("virtio") }]
      : [];
  });
  if (cards.length === 0) return;
  const read = (asking: Pve, node: string) =>
    asking.getStable<Bridge[]>(url`/nodes/${node}/network`, { type: "any_bridge" });
  const lists = await askNodes(context.pve, read, nodes).catch(() => undefined);
  if (!lists?.size) return;
  const bridges = [...lists.values()].flat();
  const names = [...new Set(bridges.map(({ iface }) => iface))].sort();
  for (const { key, name, isNew, mtu, isVirtio } of cards) {
    const found = bridges.filter(({ iface }) => iface === name);
    if (isNew && found.length === 0) {
      const problem = `is "${name}", which this login does not see on ${nodes.join(", ")}; the guest needs it to run.`;
      (runs || model.api === "lxc" ? refuse : warn)(["networks", key, "bridge"], `${problem} ${choices(name, names)}`);
    }
    // A vnet's MTU is its zone's, which this list does not show.
    const limit = Math.max(...found.map((bridge) => (bridge.type === "vnet" ? Infinity : Number(bridge.mtu ?? 1500))));
    if (runs && isVirtio && found.length > 0 && Number(mtu) > limit)
      refuse(
        ["networks", key, "mtu"],
        `is ${mtu}, but ${name} has ${limit}. Raise the bridge's MTU first, or lower this one.`,
      );
  }
}
