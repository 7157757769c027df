import { field, flag, list, matching, oneOf, type ValueType } from "../../fields";
import { resource } from "../../lifecycle";
import { WEEKDAYS } from "../cluster/values";
import { commonFields, entityApi, entityName } from "./common";

const unordered = { repeated: true, unordered: true };
const fieldRule = matching(/^(exact|regex):\w[\w.-]*=/, 'a rule such as "exact:type=vzdump" or "regex:hostname=^pve"');
const hours = matching(
  new RegExp(`^(${WEEKDAYS} +)?\\d[\\d:]* *- *\\d[\\d:]*$`, "i"),
  'a span such as "mon..fri 8:00-17:00"',
);

const anyOf = list(oneOf("info", "notice", "warning", "error", "unknown"), { separator: ",", unordered: true });
const conditions = (raw: string): string[] => JSON.parse(raw) as string[];

/** Each item of PVE's array is a condition of its own, so "warning or error" must be one item. */
const severities: ValueType<ReturnType<typeof anyOf.decode>> = {
  shape: anyOf.shape,
  repeated: true,
  encode: (values) => (values.length > 0 ? JSON.stringify([anyOf.encode(values)]) : ""),
  decode: (raw) => anyOf.decode(conditions(raw).join(",")),
  canonical: (raw) => JSON.stringify(conditions(raw).map((condition) => anyOf.canonical?.(condition))),
};

export const matcher = resource("notifications:Matcher", {
  description: "Routes the notifications that meet its conditions to targets. Without conditions it routes all.",
  example: `const admins = new proxmox.notifications.Sendmail("admins", { mailTo: ["ops@example.com"] });
new proxmox.notifications.Matcher("failed-backups", {
  matchFields: ["exact:type=vzdump"],
  matchSeverity: ["warning", "error"],
  targets: [admins.name],
});`,
  importId: "failed-backups",
  fields: {
    ...commonFields,
    targets: field("target", list(entityName, unordered), "The names of the targets to notify."),
    matchSeverity: field("match-severity", severities, "One condition: the severity is any of these."),
    matchFields: field(
      "match-field",
      list(fieldRule, unordered),
      "Conditions on `type`, `hostname` or `job-id`, as `exact:type=vzdump,replication` or `regex:hostname=^pve`.",
    ),
    matchCalendar: field("match-calendar", list(hours, unordered), "Conditions on the time, as `mon..fri 8:00-17:00`."),
    mode: field("mode", oneOf("all", "any"), "How many of the conditions must hold.", { absent: "all" }),
    invertMatch: field("invert-match", flag, "Route what does not match instead.", { absent: false }),
  },
  api: (pve) => entityApi(pve, "matchers"),
});
