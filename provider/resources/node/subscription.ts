import { exactText, field, output, restricted, text } from "../../fields";
import { resource } from "../../lifecycle";
import { ApiError, type Pve, grantAdvice, url } from "../../pve";
import { node, onEachNode } from "./common";

interface Reply {
  status: string;
  message?: string;
  key?: string;
  serverid?: string;
  level?: string;
  productname?: string;
  nextduedate?: string;
  /** Only an offline key has one. */
  signature?: string;
}

const REPORTED = ["status", "level", "productName", "dueDate"];
const pathOf = (name: string): string => url`/nodes/${name}/subscription`;

/** A key that is read from a file ends in a line break, which PVE trims too. */
const subscriptionKey = restricted(
  { ...exactText, encode: (value) => value.trim() },
  (value) => /^pve[1248][cbsp]-(arm-)?[0-9a-f]{10}$/.test(value.trim()),
  'a key of Proxmox VE, such as "pve2c-0123456789"',
);

/** Undefined if the node has no key. PVE answers any login, but silently leaves out the key and the server id. */
async function subscriptionOf(pve: Pve, name: string): Promise<Reply | undefined> {
  const reply = await pve.get<Reply>(pathOf(name));
  if (reply.serverid !== undefined) return reply.key === undefined ? undefined : reply;
  throw new ApiError({
    request: { method: "GET", path: pathOf(name) },
    status: 403,
    reason: "the key is hidden from this login",
    advice: grantAdvice(pve.principal, `/nodes/${name}`, ["Sys.Audit"]),
  });
}

function requireActive(name: string, { status, message }: Partial<Reply> = {}): void {
  if (status === "active") return;
  throw new Error(
    `Proxmox's shop did not activate the key on ${name}: it is ${status ?? "missing"}${message ? ` (${message})` : ""}. ` +
      "Check the key. One that another installation has used must first be reissued in the shop.",
  );
}

export const subscription = resource("node:Subscription", {
  description: "A node's subscription key. The node activates it at Proxmox's shop, which it must be able to reach.",
  example: `new proxmox.node.Subscription("pve1", { node: "pve1", key: new pulumi.Config().requireSecret("pve1Key") });`,
  importId: "pve1",
  fields: {
    node,
    key: field("key", subscriptionKey, "The key.", { secret: true, needed: true }),
    status: output("status", text, "`active`, or else why not: `new`, `invalid`, `expired`, `suspended`, `notfound`.", {
      always: true,
    }),
    level: output("level", text, "The plan's letter: `c`, `b`, `s` or `p`."),
    productName: output("productname", text, "The plan's name."),
    dueDate: output("nextduedate", text, "The day on which it must be renewed."),
    serverId: output("serverid", text, "The id to which the shop ties the key.", { always: true }),
  },
  api: (pve) => {
    const setKey = (name: string, key?: string) => pve.put(pathOf(name), { key }, { repeatable: true });
    return {
      async read({ node: name }) {
        const found = await subscriptionOf(pve, name);
        if (!found) return undefined;
        const { key, status, message, level, productname, nextduedate, serverid, signature } = found;
        return { key, status, message, level, productname, nextduedate, serverid, "@offline": signature && "1" };
      },
      create: ({ node: name }, { after }) => setKey(name, after.key),
      // PVE drops the old key before it asks the shop about the new one.
      async update({ node: name }, { before, after }) {
        try {
          await setKey(name, after.key);
          requireActive(name, await subscriptionOf(pve, name));
        } catch (error) {
          if (before.status === "active" && !before["@offline"])
            await setKey(name, before.key).catch((failure: Error) =>
              pve.warn(`The earlier key could not be activated again. ${failure.message}`),
            );
          throw error;
        }
      },
      async act({ node: name }, { before, unfinished }) {
        if (before.status === "active") return;
        if (!unfinished) return requireActive(name, before);
        await pve.post(pathOf(name), { force: true }, { repeatable: true });
        requireActive(name, await subscriptionOf(pve, name));
      },
      delete: ({ node: name }) => pve.delete(pathOf(name), {}, { repeatable: true }),
      list: () => onEachNode(pve, async (name) => ((await subscriptionOf(pve, name)) ? [{}] : [])),
      review({ before, plan, unknown, markUnknown, warn }) {
        const changes = plan.changes.length > 0 || unknown.length > 0;
        if (changes || before.status !== "active") REPORTED.forEach(markUnknown);
        if (changes && before["@offline"])
          warn("key", "takes the place of an offline key, which only proxmox-offline-mirror can put back.");
      },
    };
  },
});
