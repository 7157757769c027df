import { type Config, isDevice, statedIn, toConfig } from "../../fields";
import { type Context, type Ledger, settle } from "../../lifecycle";
import { scratchBaseline } from "../../plan";
import { type GuestEntry, type Pve, grantAdvice, isForbidden, isMissing, url } from "../../pve";
import type { PoolReply } from "../pool/pool";
import { INTERFACES, withAddresses } from "./addresses";
import { type GuestInputs, NODE, POOL, STARTED, VMID } from "./fields";
import { BASELINE, BROKEN, detachedKey, recall, remember } from "./memo";
import { currentOf, differingPaths, mergePending, pendingKeys } from "./pending";
import { statedAs } from "./stated";
import { tagStyle } from "./tags";
import type { GuestType } from "./type";

/** The ledgers whose guest was found to be ours in this operation. Our own work may change what we know it by. */
const recognised = new WeakSet<Ledger>();
/** Those whose node, pool and power we have followed since, so that reading the config is enough. */
const followed = new WeakSet<Ledger>();

export function follow(ledger: Ledger): void {
  recognised.add(ledger);
  followed.add(ledger);
}

/** After a failure or a lost reply, the next read looks at everything. */
export const loseTrack = (ledger: Ledger): void => void followed.delete(ledger);

/** The next read also makes sure that the id has not gone to a stranger. */
export function doubt(ledger: Ledger): void {
  recognised.delete(ledger);
  followed.delete(ledger);
}

/** The lock on what is left of a guest between the erasure of its disks and that of its config. */
export const DESTROYED = "destroyed";

export const guestPath = (type: Pick<GuestType, "api">, node: string, vmid: number | string): string =>
  url`/nodes/${node}/${type.api}/${vmid}`;

export interface NodeGuest {
  vmid: number | string;
  name?: string;
  status?: string;
  template?: number;
  tags?: string;
}

/** Unlike the cluster's list, a node's has current names and states. */
export const guestsOn = (
  pve: Pve,
  type: Pick<GuestType, "api">,
  node: string,
  about?: { guest: number },
): Promise<NodeGuest[]> => pve.getShared<NodeGuest[]>(url`/nodes/${node}/${type.api}`, undefined, about);

const FIRST_SIGHT = Symbol("first sight");

/** The guests before this run made any. The list is kept, not its promise, which would share one caller's timeout. */
export async function guestsAtFirstSight(pve: Pve): Promise<GuestEntry[]> {
  const sight = pve.perCluster<{ guests?: GuestEntry[] }>(FIRST_SIGHT, () => ({}));
  const guests = sight.guests ?? (await pve.guests());
  return (sight.guests ??= guests);
}

export async function readGuest(
  context: Context,
  type: GuestType,
  ledger: Ledger,
  inputs: GuestInputs,
): Promise<Config | undefined> {
  const { pve } = context;
  const earlier = ledger.live;
  const found =
    (followed.has(ledger) && (await readFollowed(pve, type, ledger))) || (await readAnew(pve, type, ledger));
  if (!found) return undefined;
  // A destroy that failed late has emptied the config, and with it all that the guest is known by.
  if (found.lock === DESTROYED) return { ...earlier, ...found };
  const path = guestPath(type, found[NODE] ?? "", ledger.id);
  const reported = { ...found, ...(await type.readMore?.(pve, path, found, ledger)), ...(await tagStyle(pve, found)) };
  const config = describeGuest(type, toConfig({ ...reported, [INTERFACES]: earlier[INTERFACES] }), inputs);

  if (!recognised.has(ledger)) {
    if (!isOurs(type, ledger, config, inputs)) return undefined;
    noteDetached(type, ledger, config, inputs);
  }
  follow(ledger);
  remember(
    ledger,
    "pending",
    recall(ledger, "pending").filter((key) => pendingKeys(config).includes(key)),
  );
  const isWhole = config.lock === undefined && ledger.memo[BROKEN] === undefined;
  if (ledger.owed.includes(BASELINE) && isWhole) takeBaseline(type, ledger, config, inputs);
  return config;
}

async function readFollowed(pve: Pve, type: GuestType, { id, live }: Ledger): Promise<Config | undefined> {
  const rows = await pve.getIfExists(`${guestPath(type, live[NODE] ?? "", id)}/pending`);
  if (rows === undefined) return undefined;
  return {
    ...mergePending(rows),
    ...toConfig({ [VMID]: id, [NODE]: live[NODE], [POOL]: live[POOL], [STARTED]: live[STARTED] }),
  };
}

/** A guest can move between the list and the read, so "no such config" sends us back to the list. */
async function readAnew(pve: Pve, type: GuestType, { id, live }: Ledger): Promise<Config | undefined> {
  for (let attempt = 0; attempt < 4; attempt++) {
    const entry = await pve.locate(Number(id), { fresh: attempt > 0 });
    if (entry?.type !== type.api) return undefined;
    const path = guestPath(type, entry.node, id);
    const [rows, listed] = await Promise.all([
      pve.getIfExists(`${path}/pending`),
      guestsOn(pve, type, entry.node, { guest: entry.vmid }),
    ]);
    if (rows === undefined) continue;
    const { status } =
      listed.find(({ vmid }) => String(vmid) === id) ?? (await pve.get<NodeGuest>(`${path}/status/current`));
    const pool = await poolOf(pve, entry, live[POOL]);
    return {
      ...mergePending(rows),
      ...toConfig({ [VMID]: id, [NODE]: entry.node, [POOL]: pool, [STARTED]: status === "running" }),
    };
  }
  throw new Error(
    `${type.noun} ${id} is listed, but its node has no config for it. If it is migrating, try again when that has ended.`,
  );
}

/** The list leaves out a pool that the login may not audit, which is not the same as having left it. */
async function poolOf(pve: Pve, { vmid, pool }: GuestEntry, earlier: string | undefined): Promise<string | undefined> {
  if (pool !== undefined || earlier === undefined) return pool;
  try {
    // PVE tells anyone the members of a pool that is named, though its documentation asks for Pool.Audit.
    const [named] = await pve.getShared<PoolReply[]>("/pools", { poolid: earlier });
    if (!named?.members?.some((member) => member.vmid === vmid)) return undefined;
  } catch (error) {
    if (isMissing(error)) return undefined;
    if (!isForbidden(error)) throw error;
  }
  const advice = grantAdvice(pve.principal, `/pool/${earlier}`, ["Pool.Audit"]);
  pve.warn(`PVE's list of guests hides this one's pool, which is taken to be "${earlier}" still.\n${advice}`);
  return earlier;
}

/** Adds the outputs that follow from a config. */
export function describeGuest(type: GuestType, reported: Config, inputs: GuestInputs): Config {
  const view = (config: Config): Config => type.view?.(config) ?? config;
  const config = view(reported);
  const pending =
    pendingKeys(reported).length > 0 ? differingPaths(type.fields, view(currentOf(reported)), config) : [];
  const unused = Object.values(unusedSlots(config)).sort();
  return withAddresses(
    { ...config, "@pending": JSON.stringify(pending), "@unused": JSON.stringify(unused) },
    type.cards(config),
    inputs.waitFor?.cidr,
  );
}

export const unusedSlots = (config: Config): Config =>
  Object.fromEntries(Object.entries(config).filter(([key]) => /^unused\d+$/.test(key)));

function isOurs(type: GuestType, { id, live, memo, owed }: Ledger, config: Config, inputs: GuestInputs): boolean {
  const name = config[type.nameKey];
  // A half-made clone has no name yet.
  if (owed.includes(BASELINE)) return name === memo.temporaryName || (name === undefined && config.lock !== undefined);

  // What a program declares, a stranger may declare too.
  const declared = statedAs(type, inputs, "macAddress", "uuid").map((value) => value.toLowerCase());
  const recorded = type.identifiers(live).filter((identifier) => !declared.includes(identifier));
  const present = type.identifiers(config);
  if (recorded.length === 0 || recorded.some((identifier) => present.includes(identifier))) return true;
  if (name !== live[type.nameKey]) return false;
  throw new Error(
    `${type.noun} ${id} has the name in state, "${name}", but none of its UUID and MAC addresses: it seems to be another guest, and was left alone. ` +
      `Forget the old one with "pulumi state delete"; then, to manage this one, run "pulumi import proxmox:${type.token} <name> ${id}".`,
  );
}

/** A declared drive that somebody detached must come back with its data, not as a blank one. */
function noteDetached(type: GuestType, { live, memo }: Ledger, config: Config, inputs: GuestInputs): void {
  for (const { spot } of statedIn(type.fields, inputs)) {
    if (!isDevice(spot) || !spot.node.options.dataOf) continue;
    const was = live[spot.key];
    if (config[spot.key] !== undefined) delete memo[detachedKey(spot.key)];
    else if (was !== undefined) memo[detachedKey(spot.key)] = was;
  }
}

function takeBaseline(type: GuestType, ledger: Ledger, config: Config, inputs: GuestInputs): void {
  const passed = new Set([type.nameKey, VMID, NODE, POOL, STARTED]);
  const born = Object.fromEntries(Object.entries(config).filter(([key]) => !passed.has(key)));
  ledger.baseline =
    inputs.clone || inputs.restore ? born : scratchBaseline(type.fields, inputs, born, type.startingValues(inputs));
  settle(ledger, BASELINE);
}
