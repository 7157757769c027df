import type { Config } from "../../../fields";
import type { Context, Inspection } from "../../../lifecycle";
import { ApiError, type Pve, url } from "../../../pve";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { type GuestFields, NODE, VMID, isTemplate } from "../fields";
import type { GuestModel } from "../model";

const KEEP_BOTH = "add the new template as a resource of its own.";

/** The guests whose disks depend on a template's. Where they do, the base is part of a volume's id; on LVM-thin they do not. */
async function linkedClonesOf(pve: Pve, model: GuestModel, template: Config): Promise<string[]> {
  const bases = model.volumes(template).filter((volume) => ownerOf(volume) === template[VMID]);
  const lists = storagesOf(bases).map((storage) =>
    pve
      .getShared<{ volid: string }[]>(url`/nodes/${template[NODE] ?? ""}/storage/${storage}/content`)
      .catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        return [];
      }),
  );
  const linked = (await Promise.all(lists))
    .flat()
    .filter(({ volid }) => bases.some((base) => volid.startsWith(`${base}/`)));
  return [...new Set(linked.flatMap(({ volid }) => ownerOf(volid) ?? []))].sort();
}

/*
 * PVE refuses to delete such a template. The engine shows the clones of the program only after their template, so the
 * template answers for the others, and each clone that is kept for itself.
 */

export async function checkLinkedClones(
  { pve, run, urn }: Context,
  model: GuestModel,
  { refuse, warn }: Pick<Inspection<GuestFields>, "refuse" | "warn">,
): Promise<void> {
  const old = run.replacedBy(urn);
  const clones = old && isTemplate(old.ledger.live) ? await linkedClonesOf(pve, model, old.ledger.live) : [];
  const unseen = clones.filter((id) => !run.hasSeen(model.token, id));
  if (!old || unseen.length === 0) return;
  const problem = `This replaces template ${old.ledger.id}, which PVE cannot delete while it has linked clones (${unseen.join(", ")}).`;
  if (old.goesFirst) refuse([], `${problem} Delete them first, or ${KEEP_BOTH}`);
  else warn([], `${problem} This run must replace or delete them too.`);
}

/** Why a guest cannot stay as it is, if it is a linked clone of a template that the run replaces. Sends no request. */
export function whyCannotStay(run: Context["run"], model: GuestModel, live: Config): string | undefined {
  const bases = model.volumes(live).flatMap((volume) => /[:/]base(?:vol)?-(\d+)-[^/]+\//.exec(volume)?.[1] ?? []);
  const doomed = bases.find((id) => run.isReplacing(model.token, id));
  return (
    doomed &&
    `It is a linked clone of template ${doomed}, which this run replaces, and PVE cannot delete a template that has one. Rebuild this ${model.noun} too, or ${KEEP_BOTH}`
  );
}
