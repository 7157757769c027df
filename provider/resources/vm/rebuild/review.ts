import type { Context, Review } from "../../../lifecycle";
import { NODE, type Subject, VMID, describeUses, findSource, rebuildCauses, runningSourceWarning } from "../../guest";
import { localVolumes } from "../../shared/storages";
import type { VmFields } from "../fields";
import { oldDisks, otherUses, scopeOf } from "./disks";
import { JOURNAL } from "./journal";
import { contestedSlots } from "./options";
import { contestedMessage } from "./prepare";

/** Holds a new source that exists already against the VM. */
export async function reviewRebuild(
  context: Context,
  review: Review<VmFields>,
  subject: Subject<VmFields>,
): Promise<void> {
  const { model, inputs, live, plan, isUnknown } = subject;
  const { pve, planned } = context;
  const { clone } = inputs;
  const causes = rebuildCauses(subject);
  if (!causes[0]) return;
  const scope = scopeOf(subject, causes);
  const old = oldDisks(subject, scope);
  const uses = await otherUses(
    context,
    live,
    old.flatMap(({ volume, isCertain }) => (isCertain ? [volume] : [])),
  );
  if (uses.length > 0)
    review.refuse(causes[0], `would rebuild the VM, and erase ${describeUses(uses)}. Detach it there first.`);
  if (!scope.clones || !clone || isUnknown("clone") || isUnknown("sourceRevision")) return;
  if (
    planned("index:VirtualMachine").some(({ vmId, name }) =>
      clone.vmId === undefined ? name === clone.name : vmId === clone.vmId,
    )
  )
    return;
  const source = await findSource(pve, { api: "qemu", noun: model.noun }, clone);
  // An update looks again before it clones, by when an outage may have passed.
  if ("message" in source) return context.preview ? review.refuse(source.path, source.message) : undefined;
  if (String(source.vmid) === live[VMID]) return review.refuse("clone", "names this VM itself. Name its new source.");
  if (source.running && !clone.snapshot) review.warn("clone", runningSourceWarning(model, source));

  const [local] =
    source.node === plan.target[NODE] ? [] : await localVolumes(pve, source.node, model.volumes(source.config));
  if (clone.linked && (!source.template || local)) {
    const cause = source.template ? `its ${local} is local to ${source.node}` : `VM ${source.vmid} is no template`;
    review.refuse("clone.linked", `is not possible, as ${cause}. Take a full clone.`);
  }
  const replaced = old.map(({ slot }) => slot);
  const contested = contestedSlots(plan.target, source.config, replaced).filter((slot) => slot in live);
  if (contested.length > 0 && live[JOURNAL] === undefined) review.refuse("clone", contestedMessage(contested));
}
