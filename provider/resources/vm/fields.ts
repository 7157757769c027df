import {
  type Values,
  field,
  flag,
  group,
  list,
  otherKeys,
  restricted,
  setting,
  slotMap,
  text,
  exactText,
  storedAsBytes,
} from "../../fields";
import { CLONE, WAIT_FOR, cloneFields, guestFields, waitFields } from "../guest";
import { cloudInit } from "./cloud-init";
import { cpu, memory, numaNodes } from "./compute";
import { deviceFields } from "./devices";
import { cdroms, diskFormat, disks, efiDisk, tpm } from "./disks";
import { networks } from "./networks";
import { platformFields } from "./platform";

/** PVE's own bookkeeping, its older spellings of other keys, and the parameters of a write that are no options. */
export const RESERVED_KEYS =
  /^(digest|lock|meta|parent|snap(time|state)|vmstate|running.*|unused\d+|bootdisk|cdrom|smp|delete|revert|force|skiplock|background_delay|import-working-storage|node|vmid|pool)$/;

const namedFields = {
  ...guestFields,
  clone: group(
    CLONE,
    { ...cloneFields, format: setting(diskFormat, "The image format of a full clone's disks.") },
    { source: true },
  ),
  cpu,
  memory,
  numaNodes,
  ...platformFields,
  disks,
  cdroms,
  efiDisk,
  tpm,
  networks,
  ...deviceFields,
  cloudInit,
  waitFor: group(`${WAIT_FOR} All of it needs the guest agent.`, {
    ...waitFields,
    agent: setting(flag, "Wait until the agent answers."),
    cloudInit: setting(flag, "Wait until cloud-init has finished, and fail if it has failed."),
    command: setting(
      restricted(list(exactText, { repeated: true }), (words) => words.length > 0, "a program and its arguments"),
      "A program and its arguments, run in the guest without a shell until it exits with 0.",
    ),
  }),
};

export const vmFields = {
  ...namedFields,
  extraConfig: slotMap(
    "Extra",
    otherKeys(namedFields, RESERVED_KEYS),
    field("extra", storedAsBytes(text), "Options of a newer PVE, as PVE writes them."),
  ),
};

export type VmFields = typeof vmFields;
export type VmInputs = Values<VmFields>;
