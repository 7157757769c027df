import {
  type Path,
  type ValueType,
  type Values,
  flag,
  json,
  objects,
  oneOf,
  output,
  setting,
  text,
} from "../../fields";
import type { Inspection } from "../../lifecycle";
import { vmId } from "../common";
import { contentHash, digestOf } from "../inside/content";
import { MODE, OWNER, commandFields, contentFields, fileMode, fileOwner, guestPath, script } from "../inside/fields";

export const REVISION = "@revision";

const stepFields = {
  run: setting(script, "A script to run. Give this or `file`."),
  ...commandFields,
  file: setting(guestPath, "The path of a file to write, over any that is there."),
  ...contentFields,
  mode: setting(fileMode, MODE),
  owner: setting(fileOwner, OWNER),
};
export type ProvisionStep = Values<typeof stepFields>;

/** Equal for steps that do the same. */
export const stepDigest = ({ text, source, timeout, ...step }: ProvisionStep): string =>
  digestOf({ ...step, content: contentHash({ text, source }) }).slice(0, 16);

const steps: ValueType<ProvisionStep[]> = {
  ...objects("Provision", stepFields),
  canonical: (raw) => (JSON.parse(raw) as (ProvisionStep | null)[]).map((step) => stepDigest(step ?? {})).join(),
};

const hookFields = {
  run: setting(script, "The script.", { required: true }),
  vmId: setting(vmId, "Another guest to run it in."),
  ...commandFields,
};
export type Hook = Values<typeof hookFields>;
const hook = json<Hook>({ kind: "object", name: "Hook", fields: hookFields });

/** What runs inside a guest, and what makes it again from a new source. */
export const provisionFields = {
  provision: setting(
    steps,
    "Scripts and files, in order, after the first start and after each rebuild. A new or changed step runs with those after it. A template is booted for them.",
    { acts: true },
  ),
  seal: setting(flag, "Whether a baked template loses its machine id, SSH host keys and cloud-init state.", {
    absent: true,
  }),
  beforeStop: setting(
    hook,
    "Runs before the provider stops or deletes the guest. If it fails, the guest keeps running.",
  ),
  afterStart: setting(
    hook,
    "Runs once `waitFor` is met after the provider has started the guest again, within its turn in `rebootGroup`.",
  ),
  sourceRevision: setting(text, "The `revision` of its image or template. A change counts as a change of source."),
  onSourceChange: setting(
    oneOf("ignore", "rebuild"),
    "What a change of `clone`, `importFrom`, `osTemplate` or `sourceRevision` does. A VM is rebuilt in place; a container or a template is replaced.",
    { absent: "ignore" },
  ),
  revision: output(REVISION, text, "Changes when the guest is made, baked or rebuilt.", { always: true }),
};

const FOR_RUN = ["interpreter", "environment", "timeout"];
const FOR_FILE = ["text", "source", "mode", "owner"];

export function validateProvision({ inputs, isStated, isUnknown, refuse }: Inspection<typeof provisionFields>): void {
  for (const index of inputs.provision?.keys() ?? []) {
    const at = (name: string): Path => ["provision", index, name];
    const [runs, writes] = [isStated(at("run")), isStated(at("file"))];
    if (runs && writes && isUnknown(at("run")) && isUnknown(at("file"))) continue;
    if (runs === writes) refuse(["provision", index], "needs either run or file.");
    else if (writes && isStated(at("text")) === isStated(at("source")))
      refuse(["provision", index], "needs either text or source for its file.");
    for (const name of runs === writes ? [] : (runs ? FOR_FILE : FOR_RUN).filter((other) => isStated(at(other))))
      refuse(at(name), `is for a step with ${runs ? "file" : "run"}. Leave it out, or make it a step of its own.`);
  }
}
