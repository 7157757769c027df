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
/** The first release whose names are not known here. */
const UNKNOWN_RELEASE = "9.3";

/** These sets grow with PVE's releases, so on a newer one a strange name is left for PVE to judge. */
export async function reviewNames({ pve }: Context, { plan, refuse }: Review<VmFields>): Promise<void> {
  for (const { spot, to, cause } of plan.changes.flatMap(({ edits }) => edits)) {
    const isModel = spot.path[0] === "networks" && spot.path[2] === "model";
    const isFlags = spot.key === "cpu" && spot.part === "flags";
    const known = spot.key === "ostype" ? OS_TYPES : isModel ? CARD_MODELS : isFlags ? CPU_FLAGS : undefined;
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
