import { field, flag, list, oneOf, type ValueType } from "../../fields";

type Vanished = "acl" | "entry" | "properties";

const NONE = "none";
const parts = list(oneOf<Vanished>("acl", "entry", "properties"), { unordered: true });
const vanished: ValueType<Vanished[]> = {
  ...parts,
  encode: (values) => parts.encode(values) || NONE,
  decode: (raw) => (raw === NONE ? [] : parts.decode(raw)),
};

export const syncScope = oneOf("users", "groups", "both");

export const syncOptions = {
  enableNew: field("enable-new", flag, "Whether users who are new to PVE can log in at once. PVE assumes so."),
  removeVanished: field(
    "remove-vanished",
    vanished,
    "What to remove when the directory no longer has it: users and groups (`entry`), their `properties`, their `acl` entries.",
  ),
};
