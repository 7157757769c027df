import { type Path, formatPath, isOption, rootOf, spotsIn, valueAt } from "../../../fields";
import { isKept } from "../../../plan";
import * as engine from "../../guest";
import type { Action, Guest, Situation, Step } from "../../guest";
import { awaitReady } from "../agent";
import { fileOf } from "../drive-format";
import type { VmFields } from "../fields";
import { type Scope, oldDisks, otherUses, pathOfDisk, scopeOf } from "./disks";
import { Donor, destroyDonor } from "./donor";
import { journalIn, stands } from "./journal";
import { prepare } from "./prepare";
import { canGoBack, discard, eraseUnused, goBack, writeAll } from "./swap";

type Vm = Guest<VmFields>;
type Now = Situation<VmFields>;

/** Undoes what a killed run left of a rebuild, which is then made again from the start if the program still asks. */
export const undoInterrupted: Step<VmFields> = (now) => {
  const { live, state } = now;
  const journal = journalIn(live);
  if (!journal || stands(journal, state)) return [];
  const isSwapped = canGoBack(journal, live);
  const message = isSwapped
    ? `An earlier rebuild was interrupted. The VM goes back to its old disks, and ${journal.volumes?.join(", ")} is ERASED.`
    : "An earlier rebuild was interrupted, and the disks that it made are erased.";
  const run = async (vm: Vm): Promise<void> => {
    vm.remember({ rebuild: undefined });

    await goBack(vm);
    await discard(vm);
  };
  // A rebuild that follows has announced all of this.
  const harm = isSwapped && engine.rebuildCauses(now).length === 0 ? "go back" : undefined;
  return [{ harm, notice: { path: [], message }, unknownOutputs: ["disks", "unusedDisks"], run }];
};

function unknownOutputs({ model, live, inputs }: Now, { clones }: Scope, slots: string[]): (Path | string)[] {
  const inherited = (clones ? spotsIn(rootOf(model.fields), live) : [])
    .filter(
      (spot) =>
        isOption(spot) && !isKept(spot.node) && !spot.key.startsWith("@") && valueAt(inputs, spot.path) === undefined,
    )
    .map(({ path }) => path);
  const disks = clones ? [["disks"], ["efiDisk"], ["tpm"]] : slots.map(pathOfDisk);
  return [
    "revision",
    "unusedDisks",
    "pendingChanges",
    "ipv4Address",
    "ipv6Address",
    "interfaces",
    ...disks,
    ...inherited,
  ];
}

/** Says what a rebuild costs, and makes the new disks while the VM still runs. */
export const prepareRebuild: Step<VmFields> = (now) => {
  const { goal, inputs, live, plan, isUnknown } = now;
  const causes = engine.rebuildCauses(now);
  const [path] = causes;
  if (!path) return [];
  const refuse = (message: string): Action<VmFields>[] => [{ refusal: { path, message: `has changed, ${message}` } }];
  const scope = scopeOf(now, causes);
  if (!scope.clones && scope.imports.length === 0)
    return refuse("but the VM has no clone or importFrom to be rebuilt from.");
  if (engine.isProtected(plan.target)) return refuse("but a protected VM is not rebuilt. Declare protection: false.");
  if (goal.rebuildFor && inputs.reboot === "never")
    return refuse('and a rebuild stops the VM, but reboot is "never". Allow the restart.');

  const old = oldDisks(now, scope);
  const isOpen = causes.every((cause) => isUnknown(cause));
  const options = scope.clones ? " Options that the program does not declare become the new source's." : "";
  const message = `${isOpen ? "is not known yet. If it changes, the" : "has changed, so the"} VM is rebuilt in place${goal.rebuildFor ? ", with a restart" : ""}.${options}`;
  const snapshots = live.parent === undefined ? "" : ", unless a snapshot holds it";
  const erasures = old.map(({ slot, isCertain, ...disk }): Action<VmFields> => {
    const condition = isCertain ? "" : " if the new source has a disk in that slot";
    const fate = `${isOpen ? "may be" : "is"} ERASED with all its data (${engine.describeVolume(disk)}) by the rebuild${condition}${snapshots}.`;
    return { harm: engine.erasureOf(disk), notice: { path: pathOfDisk(slot), message: fate } };
  });
  const rebuild: Action<VmFields> = {
    harm: `rebuild for ${causes.map(formatPath).join(", ")}`,
    notice: { path, message },
    unknownOutputs: unknownOutputs(
      now,
      scope,
      old.map(({ slot }) => slot),
    ),
    async run(vm) {
      await tidy(vm);
      await prepare(vm, scope, old);
    },
    undo: (vm) => rollBack(vm, now),
  };
  return [rebuild, ...erasures];
};

/** An earlier attempt's donor goes. Its disks go too, unless that rebuild stands. */
async function tidy(vm: Vm): Promise<void> {
  const journal = journalIn(vm.live);
  await (journal && stands(journal, vm.state) ? destroyDonor(vm, new Donor(vm, journal.donor, vm.node)) : discard(vm));
}

async function rollBack(vm: Vm, { goal }: Now): Promise<string | undefined> {
  const { rebuild } = vm.state;
  if (rebuild) {
    vm.ledger.baseline = rebuild.formerBaseline;
    await goBack(vm);
  }
  const restarts = rebuild !== undefined && goal.ranBefore && goal.runsAfter && !vm.isRunning;
  if (restarts) {
    vm.owe("wait");
    await engine.powerOn(vm);
    vm.settle("start");
    await vm.reread();
  }
  await tidy(vm);
  vm.remember({ rebuild: undefined });
  if (!rebuild || !vm.state.owed.some((step) => step === "wait" || step === "start")) return undefined;
  const remark = `${vm.label} is back on its old disks${vm.isRunning ? ", and runs" : ""}. The new ones were erased.`;
  if (!vm.isRunning || !vm.state.owed.includes("afterStart")) return remark;
  try {
    await engine.awaitGuest(vm, awaitReady);
    await engine.runAfterStart(vm);
    return remark;
  } catch (error) {
    return `${remark}\nIts afterStart is still to succeed: ${(error as Error).message}`;
  }
}

export const swapDisks: Step<VmFields> = ({ goal, state: { rebuild } }) => {
  if (!rebuild) return [];
  const run = async (vm: Vm): Promise<void> => {
    if (vm.isRunning) await engine.takeDown(vm, goal.runsAfter);
    const { volumes = [], former = {} } = journalIn(vm.live) ?? {};
    const expected = [...volumes, ...rebuild.doomed.map(({ volume }) => volume)];
    const changed = Object.keys(former).find((key) => {
      const volume = fileOf(former[key] ?? "");
      return expected.includes(volume) && vm.live[key] !== undefined && !expected.includes(fileOf(vm.live[key]));
    });
    if (changed) throw new Error(`${changed} of ${vm.label} was changed meanwhile. Run "pulumi up --refresh".`);
    vm.ledger.baseline = rebuild.baseline;
    await writeAll(vm, rebuild.swap);
  };
  return [{ run }];
};

/** The new system has met `waitFor`, so there is no going back. */
export const acceptRebuild: Step<VmFields> = ({ inputs, live, state }) => {
  const { rebuild } = state;
  if (!rebuild) return [];
  const run = (vm: Vm): void => {
    const { revision } = journalIn(live) ?? {};
    vm.remember({
      rebuild: undefined,
      revision,
      sources: { ...state.sources, ...engine.sourcesIn(inputs, false) },
      provisioned: [],
      replaced: [...state.replaced, ...rebuild.doomed],
    });
    vm.note({ [engine.REVISION]: revision });
  };
  return [{ run }];
};

/** Erases the old disks, last of all. */
export const finishRebuild: Step<VmFields> = ({ live, state }) => {
  const { replaced } = state;
  const unused = Object.values(engine.unusedSlots(live));
  const doomed = replaced.filter(({ volume }) => unused.includes(volume));
  const hasDonor = stands(journalIn(live), state);
  if (replaced.length === 0 && !hasDonor) return [];
  const run = async (vm: Vm): Promise<void> => {
    const snapshots = live.parent === undefined ? [] : await engine.snapshotConfigs(vm.pve, "qemu", live);
    const volumes = doomed.map(({ volume }) => volume);
    const uses = [
      ...snapshots.flatMap(({ name, config }) =>
        vm.model.volumes(config).map((volume) => ({ volume, user: `the snapshot "${name}"` })),
      ),
      ...(await otherUses(vm.context, live, volumes)),
    ].filter(({ volume }) => volumes.includes(volume));
    if (uses.length > 0) vm.pve.warn(`Kept in unusedDisks: ${engine.describeUses(uses)}.`);
    await eraseUnused(
      vm,
      volumes.filter((volume) => !uses.some((use) => use.volume === volume)),
    );
    vm.remember({ replaced: [] });
    if (hasDonor) await tidy(vm);
  };
  const erasures = doomed.map((disk): Action<VmFields> => ({
    harm: engine.erasureOf(disk),
    notice: { path: [], message: `ERASES ${engine.describeVolume(disk)}, which an earlier rebuild replaced.` },
    unknownOutputs: ["unusedDisks"],
    run: () => undefined,
  }));
  return [...erasures, { run }];
};
