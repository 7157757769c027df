import { field, flag, identifier, multilineText, output, restricted, scope, text, neverZero } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, UnknownOutcomeError, url } from "../../pve";
import { configId, vmId } from "../common";
import { guestAsOwner, guestPath, objectionTo, snapshotsOf } from "../guest";
import { snapshotObstacle } from "./obstacle";

const snapshotName = restricted(
  configId,
  (name) => name.length <= 40 && !/^(current|pending|vzdump)$/i.test(name),
  'a name of 2 to 40 letters, digits, _ and -, other than "current"',
);

async function snapshotsOfGuest(pve: Pve, vmid: number): ReturnType<typeof snapshotsOf> {
  const guest = await pve.locate(vmid);
  return guest ? snapshotsOf(pve, guestPath(guest.type, guest.node, vmid)) : [];
}

/** Runs a call below the guest's snapshots, wherever the guest is. After a lost reply, its task ends before anyone looks. */
async function onGuest(pve: Pve, vmid: number, call: (path: string) => Promise<unknown>): Promise<void> {
  const guest = await pve.locate(vmid);
  if (!guest) throw new Error(`There is no guest ${vmid}. Check vmId.`);
  await pve.exclusive(`snapshots of ${vmid}`, () =>
    call(`${guestPath(guest.type, guest.node, vmid)}/snapshot`).catch(async (error: unknown) => {
      if (error instanceof UnknownOutcomeError) await pve.waitForIdle(guest.node, { vmid });
      throw error;
    }),
  );
}

export const snapshot = resource("index:Snapshot", {
  description: "A snapshot of a virtual machine or a container. Deleting it never rolls the guest back.",
  example: `new proxmox.Snapshot("before-upgrade", { vmId: 100, description: "Debian 12" });`,
  importId: "100/before-upgrade",
  owner: guestAsOwner,
  outlastsUpdates: true,
  fields: {
    vmId: scope("vmid", vmId, "The guest."),
    name: identifier("snapname", "The snapshot's name.", snapshotName),
    description: field("description", neverZero(multilineText), "Free text.", { unsetWith: "" }),
    includeMemory: field("vmstate", flag, "Also save the memory of a running VM.", {
      effect: "replace",
      absent: false,
    }),
    parent: output("parent", text, "The snapshot before it."),
    takenAt: output("takenAt", text, "When it was taken, in ISO 8601."),
  },
  api: (pve, context) => ({
    async read({ vmId, name }, { memo }) {
      const found = (await snapshotsOfGuest(pve, vmId)).find((entry) => entry.name === name);
      if (!found) return undefined;
      const takenAt = found.snaptime && new Date(found.snaptime * 1000).toISOString();
      // A stopped VM has no memory to save, and PVE then forgets that it was asked to.
      return { description: found.description, parent: found.parent, takenAt, vmstate: memo.vmstate ?? found.vmstate };
    },
    create({ vmId, name }, { set, memo, inputs }) {
      if (inputs.includeMemory) memo.vmstate = "1";
      return onGuest(pve, vmId, (path) =>
        pve.task("POST", path, { snapname: name, ...set }, { label: `taking the snapshot ${name}` }),
      );
    },
    update: ({ vmId, name }, { set }) =>
      onGuest(pve, vmId, (path) => pve.put(path + url`/${name}/config`, set, { repeatable: true })),
    delete: ({ vmId, name }) =>
      onGuest(pve, vmId, (path) =>
        pve.task("DELETE", path + url`/${name}`, {}, { label: `deleting the snapshot ${name}` }),
      ),
    async review({ creating, inputs, refuse }) {
      if (!creating) return;
      const obstacle = await objectionTo(context, inputs.vmId, snapshotObstacle);
      if (obstacle) refuse([], obstacle);
      if (inputs.includeMemory && (await objectionTo(context, inputs.vmId, ({ api }) => api === "lxc" || undefined)))
        refuse("includeMemory", "is for VMs, and this guest is a container. Leave it out.");
    },
    async list() {
      const lists = (await pve.guests()).map(async ({ vmid }) =>
        (await snapshotsOfGuest(pve, vmid)).map(({ name }) => ({ vmId: vmid, name })),
      );
      return (await Promise.all(lists)).flat();
    },
  }),
});
