import { MASK, type Tree, valueAt } from "../../fields";
import type { Predecessor } from "../../lifecycle";
import { BARE_VMID } from "./fields";
import { identityIn } from "./identity";
import type { GuestModel } from "./model";

/** The guests of @muhlba91/pulumi-proxmoxve, versions 7 and 8. Their ids are bare VMIDs, like ours. */
const TYPES = {
  qemu: [
    "proxmoxve:VM/virtualMachine:VirtualMachine",
    "proxmoxve:VM/virtualMachine2:VirtualMachine2",
    "proxmoxve:VM/clonedVirtualMachine:ClonedVirtualMachine",
    "proxmoxve:index/vmLegacy:VmLegacy",
    "proxmoxve:index/vm:Vm",
    "proxmoxve:index/vm2Legacy:Vm2Legacy",
    "proxmoxve:cloned/vm:Vm",
    "proxmoxve:cloned/vmLegacy:VmLegacy",
  ],
  lxc: ["proxmoxve:CT/container:Container", "proxmoxve:index/containerLegacy:ContainerLegacy"],
};

const PASSWORD = ["initialization", "userAccount", "password"];

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";

/** The UUID and the MAC addresses that its state recorded. */
function identifiersIn({ networkDevices, networkInterfaces, network, smbios }: Tree): string[] {
  const cards = [networkDevices, networkInterfaces, network].flatMap((group) => Object.values((group ?? {}) as Tree));
  return [valueAt(smbios, ["uuid"]), ...cards.map((card) => valueAt(card, ["macAddress"]))]
    .filter(isText)
    .map((identifier) => identifier.toLowerCase());
}

/** Why the guest that holds the id is not the one in state. */
function mismatch(model: GuestModel, present: string[], name: string | undefined, outputs: Tree): string | undefined {
  const recorded = identifiersIn(outputs);
  if (recorded.some((identifier) => present.includes(identifier))) return undefined;
  if (recorded.length > 0) return "has none of the UUID and MAC addresses in the other provider's state";
  const recordedName = [outputs.name, valueAt(outputs, ["initialization", "hostname"])].find(isText);
  return recordedName === undefined || recordedName === name
    ? undefined
    : `is not named as the ${model.noun} in the other provider's state is`;
}

export const predecessorOf = (model: GuestModel): Predecessor => ({
  types: TYPES[model.api],
  wrote: (stored) => "nodeName" in stored,
  isId: (id) => BARE_VMID.test(id),
  recognise(ledger, { inputs, outputs }) {
    const { id, live } = ledger;
    const name = live[model.nameKey];
    const { uuid = [], macs } = identityIn(live);
    const reason = mismatch(model, [uuid, macs].flat(), name, outputs);
    if (reason) {
      throw new Error(
        `${model.noun} ${id}${name ? ` ("${name}")` : ""} ${reason}: it seems to be another guest, and was left alone. ` +
          'If it is the same one, run "pulumi refresh" with the other provider first. If not, forget the old one with "pulumi state delete".',
      );
    }
    // PVE never shows a password, and writing it again would make cloud-init see a new instance.
    const password = valueAt(inputs, PASSWORD);
    if (live.cipassword === MASK && isText(password)) ledger.live = { ...live, cipassword: password };
  },
});
