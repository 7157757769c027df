import { type Fields, type Key } from "../../fields";
import type { Context, PlainApi, Review, Write } from "../../lifecycle";
import { type Params, type Pve, url } from "../../pve";
import { type StagedApi, selfApplying } from "../network/self-applying";
import { applySdn, nodesByStatus, obstacles } from "./apply";
import type { Lock } from "./lock";
import { pendingObjects } from "./pending";
import { type RoleRule, controllerRole, generalRole, vnetRole, zoneRole } from "./roles";

const WARNED = Symbol("whether a preview has looked for staged SDN changes");

/** One resource speaks for all, as the message is long. */
async function warnOfObstacles({ pve, preview }: Context, { plan, creating, warn }: Review<Fields>): Promise<void> {
  const state = pve.perCluster(WARNED, () => ({ looked: false }));
  if (!preview || state.looked || (!creating && plan.changes.length === 0)) return;
  state.looked = true;
  const { online } = await nodesByStatus(pve);
  for (const obstacle of await obstacles(pve, online, pendingObjects(pve))) warn([], obstacle);
}

type SdnApi<F extends Fields> = Omit<StagedApi<F, Lock>, "submit" | "roleIn"> & { role?: RoleRule };

export function stagedInSdn<F extends Fields>(context: Context, api: SdnApi<F>): PlainApi<F> {
  return selfApplying<F, Lock>({
    ...api,
    roleIn(fault, _, { config, isDeleted }) {
      const own = isDeleted ? undefined : api.role?.(fault, config);
      return own ?? generalRole(fault, [config.vnet ?? config.zone ?? config.fabric_id ?? config.id]);
    },
    submit: (edit) => applySdn(context.pve, edit),
    async review(review) {
      await api.review?.(review);
      await warnOfObstacles(context, review);
    },
  });
}

export type Row = Readonly<Record<string, unknown>>;

/** An object whose deletion is only staged is not gone, so the applied one stands in for it. */
export async function readStagedOrApplied(
  pve: Pve,
  path: string,
  list: string,
  isIt: (row: Row) => boolean,
): Promise<Row | undefined> {
  return (await pve.getIfExists<Row>(path)) ?? (await pve.get<Row[]>(list, { running: true })).find(isIt);
}

export interface Section<F extends Fields> extends Pick<PlainApi<F>, "review"> {
  /** PVE's word for one of them, which is also its key for the name. */
  noun: "zone" | "vnet" | "controller";
  type: string;
  /** What an update must repeat although it does not change. */
  repeat?(write: Write<F>): Params;
}

/** The adapter of a zone, a vnet or a controller. */
export function sectionApi<F extends Fields>(context: Context, section: Section<F>): PlainApi<F> {
  const { pve } = context;
  const { noun, type } = section;
  const nameOf = (key: Key<F>): string => (key as unknown as { name: string }).name;
  const collection = url`/cluster/sdn/${`${noun}s`}`;
  const pathOf = (key: Key<F>): string => collection + url`/${nameOf(key)}`;
  // No write carries a digest: it covers the whole file, and would be stale after the first edit of a batch.
  return stagedInSdn<F>(context, {
    subject: (key) => `${noun} ${nameOf(key)}`,
    role: { zone: zoneRole, vnet: vnetRole, controller: controllerRole }[noun],
    async read(key) {
      const found = await readStagedOrApplied(pve, pathOf(key), collection, (row) => row[noun] === nameOf(key));
      if (!found || found.type === type) return found;
      throw new Error(
        `The ${noun} ${nameOf(key)} has the type ${String(found.type)}, not ${type}. Use another name, or the resource for that type.`,
      );
    },
    create: (key, write) => (steady, lock) =>
      steady.post(collection, { [noun]: nameOf(key), type, ...write.set, ...lock }),
    update: (key, write) => (steady, lock) =>
      steady.put(pathOf(key), { ...section.repeat?.(write), ...write.params, ...lock }, { repeatable: true }),
    delete: (key) => (steady, lock) => steady.delete(pathOf(key), lock),
    async list() {
      const rows = (await pve.get<Row[]>(collection)).filter((row) => row.type === type);
      return rows.map((row) => ({ name: row[noun] }) as unknown as Key<F>);
    },
    review: (review) => section.review?.(review),
  });
}
