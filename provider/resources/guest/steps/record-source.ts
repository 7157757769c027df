import { randomBytes } from "node:crypto";
import { formatPath } from "../../../fields";
import { isTemplate } from "../fields";
import type { Guest } from "../guest";
import { REVISION } from "../provision-fields";
import { builtFrom, changedSources, rebuildCauses, sourcesIn } from "../sources";
import type { Action, Step } from "../step";

export const newRevision = (): string => randomBytes(8).toString("hex");

/** Notes what the guest is made from, unless a rebuild is still to make it so. */
export const recordSource: Step = (now) => {
  const { inputs, plan, state, isUnknown } = now;
  const ignored = inputs.onSourceChange === "rebuild" ? [] : changedSources(now);
  const notices = ignored.map((path): Action => {
    const fate = isUnknown("onSourceChange")
      ? "may rebuild the guest"
      : "matters at create only, so this changes nothing in PVE";
    const replacing = `the resource option replaceOnChanges: ["${formatPath(path)}"]`;
    return { notice: { path, message: `${fate}. To follow it, set onSourceChange: "rebuild", or ${replacing}.` } };
  });
  const isNew = state.temporaryName !== undefined && state.revision === undefined;
  const run = (guest: Guest): void => {
    const [before, stated] = [builtFrom(now), sourcesIn(inputs, isTemplate(plan.target))];
    guest.remember({ sources: rebuildCauses(now).length > 0 ? before : { ...before, ...stated } });
    if (!isNew) return;
    const revision = newRevision();
    guest.remember({ revision, isCloned: inputs.clone !== undefined });
    guest.note({ [REVISION]: revision });
  };
  return [...notices, { run }];
};
