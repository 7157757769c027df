import { vmFields } from "../../provider/resources/vm/fields";
import { optionCoverageTest } from "../support/option-coverage";

const DRIVE = "(ide|sata|scsi|virtio)";
/** What has no field of its own, by the reason. */
const EXCLUDED = {
  "PVE's bookkeeping": /^(digest|lock|meta\..*|parent|snaptime|vmstate|running.*)$/,
  "parameters of a write": /^(node|vmid|delete|revert|force|skiplock)$/,
  "older spellings, of bootOrder, cdroms and cpu": /^(boot\.legacy|bootdisk|cdrom\..*|smp)$/,
  "PVE rewrites it as mbps": RegExp(`^${DRIVE}\\.bps(_rd|_wr)?$`),
  "disk geometry, gone in PVE 9": RegExp(`^${DRIVE}\\.(cyls|heads|secs|trans)$`),
  "follows from disks or cdroms": RegExp(`^${DRIVE}\\.media$`),
  "the setting importFrom": /\.import-from$/,
  "PVE fixes the size": /^(efidisk|tpmstate)\.size$/,
  "follows from the texts": /^smbios\.base64$/,
  "the output unusedDisks": /^unused\.file$/,
  "agent.freezeFilesystems, under the name that PVE 8 takes too": /^agent\.freeze-fs$/,
  "the group startup; the schema does not name its parts": /^startup$/,
};

optionCoverageTest("qemu", vmFields, EXCLUDED);
