import { type Call, flag, formats, formatted, required, text, type Validated } from "../core";
import { vmidParam } from "../guests/resources";
import { bandwidthLimit, options } from "./options";

const ownParams = {
  vmid: required(vmidParam),
  ostemplate: required(text({ maxLength: 255 })),
  storage: formatted(formats.storageId),
  pool: formatted(formats.poolId),
  password: text({ minLength: 5 }),
  "ssh-public-keys": text(),
  unprivileged: flag(),
  restore: flag(),
  force: flag(),
  unique: flag({ requires: "restore" }),
  start: flag(),
  bwlimit: bandwidthLimit,
  "ignore-unpack-errors": flag(),
  "ha-managed": flag({ only: 9 }),
};

export const createParams = { ...options, ...ownParams };

export type CreateCall = Call<Validated<typeof ownParams>>;
