import { type Config, type Parts, pveSizeInBytes, toConfig, valueAt } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { Change } from "../../plan";
import { formerDrive } from "../guest";
import { cloudInitDrive, freeCloudInitSlot } from "./cloud-init-drive";
import { bootStorage, drive, driveString, isCdrom } from "./drive-format";
import type { VmInputs } from "./fields";

/** How a slot gets the drive that is new in it. */
export type Allocation =
  | { readonly how: "attach" | "reattach"; readonly text: string; readonly volume: string }
  | { readonly how: "blank" | "import"; readonly text: string; readonly storage: string }
  | { readonly how: "incomplete"; readonly lacks: string };

/** PVE allocates in GiB, and takes no exponent. */
const gibibytes = (size: string): string =>
  (Math.ceil((pveSizeInBytes(size) / 2 ** 30) * 1e10) / 1e10).toFixed(10).replace(/\.?0+$/, "");

/** The options of a drive without what says where its data lies. */
export const optionsOf = ({ file, storage, format, size, ...options }: Parts): Parts => options;

export function allocationOf(change: Change, inputs: VmInputs, ledger: Readonly<Ledger>, target: Config): Allocation {
  const { key, after = "", added } = change;
  if (isCdrom(after)) return { how: "attach", text: after, volume: "" };
  const wanted = drive.parse(after);
  const print = (parts: object): string => driveString.print(toConfig({ ...optionsOf(wanted), ...parts }));
  if (wanted.file !== undefined) return { how: "attach", text: print({ file: wanted.file }), volume: wanted.file };

  const importFrom = valueAt(inputs, [...(added?.path ?? []), "importFrom"]) as string | undefined;
  const former = formerDrive(change, ledger, (wanted.storage ?? importFrom) !== undefined);
  if (former !== undefined) {
    const parts = driveString.parse(former);
    // An EFI disk or a TPM keeps the layout that it was made with.
    const fixed = { efitype: parts.efitype, version: parts.version };
    return {
      how: "reattach",
      text: driveString.print(toConfig({ ...parts, ...optionsOf(wanted), ...fixed })),
      volume: parts.file ?? "",
    };
  }

  const isState = /^(efidisk|tpmstate)/.test(key);
  const storage = wanted.storage ?? (isState ? bootStorage(target) : undefined);
  const size = importFrom ? "0" : isState ? "1" : wanted.size && gibibytes(wanted.size);
  if (storage === undefined || size === undefined) {
    return {
      how: "incomplete",
      lacks: [!storage && "a storage", !size && "a size, importFrom or volume"].filter(Boolean).join(" and "),
    };
  }
  const text = print({ file: `${storage}:${size}`, format: wanted.format, "import-from": importFrom });
  return { how: importFrom ? "import" : "blank", text, storage };
}

/** Where a new cloud-init drive goes. */
export function cloudInitPlace(target: Config): { slot?: string; storage?: string } {
  const { slot = freeCloudInitSlot(target), storage = bootStorage(target) } = cloudInitDrive(target);
  return { slot, storage };
}
