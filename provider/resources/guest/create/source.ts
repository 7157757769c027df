import { type Config, type Finding, suggest, toConfig } from "../../../fields";
import { type Pve, PveError, isMissing } from "../../../pve";
import type { GuestInputs } from "../fields";
import { type Listing, describeAway, guestPath, listGuests } from "../listing";
import type { GuestModel } from "../model";

export interface Source extends Listing {
  /** What a clone copies: no pending changes, or the snapshot's config. */
  config: Config;
}

type Clone = NonNullable<GuestInputs["clone"]>;

const KEY = Symbol("clone sources");
const sourcesOf = (pve: Pve) => pve.perCluster(KEY, () => new Map<string, Promise<Source | Finding>>());

/** For when this process has changed a guest that might be a source. */
export const forgetSources = (pve: Pve): void => sourcesOf(pve).clear();

/** The guest to clone, or what is wrong with the way that it was named. Fifty clones of one template look once. */
export async function findSource(
  pve: Pve,
  model: Pick<GuestModel, "api" | "noun">,
  { vmId, name, node, snapshot }: Clone,
): Promise<Source | Finding> {
  const sources = sourcesOf(pve);
  const key = JSON.stringify([model.api, vmId, name, node, snapshot]);
  const shared = sources.get(key);
  const lookup = shared ?? lookUp(pve, model, { vmId, name, node, snapshot });
  sources.set(key, lookup);
  const found = await lookup.catch((error: unknown) => {
    if (sources.get(key) === lookup) sources.delete(key);
    // The timeout of the resource that asked first is not ours.
    if (shared && !(error instanceof PveError)) return findSource(pve, model, { vmId, name, node, snapshot });
    throw error;
  });
  // This run may be about to create it.
  if ("message" in found) sources.delete(key);
  return found;
}

const mention = ({ vmid, name, node }: Listing): string => `${vmid} (${name ?? "unnamed"}, on ${node})`;

async function lookUp(
  pve: Pve,
  model: Pick<GuestModel, "api" | "noun">,
  { vmId, name, node, snapshot }: Clone,
): Promise<Source | Finding> {
  const fits = (guest: Listing): boolean =>
    (vmId === undefined ? guest.name === name : guest.vmid === vmId) && (node ?? guest.node) === guest.node;
  const { guests: all, away } = await listGuests(pve, model.api, vmId === undefined ? { name, node } : { vmId, node });
  const fitting = all.filter(fits);
  const [source] = fitting;
  const path = ["clone", vmId === undefined ? "name" : "vmId"];
  if (fitting.length > 1) {
    return {
      path,
      message: `"${name}" fits ${fitting.length} guests: ${fitting.map(mention).join(", ")}. Use clone.vmId, or add clone.node.`,
    };
  }
  if (!source && away.length > 0) {
    const cause = `and no ${model.noun} on a node that is online fits. It may be on an offline one: ${describeAway(away)}`;
    return {
      path,
      message: `is ${JSON.stringify(vmId ?? name)}, ${cause}. PVE clones on the source's node, so bring that back.`,
    };
  }
  if (!source) {
    const templates = all.filter(({ template }) => template);
    const meant =
      name === undefined
        ? undefined
        : suggest(
            name,
            templates.flatMap((template) => template.name ?? []),
          );
    const hint =
      meant && meant !== name
        ? `Did you mean "${meant}"?`
        : `The templates are: ${templates.slice(0, 20).map(mention).join(", ") || "none"}.`;
    const where = node === undefined ? "" : ` on ${node}`;
    return {
      path,
      message: `is ${JSON.stringify(vmId ?? name)}, but this login sees no such ${model.noun}${where}. ${hint}`,
    };
  }
  try {
    const params = snapshot === undefined ? { current: true } : { snapshot };
    return {
      ...source,
      config: toConfig(await pve.get<object>(`${guestPath(model.api, source.node, source.vmid)}/config`, params)),
    };
  } catch (error) {
    if (snapshot === undefined || !isMissing(error)) throw error;
    return { path: ["clone", "snapshot"], message: `is "${snapshot}", but ${mention(source)} has no such snapshot.` };
  }
}

export const runningSourceWarning = ({ noun }: Pick<GuestModel, "noun">, { vmid }: Listing): string =>
  `names ${noun} ${vmid}, which is running, so the copy is like a disk after a power cut. Clone a template or a snapshot, or stop it first.`;
