import { forgetSources } from "../create/source";
import { isTemplate } from "../fields";
import type { Guest } from "../guest";
import type { Step } from "../step";

export const makeTemplate: Step = ({ plan, live }) =>
  isTemplate(plan.target) && !isTemplate(live) ? [{ run: convert }] : [];

async function convert(guest: Guest): Promise<void> {
  const { pve, label } = guest;
  const { upid } = await pve.task("POST", `${guest.path}/template`, {}, { label: `making ${label} a template` });
  // For a container PVE starts a task, and does not name it.
  if (upid === undefined) await pve.waitForIdle(guest.node, { vmid: guest.vmid });
  forgetSources(pve);
  await guest.reread();
  if (!isTemplate(guest.live)) throw new Error(`PVE did not make ${label} a template. See its task log.`);
}
