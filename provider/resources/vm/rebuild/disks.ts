import { type Config, type Path, toConfig, valueAt } from "../../../fields";
import type { Context } from "../../../lifecycle";
import { type DoomedVolume, type Subject, type Use, VMID, giveUp, withSize } from "../../guest";
import { ownerOf } from "../../shared/volumes";
import { drivesOf, fileOf, isCdrom } from "../drive-format";
import type { VmFields } from "../fields";
import { journalIn, stands } from "./journal";

export const pathOfDisk = (slot: string): Path =>
  slot === "efidisk0" ? ["efiDisk"] : slot === "tpmstate0" ? ["tpm"] : ["disks", slot];

export const diskSlots = (config: Config): string[] =>
  drivesOf(config).flatMap(([slot, raw]) => (isCdrom(raw) ? [] : [slot]));

/** What a rebuild makes anew. */
export interface Scope {
  /** Whether it is cloned again, and so takes the source's disks and options. */
  readonly clones: boolean;
  /** The slots that are imported again. */
  readonly imports: readonly string[];
}

/** `sourceRevision` speaks for the clone's source, or else for every import. */
export function scopeOf(
  { inputs, live, isUnknown }: Pick<Subject<VmFields>, "inputs" | "live" | "isUnknown">,
  causes: readonly Path[],
): Scope {
  const isCause = (...path: string[]): boolean =>
    causes.some((cause) => path.every((step, index) => cause[index] === step));
  const isClone = inputs.clone !== undefined || isUnknown("clone");
  const isImported = (slot: string): boolean =>
    inputs.disks?.[slot]?.importFrom !== undefined || isUnknown(["disks", slot, "importFrom"]);
  return {
    clones: isClone && (isCause("clone") || isCause("sourceRevision")),
    imports: diskSlots(live).filter(
      (slot) => isImported(slot) && (isCause("disks", slot) || (!isClone && isCause("sourceRevision"))),
    ),
  };
}

export interface OldDisk extends DoomedVolume {
  readonly slot: string;
  /** False where state does not tell whether it came from the source. It then goes only if the new source has its slot. */
  readonly isCertain: boolean;
}

/** The disks that a rebuild gives up. After an interrupted one, those are the disks from before it. */
export function oldDisks(subject: Subject<VmFields>, { clones, imports }: Scope): OldDisk[] {
  const { inputs, baseline, added, state } = subject;
  const journal = journalIn(subject.live);
  const live = toConfig({ ...subject.live, ...(!stands(journal, state) && journal?.former) });
  const declared = (slot: string, ...path: string[]): boolean =>
    valueAt(inputs, [...pathOfDisk(slot), ...path]) !== undefined;
  const isInherited = (slot: string): boolean =>
    clones &&
    diskSlots(baseline).includes(slot) &&
    added[slot] === undefined &&
    !declared(slot, "volume") &&
    !declared(slot, "importFrom");
  return diskSlots(live)
    .filter((slot) => (imports.includes(slot) || isInherited(slot)) && ownerOf(fileOf(live[slot] ?? "")) === live[VMID])
    .filter((slot) => subject.plan.target[slot] !== undefined || subject.live[slot] === undefined)
    .map((slot) => ({
      ...withSize(fileOf(live[slot] ?? ""), live[slot] ?? ""),
      slot,
      isCertain: imports.includes(slot) || (state.isCloned && !declared(slot)),
    }));
}

/** Who else uses the VM's volumes: other guests, and other resources of the program. */
export const otherUses = (context: Context, live: Config, volumes: readonly string[]): Promise<Use[]> =>
  giveUp(context, live, volumes, "as it is rebuilt");
