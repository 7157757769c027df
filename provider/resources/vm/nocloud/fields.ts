import { type Values, exactText, oneOf, setting } from "../../../fields";
import { storageId } from "../../common";
import { type InlineData, dataFields } from "./data";

const acts = { acts: true } as const;

export const inlineFields = {
  userData: setting(
    exactText,
    "Cloud-config YAML, a script, or data for Talos, Ignition or Cloudbase-Init. With any of the four data fields, an image built from them and the VM's user, keys, name and addresses takes the place of PVE's drive.",
    acts,
  ),
  userDataFormat: setting(
    oneOf("raw", "cloudConfig"),
    "Whether `userData` reaches the guest byte for byte, or is checked and merged for cloud-init. If omitted, its content tells.",
    acts,
  ),
  vendorData: setting(exactText, "Cloud-config YAML or a script, which `userData` overrides key by key.", acts),
  networkData: setting(
    exactText,
    "A whole network configuration, version 1 or 2, in place of `ipConfig` and the DNS fields.",
    acts,
  ),
  metaData: setting(
    exactText,
    "Instance metadata as YAML. An `instance-id` in it keeps changes from making a new instance.",
    acts,
  ),
  imageStorage: setting(
    storageId,
    "The ISO storage for that image. If omitted, one that the node can reach, shared if there is one.",
    acts,
  ),
};

/** The part of a VM's inputs that matters here. */
export interface InlineInputs {
  readonly cloudInit?: Values<typeof inlineFields>;
}

export function inlineDataOf({ cloudInit = {} }: InlineInputs): InlineData | undefined {
  const stated = dataFields.filter((name) => cloudInit[name] !== undefined);
  if (stated.length === 0) return undefined;
  return Object.fromEntries([...stated, "userDataFormat" as const].map((name) => [name, cloudInit[name]]));
}

export const changedData = (inputs: InlineInputs, oldInputs: InlineInputs): string[] =>
  [...dataFields, "userDataFormat" as const]
    .filter((name) => inputs.cloudInit?.[name] !== oldInputs.cloudInit?.[name])
    .map((name) => `cloudInit.${name}`);

export const hasFixedInstanceId = ({ cloudInit }: InlineInputs): boolean =>
  /(^|[{,])[ \t]*["']?instance-id["']?\s*:/m.test(cloudInit?.metaData ?? "");
