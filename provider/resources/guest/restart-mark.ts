import { type Config, toConfig } from "../../fields";
import { ApiError } from "../../pve";
import { VMID } from "./fields";
import type { Guest } from "./guest";
import { tagsIn } from "./tags";

/*
 * A run that is killed leaves nothing in state. So while a guest is down for an update it carries a tag, by which any
 * later run on any machine knows that it is owed its start. The tag names the id, which keeps a clone from inheriting it.
 */

/** Set in a config in place of the tag, which no program and no output ever sees. */
const MARKED = "@restarting";

const tagOf = (config: Config): string => `pulumi-restarting-${config[VMID]}`;

export const isMarked = (config: Config): boolean => config[MARKED] !== undefined;

export function withoutMark(config: Config): Config {
  const tags = tagsIn(config.tags);
  if (!tags.includes(tagOf(config))) return config;
  return toConfig({
    ...config,
    tags: tags.filter((tag) => tag !== tagOf(config)).join(";") || undefined,
    [MARKED]: "1",
  });
}

/** The text to write for a guest's tags, so that the mark outlasts a change to them. */
export const keepingMark = (live: Config, tags: string | undefined): string | undefined =>
  isMarked(live) ? [...tagsIn(tags), tagOf(live)].join(";") : tags;

/** A login that may not set the tag does without: only a kill then leaves the guest off. */
export async function setMark(guest: Guest, marked: boolean): Promise<void> {
  const { live } = guest;
  if (isMarked(live) === marked) return;
  guest.note({ [MARKED]: marked ? "1" : undefined });
  try {
    await (live.tags ? guest.write({ tags: live.tags }) : guest.write({}, ["tags"]));
  } catch (error) {
    guest.note({ [MARKED]: live[MARKED] });
    if (!(marked && error instanceof ApiError && error.status === 403)) throw error;
  }
}
