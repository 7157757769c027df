import { type Config, toConfig } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import type { Pve } from "../../pve";
import { isTemplate } from "./course";
import { type GuestFields, NODE, VMID } from "./fields";
import { ownerOf } from "../shared/volumes";
import { guestPath } from "./read";
import type { GuestType } from "./type";

const pathOf = (api: GuestType["api"], config: Config): string =>
  guestPath({ api }, config[NODE] ?? "", config[VMID] ?? "");

async function snapshotNames(pve: Pve, api: GuestType["api"], config: Config): Promise<string[]> {
  const rows = await pve.get<{ name: string }[]>(`${pathOf(api, config)}/snapshot`);
  return rows.map(({ name }) => name).filter((name) => name !== "current");
}

/** A migration takes along whatever a snapshot names, and fails on what it cannot take. */
export async function snapshotsOf(
  pve: Pve,
  api: GuestType["api"],
  config: Config,
): Promise<{ name: string; config: Config }[]> {
  const read = async (name: string) => ({
    name,
    config: toConfig(await pve.get<object>(`${pathOf(api, config)}/config`, { snapshot: name })),
  });
  return Promise.all((await snapshotNames(pve, api, config)).map(read));
}

/** What stands in the way of becoming a template, found before the guest is shut down for it. */
export async function reviewTemplating(
  { pve }: Context,
  type: GuestType,
  { plan: { target }, before, creating, refuse }: Review<GuestFields>,
): Promise<void> {
  if (isTemplate(before) || !isTemplate(target)) return;
  // A clone gets copies of its source's volumes.
  const copied = creating ? type.volumes(before) : [];
  const disks = type.volumes(target).filter((volume) => ownerOf(volume) && !copied.includes(volume));
  for (const volume of disks.filter((disk) => ownerOf(disk) !== target[VMID])) {
    refuse(
      "template",
      `would rename ${volume} and make it read-only, though it is not this ${type.noun}'s own. Attach it to a clone instead.`,
    );
  }
  const snapshots = creating ? [] : await snapshotNames(pve, type.api, before);
  if (snapshots.length > 0)
    refuse(
      "template",
      `is not possible while the ${type.noun} has snapshots. Delete them first: ${snapshots.join(", ")}.`,
    );
}
