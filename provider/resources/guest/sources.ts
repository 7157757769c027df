import { type Config, type Path, formatPath, parsePath, valueAt } from "../../fields";
import type { Difference, Ledger } from "../../lifecycle";
import { digestOf } from "../inside/content";
import { ownerOf } from "../shared/volumes";
import { type GuestInputs, VMID, bakes, isTemplate } from "./fields";
import { identityIn } from "./identity";
import { stepDigest } from "./provision-fields";
import { stateIn } from "./state";
import type { Subject } from "./step";

/** The inputs that say what a guest is made from. */
export const SOURCE_PATH = /^(clone|osTemplate|sourceRevision|disks\.\w+\.importFrom)\b/;

const BAKED_DATA = ["userData", "vendorData"].map((name) => ["cloudInit", name]);

/** A digest of each source that the inputs state, by its path. A template's includes what its bake runs. */
export function sourcesIn(inputs: GuestInputs, forTemplate: boolean): Record<string, string> {
  const imports = Object.keys(valueAt(inputs, ["disks"]) ?? {}).map((slot) => ["disks", slot, "importFrom"]);
  const values: [Path, unknown][] = [
    [["clone"], inputs.clone && { ...inputs.clone, linked: inputs.clone.linked || undefined }],
    ...[["osTemplate"], ["sourceRevision"], ...imports].map((path): [Path, unknown] => [path, valueAt(inputs, path)]),
  ];
  if (forTemplate) {
    values.push([["provision"], (inputs.provision ?? []).map((step) => stepDigest(step ?? {}))]);
    if (bakes(inputs)) values.push(...BAKED_DATA.map((path): [Path, unknown] => [path, valueAt(inputs, path) ?? ""]));
  }
  return Object.fromEntries(
    values.flatMap(([path, value]) => (value === undefined ? [] : [[formatPath(path), digestOf(value).slice(0, 16)]])),
  );
}

type Sourced = Pick<Subject, "inputs" | "oldInputs" | "state" | "live" | "isUnknown">;

export const builtFrom = ({ oldInputs, state, live }: Omit<Sourced, "inputs" | "isUnknown">): Record<string, string> =>
  // Whoever imported a template may state a `provision` that it has had already.
  ({ ...sourcesIn(oldInputs, isTemplate(live) && oldInputs.provision !== undefined), ...state.sources });

/** The sources that differ from those that the guest was made from, or may. One that is stated for the first time does not. */
export function changedSources(subject: Sourced): Path[] {
  const { inputs, live, isUnknown } = subject;
  const built = Object.entries(builtFrom(subject));
  const now = built.length > 0 ? sourcesIn(inputs, isTemplate(live)) : {};
  return built
    .map(([name, digest]) => ({ path: parsePath(name), differs: (now[name] ?? digest) !== digest }))
    .filter(({ path }) => path[0] !== "disks" || live[String(path[1])] !== undefined)
    .filter(({ path }) => isTemplate(live) || SOURCE_PATH.test(formatPath(path)))
    .flatMap(({ path, differs }) => (differs || isUnknown(path) ? [path] : []));
}

/** PVE gives no container another root, and no template other disks. */
export const isRebuiltInPlace = ({ model, inputs, live }: Pick<Subject, "model" | "inputs" | "live">): boolean =>
  !("rootfs" in model.fields) && !isTemplate(live) && inputs.template !== true;

/** The changed sources that rebuild a VM in this update. */
export const rebuildCauses = (subject: Sourced & Pick<Subject, "model">): Path[] =>
  subject.inputs.onSourceChange === "rebuild" && isRebuiltInPlace(subject) ? changedSources(subject) : [];

/** A failed update keeps the old inputs, and a successful one may not have run: so this goes by what was built. */
export function sourceDifferences(subject: Sourced & Pick<Subject, "model">): Difference[] {
  if (subject.inputs.onSourceChange !== "rebuild") return [];
  const paths = changedSources(subject);
  const replace = !isRebuiltInPlace(subject);
  const obstacle = replace && paths[0] && replacementObstacle(subject);
  // Thrown, since the engine may delete the guest before it asks about the successor.
  if (obstacle) throw new Error(`${paths.map(formatPath).join(", ")} has changed, which replaces ${obstacle}`);
  return paths.map((path) => ({ path, replace }));
}

function replacementObstacle({ model, inputs, live }: Pick<Subject, "model" | "inputs" | "live">): string | undefined {
  if (isTemplate(live)) {
    return bakes(inputs) && String(inputs.vmId) === live[VMID]
      ? "the template. With its vmId declared it would be deleted before the bake, and lost if that fails. Omit vmId, or give a new one."
      : undefined;
  }
  const data = Object.keys(live).filter(
    (key) =>
      /^mp\d+$/.test(key) && model.volumes({ [key]: live[key] ?? "" }).some((volume) => ownerOf(volume) === live[VMID]),
  );
  return data.length === 0
    ? undefined
    : `the container, and would erase the data in its ${data.map((key) => `mountPoints.${key}`).join(", ")}. ` +
        'Move that data to a storage.Volume and mount it by its volume, or set onSourceChange: "ignore".';
}

/** A guest that this provider did not make is known by what PVE generated for it. */
export function revisionOf(config: Config, ledger: Readonly<Ledger>): string {
  const { revision } = stateIn(ledger);
  if (revision !== undefined) return revision;
  const first = Object.keys(ledger.baseline).length > 0 ? ledger.baseline : config;
  const { uuid, macs, created } = identityIn(first);
  return digestOf([config[VMID], uuid, macs, created]).slice(0, 16);
}
