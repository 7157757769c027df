import { suggest } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import { atLeast } from "../../pve";
import type { VmFields } from "./fields";

const OS_TYPES = "l26 l24 win11 win10 win8 win7 wvista w2k8 w2k3 w2k wxp solaris other".split(" ");
const CARD_MODELS = (
  "virtio e1000 e1000e rtl8139 vmxnet3 e1000-82540em e1000-82544gc e1000-82545em " +
  "i82551 i82557b i82559er ne2k_isa ne2k_pci pcnet"
).split(" ");
const CPU_FLAGS =
  "aes amd-no-ssb amd-ssbd hv-evmcs hv-tlbflush ibpb md-clear nested-virt pcid pdpe1gb spec-ctrl ssbd virt-ssbd".split(
    " ",
  );
const CONTROLLERS = "virtio-scsi-single virtio-scsi-pci lsi lsi53c810 megasas pvscsi".split(" ");
const DISPLAYS = "std virtio virtio-gl qxl qxl2 qxl3 qxl4 vmware cirrus none serial0 serial1 serial2 serial3".split(
  " ",
);
const KEYBOARDS =
  "da de de-ch en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sl sv tr".split(" ");
/** By the field's path, less its slot. */
const NAMES: Readonly<Record<string, readonly string[] | undefined>> = {
  osType: OS_TYPES,
  "networks.model": CARD_MODELS,
  "cpu.flags": CPU_FLAGS,
  scsiController: CONTROLLERS,
  "vga.type": DISPLAYS,
  keyboard: KEYBOARDS,
};
/** The first release whose names are not known here. */
const UNKNOWN_RELEASE = "9.3";

/** These sets grow with PVE's releases, so on a newer one a strange name is left for PVE to judge. */
export async function reviewNames({ pve }: Context, { plan, refuse }: Review<VmFields>): Promise<void> {
  for (const { spot, to, cause } of plan.changes.flatMap(({ edits }) => edits)) {
    const known = NAMES[spot.path.join(".").replace(/\.net\d+/, "")];
    const isFlags = known === CPU_FLAGS;
    if (!known || cause !== "declared" || !to) continue;
    const strange = (isFlags ? to.split(";").map((flag) => flag.slice(1)) : [to]).find((name) => !known.includes(name));
    if (strange === undefined || atLeast(await pve.version(), UNKNOWN_RELEASE)) continue;
    const meant = suggest(strange, known);
    refuse(
      spot.path,
      `has "${strange}", which PVE refuses. ${meant ? `Did you mean "${meant}"?` : `It knows: ${known.join(", ")}.`}`,
    );
  }
}
