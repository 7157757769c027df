import { flag, identifier, matching, setting } from "../../fields";
import type { Inspection, PathLike, Review } from "../../lifecycle";
import { type Params, type Pve, UnknownOutcomeError, url } from "../../pve";
import { node } from "./common";

/** What `Zpool`, `Lvm`, `LvmThin` and `Directory` share: they take only unused disks, and erase no data unasked. */

export interface OnNode {
  node: string;
  name: string;
}

interface Disk {
  devpath: string;
  by_id_link?: string;
  size: number;
  used?: string;
}

/** Device names change at boot and disks get swapped. Neither may replace anything, so a layout is never compared. */
export const atCreate = { source: true };

export const devicePath = matching(/^\/dev\/[\w./:+-]+$/, 'a path such as "/dev/sdb" or "/dev/disk/by-id/…"');

export const deletionFields = (noun: string) => ({
  eraseData: setting(flag, `Let a delete erase the ${noun} although it holds data. Run \`pulumi up\` with it first.`, {
    absent: false,
  }),
  wipeDisks: setting(
    flag,
    "Whether a delete also clears the disks' partitions (`cleanup-disks`), so that they count as unused.",
    { absent: true },
  ),
});

const shortName = matching(
  /^[a-z][a-z0-9._-]*[a-z0-9]$/i,
  "a name of two or more letters, digits and . - _, starting with a letter and ending with a letter or digit",
);

export const oneDiskFields = (noun: string) => ({
  node,
  name: identifier("name", `The ${noun}'s name.`, shortName),
  device: setting(devicePath, "An unused disk or partition (`device`). Needed at create.", atCreate),
  ...deletionFields(noun),
});

type OneDiskFields = ReturnType<typeof oneDiskFields>;

/** Refuses each device that the node lacks or that is in use. Gives those that PVE lists as unused. */
export async function reviewDevices(
  pve: Pve,
  host: string,
  devices: readonly (readonly [path: PathLike, device: string])[],
  refuse: Inspection<never>["refuse"],
): Promise<Disk[]> {
  const disks = await pve.get<Disk[]>(url`/nodes/${host}/disks/list`, { "include-partitions": true, skipsmart: true });
  const unused = disks.flatMap(({ devpath, used }) => (used ? [] : devpath)).join(", ") || "none";
  return devices.flatMap(([path, device]) => {
    const disk = disks.find(({ devpath, by_id_link }) => device === devpath || device === by_id_link);
    // A disk has more links than PVE lists. PVE follows those itself, and refuses a disk in use all the same.
    if (disk ? !disk.used : device.startsWith("/dev/disk/")) return disk ?? [];
    const problem = disk ? `is in use (${disk.used})` : `${host} does not have`;
    refuse(path, `is ${device}, which ${problem}. The unused disks of ${host} are: ${unused}.`);
    return [];
  });
}

export function warnOfErasure(
  { inputs, oldInputs, warn }: Pick<Review<ReturnType<typeof deletionFields>>, "inputs" | "oldInputs" | "warn">,
  noun: string,
): void {
  if (inputs.eraseData && !oldInputs.eraseData)
    warn("eraseData", `is on: deleting or replacing this resource will erase every volume and file in the ${noun}.`);
}

/** The review of a kind that lies on one disk. Gives that disk, where a create is about to take it. */
export async function reviewOneDisk(
  pve: Pve,
  review: Review<OneDiskFields>,
  noun: string,
  find: (key: OnNode) => Promise<unknown>,
): Promise<Disk | undefined> {
  warnOfErasure(review, noun);
  if (!review.creating) return undefined;
  if (!review.isStated("device")) review.refuse("device", `is required for a new ${noun}.`);
  const { node: host, name, device } = review.inputs;
  // One of that name is either about to be replaced, or the reason for a better error.
  if (!host || !name || !device || (await find({ node: host, name }))) return undefined;
  return (await reviewDevices(pve, host, [["device", device]], review.refuse))[0];
}

/** `contents` says in words what a delete would erase, and is undefined if that is nothing. */
export function refuseToErase(noun: string, { node: host, name }: OnNode, contents: string | undefined): void {
  if (contents === undefined) return;
  throw new Error(
    `The ${noun} ${name} on ${host} holds ${contents}. Move or delete that first. To erase it with the ${noun}, set ` +
      `eraseData: true and run "pulumi up" before deleting; to keep the ${noun}, set the resource option retainOnDelete.`,
  );
}

const TASK_PREFIXES = { zfs: "zfs", lvm: "lvm", lvmthin: "lvmthin", directory: "dir" };

/** Creating and deleting under one of PVE's routes for disks. */
export function diskTasks(pve: Pve, route: keyof typeof TASK_PREFIXES, noun: string) {
  const types = ["create", "remove"].map((verb) => TASK_PREFIXES[route] + verb);
  // PVE locks a node's disks for each of these tasks.
  const run = (host: string, start: () => Promise<unknown>): Promise<unknown> =>
    pve.exclusive(`disks of ${host}`, () =>
      start().catch(async (error: unknown) => {
        if (error instanceof UnknownOutcomeError) await pve.waitForIdle(host, { types });
        throw error;
      }),
    );
  return {
    create: ({ node: host, name }: OnNode, params: Params) =>
      run(host, () =>
        pve.task(
          "POST",
          url`/nodes/${host}/disks/${route}`,
          { name, ...params },
          { label: `creating the ${noun} ${name}` },
        ),
      ),
    delete: ({ node: host, name }: OnNode, params: Params) =>
      run(host, () =>
        pve.task("DELETE", url`/nodes/${host}/disks/${route}/${name}`, params, {
          label: `destroying the ${noun} ${name}`,
        }),
      ),
  };
}
