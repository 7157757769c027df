import { flag, propertyString } from "../../../fields";
import type { Context, Review } from "../../../lifecycle";
import { hasSshLogin } from "../../../ssh";
import { contentProblem } from "../../inside/content";
import { reachProblem } from "../../inside/target";
import { type GuestFields, bakes, isTemplate } from "../fields";
import type { GuestModel } from "../model";
import { stateIn } from "../state";
import { owesProvision } from "../steps/provision";

/** Finds what would keep the provider from working inside the guest. */
export async function checkInside(context: Context, { api }: GuestModel, review: Review<GuestFields>): Promise<void> {
  const { inputs, plan, before, ledger, complete, isUnknown, refuse } = review;
  if (isTemplate(before)) return;
  const seals = isTemplate(plan.target) && bakes(inputs) && inputs.seal !== false && !inputs.waitFor?.poweredOff;
  const hooks = (["beforeStop", "afterStart"] as const).filter((name) => inputs[name] && !isUnknown([name, "vmId"]));
  const [user] = [
    ...(owesProvision(inputs, stateIn(ledger)) ? ["provision"] : []),
    ...hooks.filter((name) => inputs[name]?.vmId === undefined),
    ...(seals ? ["seal"] : []),
  ];
  const otherwise = user === "seal" ? " Or set seal: false." : "";
  const hasAgent = flag.decode(propertyString({ defaultKey: "enabled" }).parse(plan.target.agent ?? "").enabled ?? "0");
  if (user && api === "lxc" && !hasSshLogin(context.settings.ssh))
    refuse(
      user,
      `reaches a container over SSH. Set ssh.agent, ssh.privateKey or ssh.password on the provider.${otherwise}`,
    );
  if (user && api === "qemu" && complete && !hasAgent && !isUnknown("agent"))
    refuse(user, `reaches a VM through its agent. Declare agent: { enabled: true }.${otherwise}`);
  if (seals && plan.target.ostype?.startsWith("w"))
    refuse("seal", "cannot seal Windows. Let the last step of provision run sysprep, and set seal: false.");

  for (const name of hooks) {
    const problem = await reachProblem(context, inputs[name]?.vmId);
    if (problem) refuse([name, "vmId"], problem);
  }
  for (const [index, step] of (inputs.provision ?? []).entries()) {
    const problem = await contentProblem(step ?? {});
    if (problem) refuse(["provision", index, step.source ? "source" : "text"], problem);
  }
}
