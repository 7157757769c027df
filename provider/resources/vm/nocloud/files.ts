import { Readable } from "node:stream";
import type { Ledger } from "../../../lifecycle";
import { type Pve, isForbidden, url } from "../../../pve";
import { NODE } from "../../guest";
import { type StorageEntry, storagesOn } from "../../shared/storages";
import { storageOf } from "../../shared/volumes";
import { deleteVolume } from "../../storage/content";
import type { Image } from "./from-config";
import { type StoredImage, isSameFile, recallImage, rememberImage } from "./memory";

const READ_ONLY = Symbol("the storages that have refused a file");
const readOnly = (pve: Pve): Set<string> => pve.perCluster(READ_ONLY, () => new Set<string>());

/** Nothing in PVE's API says that a share is read-only, until an upload fails. It is then passed over for the rest of the run. */
export function learnsReadOnly(pve: Pve, storage: string, error: unknown): boolean {
  if (
    !/Read-only file system|(create|mkdir|open|scp).*Permission denied/.test(String(error)) ||
    /\/etc\/pve/.test(String(error))
  )
    return false;
  readOnly(pve).add(storage);
  return true;
}

/** The declared storage; else the one that holds the image now; else a shared one that works, if there is one. */
export async function imageStorageOn(
  pve: Pve,
  node: string,
  declared: string | undefined,
  present?: string,
): Promise<StorageEntry | { problem: string }> {
  const all = await storagesOn(pve, node, declared ? [declared] : []);
  const rank = ({ storage, shared }: StorageEntry): number =>
    storage === present ? 0 : shared ? 1 : storage === "local" ? 2 : 3;
  const suitable = [...all.values()]
    .filter(({ content }) => content.split(",").includes("iso"))
    .filter(({ storage, active }) => storage === declared || (active !== 0 && !readOnly(pve).has(storage)))
    .sort((a, b) => rank(a) - rank(b) || a.storage.localeCompare(b.storage));
  const chosen = suitable.find(({ storage }) => storage === (declared ?? storage));
  if (chosen) return chosen;
  const names = suitable.map(({ storage }) => storage).join(", ");
  return {
    problem: names
      ? `is "${declared}", which holds no ISO images on ${node}. Use one of: ${names}.`
      : `cannot be chosen: this login sees no storage on ${node} with the content type "iso". Add that type to one.`,
  };
}

export async function uploadImage(
  pve: Pve,
  ledger: Ledger,
  file: StoredImage,
  { bytes, sha256 }: Image,
): Promise<void> {
  const { files } = recallImage(ledger);
  rememberImage(ledger, { files: [...files.filter((other) => !isSameFile(other, file)), file] });
  await pve.upload(
    url`/nodes/${ledger.live[NODE] ?? ""}/storage/${storageOf(file.volume) ?? ""}/upload`,
    {
      fields: { content: "iso", "checksum-algorithm": "sha256", checksum: sha256 },
      fileName: file.volume.replace(/.*\//, ""),
      size: bytes.length,
      open: () => Readable.from([bytes]),
    },
    { label: "uploading the cloud-init image", repeatable: true },
  );
}

/** A file that cannot be deleted is no reason to fail: the VM is as it should be. */
export async function deleteImages(pve: Pve, ledger: Ledger, doomed: readonly StoredImage[]): Promise<void> {
  for (const file of doomed) {
    const { volume, node = ledger.live[NODE] ?? "" } = file;
    try {
      await deleteVolume(pve, { node, storage: storageOf(volume) ?? "", volid: volume });
      rememberImage(ledger, { files: recallImage(ledger).files.filter((other) => !isSameFile(other, file)) });
    } catch (error) {
      pve.signal.throwIfAborted();
      const cause = isForbidden(error) ? "that takes Datastore.Allocate on its storage" : (error as Error).message;
      pve.warn(
        `The cloud-init image ${volume} on ${node} is no longer needed, but could not be deleted (${cause}). Delete it by hand.`,
      );
    }
  }
}
