import { type Config, isDevice, statedIn, toConfig } from "../../fields";
import { type Context, type Ledger, owe, settle } from "../../lifecycle";
import { scratchBaseline } from "../../plan";
import { type GuestEntry, type Pve, grantAdvice, isForbidden, isMissing } from "../../pve";
import { type GuestStatus, isRunning as runs } from "../shared/guest-status";
import { INTERFACES, LAST_ADDRESSES, ownInterfaces, withAddresses } from "./addresses";
import { unusedSlots } from "./drives";
import { type GuestInputs, NODE, POOL, STARTED, VMID, isRunning } from "./fields";
import { isOurs } from "./identity";
import { guestPath, guestsOn, pathOfConfig } from "./listing";
import type { GuestModel } from "./model";
import { currentOf, differingPaths, mergePending, pendingKeys } from "./pending";
import { REVISION } from "./provision-fields";
import { isMarked, withoutMark } from "./restart-mark";
import { revisionOf } from "./sources";
import { saveState, stateIn } from "./state";
import { tagStyle } from "./tags";
import { followVolumes } from "./volume-names";

/** The lock on what is left of a guest between the erasure of its disks and that of its config. */
export const DESTROYED = "destroyed";

/** How often a guest may be listed on a node that has no config for it, as happens while it migrates. */
const LOOKS = 4;

/**
 * What a read may take for granted. Once a guest has been found to be `ours`, our own work may change what it is known
 * by. While its node, pool and power are `followed` too, reading its config is enough.
 */
export type Certainty = "unproven" | "ours" | "followed";

/** `programs` are the inputs in state, and then those that an update is about to apply. */
export async function readGuest(
  { pve }: Context,
  model: GuestModel,
  ledger: Ledger,
  programs: readonly GuestInputs[],
  certainty: Certainty = "unproven",
): Promise<Config | undefined> {
  const { live: earlier } = ledger;
  const [inputs = {}] = programs;
  const found =
    (certainty === "followed" && (await readFollowed(pve, model, ledger))) || (await readAnew(pve, model, ledger));
  if (!found) return undefined;
  // A destroy that failed late has emptied the config, and with it all that the guest is known by.
  if (found.lock === DESTROYED) return { ...earlier, ...found };
  const more = await model.readMore?.(pve, found, ledger, certainty !== "unproven");
  const remembered = { [INTERFACES]: earlier[INTERFACES], [LAST_ADDRESSES]: earlier[LAST_ADDRESSES] };
  const unmarked = withoutMark(found);
  const reported = toConfig({ ...unmarked, ...more, ...(await tagStyle(pve, unmarked)), ...remembered });
  const config = withOutputs(model, reported, inputs);

  const isFirstLook = certainty === "unproven";
  if (isFirstLook && !(await isOurs(pve, model, ledger, config, inputs))) return undefined;
  await followVolumes(pve, model, ledger, config, { programs, isFirstLook });
  if (isFirstLook) {
    noteDetached(model, ledger, config, programs);
    noteKilledRestart(ledger, config, programs);
  }
  const { pending, owed, broken, knownSince = Math.floor(pve.clock.now() / 1000) } = stateIn(ledger);
  saveState(ledger, { knownSince, pending: pending.filter((key) => pendingKeys(config).includes(key)) });
  if (owed.includes("baseline") && config.lock === undefined && !broken) takeBaseline(model, ledger, config, inputs);
  return { ...config, [REVISION]: revisionOf(config, ledger) };
}

async function readFollowed(pve: Pve, { api }: GuestModel, { id, live }: Ledger): Promise<Config | undefined> {
  const rows = await pve.getIfExists(`${guestPath(api, live[NODE] ?? "", id)}/pending`);
  if (rows === undefined) return undefined;
  return {
    ...mergePending(rows),
    ...toConfig({ [VMID]: id, [NODE]: live[NODE], [POOL]: live[POOL], [STARTED]: live[STARTED] }),
  };
}

/** A guest can move between the list and the read, so "no such config" sends us back to the list. */
async function readAnew(pve: Pve, { api, noun }: GuestModel, { id, live }: Ledger): Promise<Config | undefined> {
  for (let look = 0; look < LOOKS; look++) {
    const entry = await pve.locate(Number(id), { fresh: look > 0 });
    if (entry?.type !== api) return undefined;
    const path = guestPath(api, entry.node, id);
    const [rows, listed] = await Promise.all([
      pve.getIfExists(`${path}/pending`),
      guestsOn(pve, api, entry.node, { guest: entry.vmid }),
    ]);
    if (rows === undefined) continue;
    // Only its own status tells a stopped VM that is being backed up from one that runs.
    const row = mergePending(rows).lock === "backup" ? undefined : listed.find(({ vmid }) => String(vmid) === id);
    const status = row ?? (await pve.getIfExists<GuestStatus>(`${path}/status/current`));
    if (status === undefined) continue;
    const pool = await poolOf(pve, entry, live[POOL]);
    return {
      ...mergePending(rows),
      ...toConfig({ [VMID]: id, [NODE]: entry.node, [POOL]: pool, [STARTED]: runs(status) }),
    };
  }
  throw new Error(
    `${noun} ${id} is listed, but its node has no config for it. If it is migrating, try again when that has ended.`,
  );
}

/** Only the node is taken from the cluster, so that an update can still be held against what state knew. */
export async function followRecovery({ pve }: Context, ledger: Ledger): Promise<boolean> {
  const last = ledger.live[NODE] ?? "";
  const node = (await pve.offlineNodes()).includes(last) ? (await pve.locate(Number(ledger.id)))?.node : undefined;
  if (node === undefined || node === last) return false;
  ledger.live = { ...ledger.live, [NODE]: node };
  return true;
}

/** The list leaves out a pool that the login may not audit, which is not the same as having left it. */
async function poolOf(pve: Pve, { vmid, pool }: GuestEntry, earlier: string | undefined): Promise<string | undefined> {
  if (pool !== undefined || earlier === undefined) return pool;
  try {
    // PVE tells anyone the members of a pool that is named, though its documentation asks for Pool.Audit.
    const [named] = await pve.getShared<{ members?: { vmid?: number }[] }[]>("/pools", { poolid: earlier });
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
function withOutputs(model: GuestModel, reported: Config, inputs: GuestInputs): Config {
  const view = (config: Config): Config => model.view?.(config) ?? config;
  const config = view(reported);
  const pending =
    pendingKeys(reported).length > 0 ? differingPaths(model.fields, view(currentOf(reported)), config) : [];
  const unused = Object.values(unusedSlots(config)).sort();
  return withAddresses(
    { ...config, "@pending": JSON.stringify(pending), "@unused": JSON.stringify(unused) },
    model.cards(config),
    inputs.waitFor?.cidr,
  );
}

/** A declared drive that somebody detached must come back with its data, not as a blank one. */
function noteDetached({ fields }: GuestModel, ledger: Ledger, config: Config, programs: readonly GuestInputs[]): void {
  const detached = { ...stateIn(ledger).detached };
  for (const { spot } of programs.flatMap((inputs) => statedIn(fields, inputs))) {
    if (!isDevice(spot) || !spot.node.options.dataOf) continue;
    const was = ledger.live[spot.key];
    if (config[spot.key] !== undefined) delete detached[spot.key];
    else if (was !== undefined) detached[spot.key] = was;
  }
  saveState(ledger, { detached });
}

/** A guest that still has the mark was in the middle of a restart when its run ended. */
function noteKilledRestart(ledger: Ledger, config: Config, programs: readonly GuestInputs[]): void {
  if (!isMarked(config)) return settle(ledger, "unmark");
  owe(ledger, "unmark");
  if (programs.at(-1)?.afterStart ?? programs[0]?.afterStart) {
    owe(ledger, "wait");
    owe(ledger, "afterStart");
  }
  if (!isRunning(config)) owe(ledger, "start");
  else saveState(ledger, { pending: pendingKeys(config) });
}

function takeBaseline(model: GuestModel, ledger: Ledger, config: Config, inputs: GuestInputs): void {
  const passed = new Set([model.nameKey, VMID, NODE, POOL, STARTED]);
  const made = Object.fromEntries(Object.entries(config).filter(([key]) => !passed.has(key)));
  ledger.baseline =
    inputs.clone || inputs.restore ? made : scratchBaseline(model.fields, inputs, made, model.origin(inputs));
  settle(ledger, "baseline");
}

/** Asks a running guest for its addresses, once. If it cannot tell, the last ones stand. */
export async function readAddresses(
  { pve }: Context,
  model: GuestModel,
  ledger: Ledger,
  inputs: GuestInputs,
): Promise<void> {
  const { live } = ledger;
  if (!isRunning(live)) return;
  const reported = await model.interfaces(pve, pathOfConfig(model.api, live), live).catch((error: unknown) => {
    // Addresses are a courtesy to a login that has no right to the agent.
    if (isForbidden(error)) return undefined;
    throw error;
  });
  if (!reported) return;
  const cards = model.cards(live);
  const interfaces = JSON.stringify(ownInterfaces(reported, cards));
  ledger.live = withAddresses({ ...live, [INTERFACES]: interfaces }, cards, inputs.waitFor?.cidr);
}
