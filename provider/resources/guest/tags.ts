import { type Config, field, isTree, list } from "../../fields";
import { type ProviderSettings, tag } from "../../settings";
import type { Pve } from "../../pve";

/** Set where the datacenter's tag style tells `Web` from `web`. */
const TAG_CASE = "@tagCase";

export const tagsIn = (raw: string | undefined): string[] => raw?.split(/[;,\s]+/).filter(Boolean) ?? [];

function sameTags(live: string, wanted: string, config: Config): boolean {
  const setOf = (raw: string): string =>
    [...new Set(tagsIn(config[TAG_CASE] ? raw : raw.toLowerCase()))].sort().join(";");
  return setOf(live) === setOf(wanted);
}

export const tags = field("tags", list(tag, { unordered: true }), "Labels, compared as a set.", {
  effect: "live",
  absent: [],
  satisfiedBy: sameTags,
});

/** PVE has no notion of a spread group, so its members carry a tag by which later runs and other stacks find them. */
export const spreadTag = (group: string): string => `spread-${group}`.toLowerCase();

/** Adds the provider's default tags and the spread group's to whatever the guest is to have. */
export function tagOverlay({ defaultTags = [] }: ProviderSettings, group?: string, formerGroup?: string) {
  const extra = [...defaultTags, ...(group ? [spreadTag(group)] : [])];
  const left = formerGroup && formerGroup !== group ? spreadTag(formerGroup) : undefined;
  return (raw: string | undefined): string =>
    [...new Set([...tagsIn(raw).filter((name) => name !== left), ...extra])].join(";");
}

async function readStyle(pve: Pve): Promise<{ keepsCase: boolean; keepsOrder: boolean }> {
  // A login that may not read the options gets PVE's default style.
  const options = await pve.getStable("/cluster/options").catch(() => undefined);
  const style = isTree(options) && isTree(options["tag-style"]) ? options["tag-style"] : {};
  return { keepsCase: Number(style["case-sensitive"]) === 1, keepsOrder: style.ordering === "config" };
}

export async function tagStyle(pve: Pve, config: Config): Promise<Config> {
  return tagsIn(config.tags).length > 0 && (await readStyle(pve)).keepsCase ? { [TAG_CASE]: "1" } : {};
}

/** The tags as PVE will store them: by default sorted, and in lower case. */
export async function storedTags(pve: Pve, raw: string): Promise<string> {
  const { keepsCase, keepsOrder } = await readStyle(pve);
  const names = [...new Set(tagsIn(keepsCase ? raw : raw.toLowerCase()))];
  return (keepsOrder ? names : names.sort()).join(";");
}
