import type { Context, Difference, Inspection, ResourceKind } from "../../lifecycle";
import { createGuest } from "./create";
import { destroyGuest } from "./destroy";
import { BARE_VMID, type GuestFields, NODE } from "./fields";
import { forgetLeftover } from "./leftovers";
import { BASELINE } from "./memo";
import { originOf } from "./origin";
import { predecessorOf } from "./predecessor";
import { readGuest } from "./read";
import { reconcile } from "./reconcile";
import { reviewGuest } from "./review";
import { GuestSession } from "./session";
import { forgetSources, listGuests } from "./sources";
import { tagOverlay } from "./tags";
import type { GuestType } from "./type";
import { awaitsSomething, reportAddresses } from "./wait";

/** The resource for one type of guest. */
export function guestResource<F extends GuestFields>(specific: GuestType<F>): ResourceKind {
  const type = specific as unknown as GuestType;
  const { token, description, example, fields } = type;
  const kind: ResourceKind<GuestFields> = {
    token,
    description,
    example,
    fields,
    importId: "100",
    predecessor: predecessorOf(type),
    validate(inspection) {
      validateGuest(inspection);
      type.validate?.(inspection);
    },
    overlays: (settings, inputs, oldInputs) => ({
      tags: tagOverlay(settings, inputs.spreadGroup, oldInputs.spreadGroup),
    }),
    async differences(inspection, ledger, oldInputs) {
      // Nobody has seen this guest finished, and it has never run: making it again is the one safe way on.
      if (ledger.owed.includes(BASELINE)) return [{ path: "vmId", replace: true }];
      const { node, allowedNodes } = inspection.inputs;
      const strayed: Difference[] =
        !node && allowedNodes?.includes(ledger.live[NODE] ?? "") === false ? [{ path: "allowedNodes" }] : [];
      return [...strayed, ...((await type.differences?.(inspection, ledger, oldInputs)) ?? [])];
    },
    collides: (inspection, { id, owed }) =>
      owed.includes(BASELINE) ||
      inspection.isUnknown("vmId") ||
      String(inspection.inputs.vmId) === id ||
      type.holdsUniqueThings(inspection),
    origin: (context, inspection, naming) => originOf(context, type, inspection, naming),
    review: (context, review) => reviewGuest(context, type, review),
    checkId: (context, id) => checkGuestId(context, type, id),
    create: (context, job) => createGuest(context, type, job),
    read: (context, ledger, inputs) => readGuest(context, type, ledger, inputs),
    report: (context, ledger, inputs) => reportAddresses(context, type, ledger, inputs),
    update: (context, job) => reconcile(new GuestSession(context, type, job)).finally(() => forgetSources(context.pve)),
    delete: (context, job) => destroyGuest(new GuestSession(context, type, job)),
    list: async ({ pve }) => (await listGuests(pve, type)).map(({ vmid, name }) => ({ id: String(vmid), name })),
  };
  return kind;
}

function validateGuest({ inputs, isStated, isUnknown, refuse }: Inspection<GuestFields>): void {
  const { clone, node, allowedNodes } = inputs;
  if (clone && isStated("restore")) refuse("restore", "cannot stand beside clone. Keep one of the two.");
  if (clone && isStated("clone.vmId") === isStated("clone.name")) refuse("clone", "needs either a vmId or a name.");
  for (const option of ["storage", "format"].filter((name) => clone?.linked && isStated(["clone", name]))) {
    refuse(
      ["clone", option],
      "is for full clones only: a linked clone stays with its template. Leave out one of the two.",
    );
  }
  if (node && allowedNodes && !allowedNodes.includes(node))
    refuse("node", `is "${node}", which allowedNodes does not list. Add it there, or omit node.`);
  if (awaitsSomething(inputs) && inputs.template && !isUnknown("template"))
    refuse("waitFor", "can never be met by a template. Leave it out.");
}

/** Only the bare VMID is an id. For the spellings of other providers, and for names, the error gives it. */
async function checkGuestId(context: Context, type: GuestType, id: string): Promise<void> {
  const { pve } = context;
  if (BARE_VMID.test(id)) {
    const entry = await pve.locate(Number(id));
    if (!entry || entry.type === type.api) return forgetLeftover(context);
    throw new Error(
      `${id} is no ${type.noun}. Import it as proxmox:index:${entry.type === "lxc" ? "Container" : "VirtualMachine"}.`,
    );
  }
  const digits = /(?:^|[/:])0*(\d{3,9})\s*$/.exec(id)?.[1];
  const meant = digits
    ? [digits]
    : (await listGuests(pve, type)).filter(({ name }) => name === id).map(({ vmid }) => String(vmid));
  const remedy = meant.length > 0 ? `Use the id ${meant.join(" or ")}.` : '"pulumi-proxmox discover" lists them.';
  throw new Error(
    `"${id}" is not an id: a ${type.noun} is imported by its bare VMID, which stays the same on every node. ${remedy}`,
  );
}
