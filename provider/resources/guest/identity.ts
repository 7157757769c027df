import type { Config, Fields } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { Pve } from "../../pve";
import { volumeIn } from "../shared/attachments";
import type { GuestInputs } from "./fields";
import { type History, historyOf, isReusedDespiteMarks } from "./history";
import type { GuestModel } from "./model";
import { stateIn } from "./state";
import { statedAs } from "./stated";

/* A guest is ours only on evidence. PVE gives a freed id, and the names of its volumes, to whoever comes next. */

/** What a guest is known by. */
export interface Identity {
  /** What PVE made up for it. What a program declares is left out, as a stranger may declare it too. */
  readonly uuid?: string;
  readonly generation?: string;
  readonly macs: readonly string[];
  /** A clone has the creation time of its source, so it can only tell guests apart. */
  readonly created?: string;
  readonly name?: string;
  readonly rootVolume?: string;
  /** Since when we know it, in seconds since 1970. */
  readonly since?: number;
}

export function identityIn(config: Config, declared: readonly string[] = []): Identity {
  const generated = (value: string | undefined): string | undefined =>
    declared.some((other) => other.toLowerCase() === value?.toLowerCase()) ? undefined : value?.toLowerCase();
  const valuesOf = (keys: RegExp): string[] =>
    Object.keys(config)
      .filter((key) => keys.test(key))
      .sort()
      .map((key) => config[key] ?? "");
  const disks = valuesOf(/^(rootfs|(ide|sata|scsi|virtio)\d+)$/).filter((raw) => !/media=cdrom|cloudinit/.test(raw));
  return {
    uuid: generated(/(?:^|,)uuid=([^,]+)/.exec(config.smbios1 ?? "")?.[1]),
    generation: generated(config.vmgenid === "0" ? undefined : config.vmgenid),
    macs: valuesOf(/^net\d+$/).flatMap((raw) => generated(/([0-9a-f]{2}:){5}[0-9a-f]{2}(?=,|$)/i.exec(raw)?.[0]) ?? []),
    created: /ctime=(\d+)/.exec(config.meta ?? "")?.[1],
    name: config.name ?? config.hostname,
    rootVolume: volumeIn(disks[0] ?? ""),
  };
}

/** The guest that state knows. */
export const recordedIdentity = (
  model: { fields: Fields },
  ledger: Readonly<Ledger>,
  inputs: GuestInputs,
): Identity => ({
  ...identityIn(ledger.live, statedAs(model, inputs, "macAddress", "uuid", "generationId")),
  since: stateIn(ledger).knownSince,
});

export type Judgement = "ours" | "stranger" | "unclear";

/** By the two configs alone. */
export function compare(known: Identity, found: Identity): Judgement {
  const matches = (key: "uuid" | "generation"): boolean => known[key] !== undefined && known[key] === found[key];
  // Nobody can declare a creation time. An import cannot tell which of the other marks somebody chose.
  if (known.created && found.created && known.created !== found.created) return "stranger";
  if (matches("uuid") || matches("generation") || known.macs.some((mac) => found.macs.includes(mac))) return "ours";
  if (known.uuid !== undefined || known.macs.length > 1 || known.created !== found.created) return "stranger";
  // One card gets a new MAC by hand, and a rollback makes a new generation.
  const hasLostAMark = known.macs.length > 0 || known.generation !== undefined;
  return !hasLostAMark && known.name === found.name && known.rootVolume === found.rootVolume ? "ours" : "unclear";
}

/** Where the configs leave it open, PVE's record of its tasks may tell whether the id has changed hands. */
export function judgeByHistory(known: Identity, found: Identity, history: History): Judgement {
  if (history === "unbroken") return "ours";
  const alike = [known.name === found.name, known.rootVolume === found.rootVolume].filter(Boolean).length;
  if (history === "reused" || alike === 0) return "stranger";
  if (alike === 2) return "ours";
  return history === "once reused" ? "stranger" : "unclear";
}

export async function judge(pve: Pve, vmid: number, known: Identity, found: Identity): Promise<Judgement> {
  const byConfig = compare(known, found);
  if (byConfig === "unclear") return judgeByHistory(known, found, await historyOf(pve, vmid, known.since));
  // The MAC of an imported guest may be one that somebody chose, and has chosen again for its successor.
  const hangsOnAMac = byConfig === "ours" && known.uuid === undefined && known.name !== found.name;
  return hangsOnAMac && (await isReusedDespiteMarks(pve, vmid, known.since)) ? "unclear" : byConfig;
}

/** False if ours is gone. Throws where a user must decide: for a namesake, and where nothing tells. */
export async function isOurs(
  pve: Pve,
  model: GuestModel,
  ledger: Readonly<Ledger>,
  config: Config,
  inputs: GuestInputs,
): Promise<boolean> {
  const { id, live } = ledger;
  const state = stateIn(ledger);
  const found = identityIn(config);
  // A half-made clone has no name yet.
  if (state.owed.includes("baseline"))
    return found.name === state.temporaryName || (found.name === undefined && config.lock !== undefined);
  // An import takes whatever is there.
  if (Object.keys(live).length === 0) return true;

  const recorded = recordedIdentity(model, ledger, inputs);
  // The reply to the write that named it may have been lost.
  const known = state.name !== undefined && found.name === state.name ? { ...recorded, name: state.name } : recorded;
  const judgement = await judge(pve, Number(id), known, found);
  if (judgement === "ours") return true;
  if (judgement === "stranger" && found.name !== known.name) return false;
  const finding =
    judgement === "stranger"
      ? `has the name in state, "${found.name}", but none of its UUID and MAC addresses: it seems to be another guest`
      : "has changed so much that it cannot be told from another guest with its id";
  throw new Error(
    `${model.noun} ${id} ${finding}, and was left alone. ` +
      `Forget the old one with "pulumi state delete"; then, to manage this one, run "pulumi import proxmox:${model.token} <name> ${id}".`,
  );
}

/** Whether another resource's state is of the same guest. Of two guests that had one id, the later one has it now. */
export function isHeldBy(mine: Readonly<Ledger>, theirs: Readonly<Ledger>): boolean {
  const isLater = (stateIn(theirs).knownSince ?? 0) >= (stateIn(mine).knownSince ?? 0);
  return isLater || compare(identityIn(theirs.live), identityIn(mine.live)) !== "stranger";
}
