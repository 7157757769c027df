import type { Config } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { GuestInputs } from "./fields";
import type { GuestModel } from "./model";
import { stateIn } from "./state";
import { statedAs } from "./stated";

/** The UUID and the MAC addresses in a config, in lower case. */
export function identifiersOf(config: Config): string[] {
  const macs = Object.keys(config).flatMap((key) =>
    /^net\d+$/.test(key) ? (/([0-9a-f]{2}:){5}[0-9a-f]{2}(?=,|$)/i.exec(config[key] ?? "")?.[0] ?? []) : [],
  );
  const uuid = /(?:^|,)uuid=([^,]+)/.exec(config.smbios1 ?? "")?.[1] ?? [];
  return [uuid, macs].flat().map((identifier) => identifier.toLowerCase());
}

export function isOurs(model: GuestModel, ledger: Ledger, config: Config, inputs: GuestInputs): boolean {
  const { id, live } = ledger;
  const { owed, temporaryName } = stateIn(ledger);
  const name = config[model.nameKey];
  // A half-made clone has no name yet.
  if (owed.includes("baseline")) return name === temporaryName || (name === undefined && config.lock !== undefined);

  // What a program declares, a stranger may declare too.
  const declared = statedAs(model, inputs, "macAddress", "uuid").map((value) => value.toLowerCase());
  const recorded = identifiersOf(live).filter((identifier) => !declared.includes(identifier));
  const present = identifiersOf(config);
  if (recorded.length === 0 || recorded.some((identifier) => present.includes(identifier))) return true;
  if (name !== live[model.nameKey]) return false;
  throw new Error(
    `${model.noun} ${id} has the name in state, "${name}", but none of its UUID and MAC addresses: it seems to be another guest, and was left alone. ` +
      `Forget the old one with "pulumi state delete"; then, to manage this one, run "pulumi import proxmox:${model.token} <name> ${id}".`,
  );
}
