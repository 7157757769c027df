import { field, restricted, text } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { node, nodeKeys } from "./common";

function isTimeZone(name: string): boolean {
  try {
    const known = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
    // Intl overlooks case, and the node does not.
    return /^[A-Z]/.test(name) && (known === name || known.toLowerCase() !== name.toLowerCase());
  } catch {
    return false;
  }
}

const timeZone = restricted(text, isTimeZone, 'a time zone such as "Europe/Vienna" or "UTC"');

export const time = resource("node:Time", {
  description:
    "A node's time zone, in which its backup schedules run. Deleting the resource puts the earlier one back.",
  example: `new proxmox.node.Time("pve1", { node: "pve1", timeZone: "Europe/Vienna" });`,
  importId: "pve1",
  alwaysExists: true,
  fields: { node, timeZone: field("timezone", timeZone, "The zone's name.", { required: true, keep: false }) },
  api: (pve) => ({
    read: async (key) => ({ timezone: (await pve.get<{ timezone: string }>(url`/nodes/${key.node}/time`)).timezone }),
    update: (key, { set }) => pve.put(url`/nodes/${key.node}/time`, set, { repeatable: true }),
    list: () => nodeKeys(pve),
  }),
});
