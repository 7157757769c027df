import { field, flag, matching } from "../../fields";

/** What a VM's `cpu` option and a custom CPU model both take. */
export const cpuIdentityFields = {
  hidden: field("hidden", flag, "Do not tell the guest that it runs on KVM.", { absent: false }),
  hypervVendorId: field(
    "hv-vendor-id",
    matching(/^[a-z0-9]{1,12}$/i, "up to 12 letters and digits"),
    "The vendor id in the Hyper-V interface.",
  ),
  physicalBits: field(
    "phys-bits",
    matching(/^(host|0?[89]|[1-5]\d|6[0-4])$/, '"host" or a number from 8 to 64'),
    "The width of physical addresses.",
  ),
};
