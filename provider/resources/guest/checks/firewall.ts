import { flag, propertyString } from "../../../fields";
import type { Review } from "../../../lifecycle";
import type { GuestFields } from "../fields";
import type { GuestModel } from "../model";

/** A guest's firewall filters only the cards that ask for it. */
export function checkFilteredCards(model: GuestModel, { inputs, plan, isUnknown, refuse }: Review<GuestFields>): void {
  if (!inputs.requireFirewall) return;
  for (const { slot } of model.cards(plan.target)) {
    const path = ["networks", slot, "firewall"];
    const { firewall = "0" } = propertyString({ defaultKey: "model" }).parse(plan.target[slot] ?? "");
    if (!flag.decode(firewall) && !isUnknown(path)) refuse(path, "must be true under requireFirewall. Declare it.");
  }
}
