import { field, matching, oneOf, output, parseSize, growsOnly, restricted, size, text } from "../../../fields";
import { nodeName, storageId, vmId } from "../../common";

/** The highest id that PVE accepts, far from those that it hands out. */
export const DEFAULT_OWNER = 999_999_999;

const CHOSEN = { keep: true, always: true, generated: true, imported: true } as const;
const volumeName = matching(
  /^(?!cloudinit$)[a-z0-9]([\w.-]{0,78}[a-z0-9])?$/i,
  'at most 80 letters, digits and _ . -, with a letter or digit at each end, and not "cloudinit"',
);

export const fields = {
  node: field(
    "node",
    nodeName,
    "The node that stores it. It may be omitted for a shared storage, or one that a single node has.",
    CHOSEN,
  ),
  storage: field("storage", storageId, "The storage. It may be omitted where only one holds disks.", CHOSEN),
  name: field(
    "filename",
    volumeName,
    "The end of the volume's name, after `vm-OWNER-`. Defaults to the resource's Pulumi name.",
    {
      ...CHOSEN,
      autoName: (name) => name.replace(/[^\w.-]/g, "-"),
    },
  ),
  size: field(
    "size",
    restricted(size, (value) => parseSize(value) !== 0, 'a size above zero with a unit, such as "100G"'),
    "The least size that it has. It grows while a VM has it attached, and never shrinks.",
    {
      required: true,
      always: true,
      ...growsOnly("volume"),
    },
  ),
  format: field(
    "format",
    oneOf("raw", "qcow2", "vmdk", "subvol"),
    "Its format; the storage's default if omitted. A container needs `subvol`, on ZFS.",
    CHOSEN,
  ),
  ownerVmId: field(
    "vmid",
    vmId,
    "The VMID in its name. No guest may have it, as that guest's destruction would erase the volume.",
    { absent: DEFAULT_OWNER, keep: true },
  ),
  volumeId: output("volid", text, "The id by which guests attach it.", { always: true }),
};

export const FIXED_FIELDS = { node: "node", storage: "storage", filename: "name", format: "format", vmid: "ownerVmId" };
