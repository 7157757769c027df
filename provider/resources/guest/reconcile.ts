import { isDeepStrictEqual } from "node:util";
import { owe, settle } from "../../lifecycle";
import type { Change } from "../../plan";
import { chartCourse, isTemplate } from "./course";
import { detachments, eraseDetached } from "./drives";
import { NODE, POOL, STARTED, VMID } from "./fields";
import { RESTART, START, WAIT, recall, remember } from "./memo";
import { migrate } from "./migrate";
import { pendingKeys } from "./pending";
import { shutDown, start } from "./power";
import { loseTrack } from "./read";
import type { GuestSession } from "./session";
import { forgetSources } from "./sources";
import type { Course } from "./type";
import { awaitGuest, awaitsSomething } from "./wait";

/** These have steps of their own. */
const NOT_OPTIONS = new Set([VMID, NODE, POOL, STARTED, "template"]);
/** A write can call for another: an imported disk is then grown, and PVE edits the boot order. */
const ROUNDS = 5;
const BROKEN_GROUPS = Symbol("reboot groups in which a guest has failed");

/** Takes a guest that exists to what its program says. Every step looks first, so a second run finishes a failed one. */
export async function reconcile(guest: GuestSession): Promise<void> {
  const { pve, job, type } = guest;
  const course = chartCourse(type, job.plan(), job.ledger, job.inputs, job.oldInputs);
  // A guest that a failed restart left down still holds up its group.
  const resumes =
    job.ledger.owed.some((step) => step === START || step === WAIT) && job.ledger.memo.temporaryName === undefined;
  const group = course.restarts || resumes ? job.inputs.rebootGroup : undefined;
  const broken = pve.perCluster(BROKEN_GROUPS, () => new Map<string, string>());
  const run = async (): Promise<void> => {
    try {
      await follow(guest, course);
    } catch (error) {
      loseTrack(job.ledger);
      if (group !== undefined) broken.set(group, guest.label);
      throw error;
    }
  };
  if (group === undefined) return run();

  pve.status(`waiting for its turn in the reboot group ${group}`);
  await pve.exclusive(`reboot group ${group}`, async () => {
    if (broken.has(group))
      throw new Error(
        `Left as it is, because ${broken.get(group)} of the reboot group "${group}" failed. Mend that first.`,
      );
    await run();
  });
}

async function follow(guest: GuestSession, course: Course): Promise<void> {
  const { job, type } = guest;
  const { ledger, inputs, oldInputs } = job;
  const plan = job.plan();
  const erased = detachments(type, plan, guest.live, inputs).filter(({ fate }) => fate === "erased");
  remember(ledger, "erase", [...recall(ledger, "erase"), ...erased.map(({ volume }) => volume)]);
  if (course.restarts && type.wantsRestart?.(plan, inputs, oldInputs, ledger)) owe(ledger, RESTART);
  if (!isDeepStrictEqual(inputs.waitFor, oldInputs.waitFor)) owe(ledger, WAIT);
  guest.acceptsPending = course.restarts || inputs.reboot === "never";

  if (!course.runsAfter || course.stopFor) await takeDown(guest, course);
  if (course.migration) await migrate(guest, course.migration.to);
  delete ledger.memo.node;
  delete ledger.memo.storage;
  await joinPool(guest);
  await configure(guest);
  await guest.attempt(async () => type.configured?.(guest, course));
  if (needsRestart(guest, course)) {
    await takeDown(guest, course);
    await configure(guest);
  }
  await guest.attempt(() => eraseDetached(guest, type));
  await guest.attempt(async () => type.tidy?.(guest));
  if (isTemplate(job.plan().target)) await makeTemplate(guest);
  if (course.runsAfter) await bringUp(guest);
  ledger.memo = Object.fromEntries(
    Object.entries(ledger.memo).filter(([key]) => !/^(detached |refused$|temporaryName$|name$)/.test(key)),
  );
}

async function takeDown(guest: GuestSession, { runsAfter }: Course): Promise<void> {
  if (!guest.isRunning) return;
  if (runsAfter) owe(guest.job.ledger, START);
  await shutDown(guest);
  settle(guest.job.ledger, RESTART);
  // The stop has applied what was pending.
  await guest.reread();
}

async function bringUp(guest: GuestSession): Promise<void> {
  const { ledger, inputs } = guest.job;
  if (!guest.isRunning) {
    owe(ledger, WAIT);
    await start(guest);
    if (pendingKeys(guest.live).length > 0) await guest.reread();
  }
  settle(ledger, START);
  if (ledger.owed.includes(WAIT) && awaitsSomething(inputs)) await awaitGuest(guest);
}

function needsRestart(guest: GuestSession, { restarts }: Course): boolean {
  const { ledger, inputs } = guest.job;
  const pending = recall(ledger, "pending");
  if (!guest.isRunning || inputs.reboot === "never" || (pending.length === 0 && !ledger.owed.includes(RESTART)))
    return false;
  if (restarts) return true;
  throw new Error(
    `PVE applies ${pending.join(", ")} only at a restart, which the preview did not announce. ` +
      'Run "pulumi up" again to restart it, or set reboot: "never" to leave it pending.',
  );
}

function optionChanges({ job, type, live }: GuestSession): Change[] {
  const changes = job.plan().changes.filter(({ key }) => !NOT_OPTIONS.has(key));
  const { name, temporaryName } = job.ledger.memo;
  const unnamed =
    temporaryName !== undefined &&
    live[type.nameKey] === temporaryName &&
    !changes.some(({ key }) => key === type.nameKey);
  return unnamed ? [...changes, { key: type.nameKey, before: temporaryName, after: name, edits: [] }] : changes;
}

async function configure(guest: GuestSession): Promise<void> {
  let earlier: Change[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const changes = optionChanges(guest);
    if (changes.length === 0 || isDeepStrictEqual(changes, earlier)) return;
    earlier = changes;
    await guest.attempt(async () => {
      const left = optionChanges(guest);
      await guest.type.configure(guest, left);
      guest.job.wrote(left);
    });
  }
}

function joinPool(guest: GuestSession): Promise<void> {
  return guest.attempt(async () => {
    const change = guest.job.plan().changes.find(({ key }) => key === POOL);
    if (!change) return;
    const params = change.after
      ? { poolid: change.after, "allow-move": true }
      : { poolid: change.before, delete: true };
    await guest.pve.put("/pools", { ...params, vms: guest.vmid });
    guest.note({ [POOL]: change.after });
  });
}

function makeTemplate(guest: GuestSession): Promise<void> {
  const { pve } = guest;
  return guest.attempt(async () => {
    if (isTemplate(guest.live)) return;
    const { upid } = await pve.task(
      "POST",
      `${guest.path}/template`,
      {},
      { label: `making ${guest.label} a template` },
    );
    // For a container PVE starts a task, and does not name it.
    if (upid === undefined) await pve.waitForIdle(guest.node, { vmid: guest.vmid });
    forgetSources(pve);
    await guest.reread();
    if (!isTemplate(guest.live)) throw new Error(`PVE did not make ${guest.label} a template. See its task log.`);
  });
}
