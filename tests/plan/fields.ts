import {
  device,
  devices,
  field,
  flag,
  group,
  growsOnly,
  int,
  numbered,
  propertyString,
  setting,
  size,
  text,
  within,
} from "../../provider/fields";

const parts = propertyString();

/** A small kind with one field of each sort that the planner tells apart. */
export const fields = {
  name: field("name", text, "", { keep: true }),
  kind: field("kind", text, "", { effect: "replace" }),
  realm: field("realm", text, "", { needed: true }),
  owner: field("owner", text, "", { required: true }),
  comment: field("comment", text, ""),
  label: field("label", { ...text, isUnescaped: true }, ""),
  tags: field("tags", text, ""),
  enabled: field("enabled", flag, "", { absent: true }),
  password: field("password", text, "", { writeOnly: "masked" }),
  key: field("key", text, "", { writeOnly: "hidden" }),
  order: field("order", text, "", {
    restore: (baseline, config) =>
      baseline
        ?.split(";")
        .filter((slot) => slot in config)
        .join(";"),
  }),
  timeout: setting(int(), ""),
  startup: group(
    "",
    within("startup", parts, {
      up: field("up", int(), ""),
      down: field("down", int(), ""),
      mode: field("mode", text, "", { keep: true }),
    }),
  ),
  networks: devices("Nic", "", {
    slots: numbered({ net: 4 }),
    format: parts,
    startingValues: { model: "virtio" },
    fields: {
      model: field("model", text, ""),
      mac: field("mac", text, "", { keep: true }),
      vlan: field("tag", int(), "", { clears: ["trunks"] }),
      trunks: field("trunks", text, ""),
    },
  }),
  disks: devices("Disk", "", {
    slots: numbered({ ide: 4 }),
    format: parts,
    holds: (raw) => !raw.includes("media=cdrom"),
    dataOf: (raw) => parts.parse(raw).file ?? "",
    fields: { size: field("size", size, "", { keep: true, ...growsOnly("disk") }), cache: field("cache", text, "") },
  }),
  cdroms: devices("Cdrom", "", {
    slots: numbered({ ide: 4 }),
    format: parts,
    holds: (raw) => raw.includes("media=cdrom"),
    startingValues: { media: "cdrom" },
    fields: { file: field("file", text, "") },
  }),
  rng: device("rng0", "", { source: field("source", text, "") }, { format: parts }),
};
