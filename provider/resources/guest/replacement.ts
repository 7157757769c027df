import { isCidr, statedIn } from "../../fields";
import type { Inspection, Ledger } from "../../lifecycle";
import type { GuestFields } from "./fields";
import type { GuestModel } from "./model";
import { stateIn } from "./state";

const PASSED_THROUGH = ["pciDevices", "usbDevices", "devices"];
const EXCLUSIVE = ["macAddress", "volume"];
const ADDRESSES = ["ipv4", "ipv6"];

/** Whether a successor has something that two guests cannot have at once, so that the old one must go first. */
export function collides(
  { fields }: GuestModel,
  { inputs, isUnknown }: Inspection<GuestFields>,
  ledger: Readonly<Ledger>,
): boolean {
  const holdsUnique = statedIn(fields, inputs).some(({ spot: { path }, value }) => {
    const name = String(path.at(-1));
    return (
      PASSED_THROUGH.includes(String(path[0])) ||
      EXCLUSIVE.includes(name) ||
      (ADDRESSES.includes(name) && isCidr(String(value)))
    );
  });
  const mayHoldUnique = "mountPoints" in fields ? ["networks", "mountPoints"] : ["cloudInit.ipConfig"];
  return (
    stateIn(ledger).owed.includes("baseline") ||
    String(inputs.vmId) === ledger.id ||
    holdsUnique ||
    ["vmId", ...mayHoldUnique].some(isUnknown)
  );
}
