import { formatPath } from "../../fields";
import type { Context, Difference, Inspection, ResourceKind } from "../../lifecycle";
import { whyCannotStay } from "./checks/linked-clones";
import { converge } from "./converge";
import { createGuest, discardGuest, mayReplace } from "./create";
import { filesOf } from "./create/interrupted";
import { forgetInterrupted } from "./create/notes";
import { originOf } from "./create/origin";
import { forgetSources } from "./create/source";
import { destroyGuest } from "./destroy";
import { BARE_VMID, type GuestFields, NODE, isRunning } from "./fields";
import { Guest } from "./guest";
import { isHeldBy } from "./identity";
import { listGuests } from "./listing";
import { filters, matching } from "./lookups";
import type { GuestModel } from "./model";
import { misplacement } from "./moves/misplaced";
import { predecessorOf } from "./predecessor";
import { validateProvision } from "./provision-fields";
import { readAddresses, readGuest, followRecovery } from "./read";
import { createInTurn } from "./reboot-group";
import { collides, reviewReplacement } from "./replacement";
import { reviewGuest } from "./review";
import { SOURCE_PATH, sourceDifferences } from "./sources";
import { stateIn } from "./state";
import type { Subject } from "./step";
import { owesProvision } from "./steps/provision";
import { tagOverlay } from "./tags";
import { attachedAsDeclared } from "./volume-names";
import { asSource, awaitedSources, declaredVolumes } from "./volume-users";

/** The resource for one type of guest. */
export function guestResource<F extends GuestFields>(specific: GuestModel<F>): ResourceKind {
  const model = specific as unknown as GuestModel;
  const { token, description, example, fields } = model;
  const kind: ResourceKind<GuestFields> = {
    token,
    description,
    example,
    fields,
    importId: "100",
    predecessor: predecessorOf(model),
    validate(inspection) {
      validateGuest(inspection);
      validateProvision(inspection);
      model.validate?.(inspection);
    },
    explainsSource: (path) => SOURCE_PATH.test(formatPath(path)),
    overlays: (settings, inputs, oldInputs, ledger) => ({
      ...model.overlays?.(settings, inputs, oldInputs, ledger),
      tags: tagOverlay(settings, inputs.spreadGroup, oldInputs.spreadGroup),
    }),
    async differences(inspection, ledger, oldInputs, { context, plan, refreshing }) {
      // Nobody has seen this guest finished, and it has never run: making it again is the one safe way on.
      if (stateIn(ledger).owed.includes("baseline")) return [{ path: "vmId", replace: true }];
      const { inputs, isUnknown } = inspection;
      const subject = {
        model,
        inputs,
        oldInputs,
        live: ledger.live,
        baseline: ledger.baseline,
        added: ledger.added,
        plan,
        state: stateIn(ledger),
        unknown: [],
        isUnknown,
      };
      const misplaced = await misplacement(context, model, subject, refreshing);
      // Without a Check, a replacement would be taken for a reason to delete this guest before its source is made again.
      const unbuilt = refreshing ? [] : buildDifferences(subject);
      return [...misplaced, ...unbuilt, ...((await model.differences?.(inspection, ledger, oldInputs)) ?? [])];
    },
    fulfilled: (inputs, ledger) => attachedAsDeclared(model, inputs, ledger),
    uses: (inputs, _, live) => [
      ...declaredVolumes(model, inputs),
      ...awaitedSources(model, inputs, live).map(asSource),
    ],
    isSameObject: isHeldBy,
    reviewReplacement: (context, inspection, old) => reviewReplacement(context, model, inspection, old),
    mayReplace: (context, job) => mayReplace(context, model, job),
    discard: (context, job) => discardGuest(context, model, job),
    whyCannotStay: (run, { live }) => whyCannotStay(run, model, live),
    idIn: ({ vmId }) => (typeof vmId === "number" ? String(vmId) : ""),
    collides: (inspection, ledger) => collides(model, inspection, ledger),
    origin: (context, inspection, naming) => originOf(context, model, inspection, naming),
    review: (context, review) => reviewGuest(context, model, review),
    offlineNode: async ({ pve }, config) => (await pve.offlineNodes()).find((node) => node === config[NODE]),
    followRecovery,
    checkId: (context, id) => checkGuestId(context, model, id),
    create: (context, job) => createInTurn(new Guest(context, model, job), () => createGuest(context, model, job)),
    async read(context, ledger, inputs, next = {}) {
      const config = await readGuest(context, model, ledger, [inputs, next]);
      for (const file of config ? [] : filesOf(model, ledger.live))
        context.pve.warn(
          `${model.noun} ${ledger.id} is gone, but its cloud-init data is not. Delete that with "pvesm free ${file}".`,
        );
      return config;
    },
    report: (context, ledger, inputs) => readAddresses(context, model, ledger, inputs),
    update: (context, job) => converge(new Guest(context, model, job), job).finally(() => forgetSources(context.pve)),
    delete: (context, job) => destroyGuest(new Guest(context, model, job)),
    listFilters: filters,
    list: async (context, wanted = {}) =>
      (await matching(context, model.api, wanted)).map(({ vmid, name }) => ({ id: String(vmid), name })),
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
  if (inputs.waitFor?.poweredOff && !inputs.template && !isUnknown("template"))
    refuse("waitFor.poweredOff", "is for a template's bake. Declare template: true, or leave it out.");
}

/** What the guest still lacks of its source and of `provision`. */
function buildDifferences(subject: Subject): Difference[] {
  const { inputs, live, state } = subject;
  const unprovisioned = isRunning(live) && owesProvision(inputs, state) ? [{ path: "provision" }] : [];
  return [...unprovisioned, ...sourceDifferences(subject)];
}

/** Only the bare VMID is an id. For the spellings of other providers, and for names, the error gives it. */
async function checkGuestId(context: Context, model: GuestModel, id: string): Promise<void> {
  const { pve } = context;
  if (BARE_VMID.test(id)) {
    const entry = await pve.locate(Number(id));
    if (!entry || entry.type === model.api) return forgetInterrupted(context);
    throw new Error(
      `${id} is no ${model.noun}. Import it as proxmox:index:${entry.type === "lxc" ? "Container" : "VirtualMachine"}.`,
    );
  }
  const digits = /(?:^|[/:])0*(\d{3,9})\s*$/.exec(id)?.[1];
  const meant = digits
    ? [digits]
    : (await listGuests(pve, model.api, { name: id })).guests
        .filter(({ name }) => name === id)
        .map(({ vmid }) => String(vmid));
  const remedy = meant.length > 0 ? `Use the id ${meant.join(" or ")}.` : '"pulumi-proxmox discover" lists them.';
  throw new Error(
    `"${id}" is not an id: a ${model.noun} is imported by its bare VMID, which stays the same on every node. ${remedy}`,
  );
}
